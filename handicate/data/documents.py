"""A text as documents, which are chunks of its sections, and a document as passages."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from handicate.data.blocks import Block, Heading, sections
from handicate.data.chunking import GAP, chunks, passages
from handicate.data.contamination import EvalGuard
from handicate.data.prose import is_prose
from handicate.data.shingles import Shingles
from handicate.data.statements import statements
from handicate.records import Passage, digest

MAX_TITLE_CHARS = 120
FAULTS = {
    "low_quality": "its text is too short (curate.min_chars), or is not prose.",
    "contaminated": "its text carries an eval question.",
    "duplicates": "its text repeats another file's.",
}
"""Why a document is dropped: the name under which it is counted, and the reason in words."""


@dataclass(frozen=True)
class Document:
    """A chunk of one section of a text."""

    blocks: tuple[Block, ...]
    headings: tuple[Heading, ...] = ()
    title: str = ""
    """That of its row."""
    source: str = ""

    @cached_property
    def text(self) -> str:
        return GAP.join(block.text for block in self.blocks)

    @property
    def id(self) -> str:
        return digest(self.text)[:16]

    @property
    def titles(self) -> tuple[str, ...]:
        every_title = [self.title, *(heading.text for heading in self.headings)]
        return tuple(dict.fromkeys(title[:MAX_TITLE_CHARS] for title in every_title if title))

    def under_headings(self, text: str) -> str:
        """Some of its text, below its headings as Markdown has them."""
        return GAP.join([*map(str, self.headings), text])

    def shingles(self) -> Shingles:
        return Shingles(GAP.join([*self.titles, self.text]))

    def fault(self, shingles: Shingles, min_chars: int, guard: EvalGuard) -> str | None:
        """Why it cannot be learned from, whatever the other documents are."""
        is_structured = any(block.kind == "table" or block.is_fenced for block in self.blocks)
        if not is_prose(shingles, min_chars, is_structured=is_structured):
            return "low_quality"
        return "contaminated" if guard.carries(shingles) else None

    def passages(self, at_least: int) -> list[Passage]:
        name = self.id
        found = [
            Passage(sentences=statements(text), written=text, titles=self.titles, source=self.source, document=name)
            for text in passages(self.blocks, at_least)
        ]
        return [passage for passage in found if passage.sentences]


def documents_in(text: str, limit: int, title: str = "", source: str = "") -> Iterator[Document]:
    """A text's sections, in chunks of at most `limit` characters."""
    for section in sections(text):
        for blocks in chunks(section.blocks, limit):
            yield Document(blocks, section.headings, title, source)
