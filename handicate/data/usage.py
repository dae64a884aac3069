"""Which of a corpus's files give something to learn from, and why the others do not."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from handicate.data.documents import FAULTS, Document
from handicate.data.texts import Texts

MOST_LOGGED = 20


def skipped_lines(skipped: Mapping[str, str], most: int | None = MOST_LOGGED) -> list[str]:
    """A line for each skipped file. A file's name may hold anything, so one that would not print is quoted."""
    shown = list(skipped.items())[:most]
    lines = [f"Skipped {name if name.isprintable() else ascii(name)}: {reason}" for name, reason in shown]
    if len(skipped) > len(shown):
        lines.append(f"Skipped {len(skipped) - len(shown)} more. `handicate check` names them all.")
    return lines


class Usage:
    """A tally of the documents that have been read from `texts`."""

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._faults: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.used: set[str] = set()
        """The files that gave a usable document."""

    def add(self, document: Document, fault: str | None) -> None:
        if fault:
            self._faults[document.source][fault] += 1
        else:
            self.used.add(document.source)

    def dropped(self) -> dict[str, int]:
        """How many documents had each fault."""
        return {fault: sum(faults[fault] for faults in self._faults.values()) for fault in FAULTS}

    def skipped(self) -> dict[str, str]:
        """Each file that gave nothing, with the reason. The corpus must have been read to its end."""
        texts = self._texts
        names = [] if texts.is_hub else map(texts.name_of, texts.files)
        unused = {name: self._why_unused(name) for name in names if name not in self.used}
        return {texts.shown_name(name): reason for name, reason in sorted((unused | texts.skipped).items())}

    def _why_unused(self, name: str) -> str:
        commonest = self._faults[name].most_common(1)
        return FAULTS[commonest[0][0]] if commonest else "it has no text."
