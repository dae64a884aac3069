"""Finds text that carries an eval question, whatever its case, spacing and punctuation."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import compress, count

from handicate.data.shingles import Shingles, hashes, shingled
from handicate.records import EvalItem, Turn
from handicate.text import questions, spaced

MIN_WORDS = 4
"""A shorter question ("Who won?") occurs by chance in running text, so it only matches as a whole question."""
MAX_SHARED = 3
"""A question in more prompts than this ("Is this review positive?") is a template: only the whole prompts match."""
Phrase = tuple[bytes, ...]


def _words(text: str) -> Phrase:
    return tuple(spaced(text).split())


class EvalGuard:
    def __init__(self, items: Iterable[EvalItem]) -> None:
        self._short: set[Phrase] = set()
        self._long: set[Phrase] = set()
        self._lengths: defaultdict[Phrase, set[int]] = defaultdict(set)
        prompts = {turn.content for item in items for turn in item.turns if turn.role == "user"}
        asked = Counter(question for prompt in prompts for question in set(questions(prompt)))
        for text in prompts | {question for question, times in asked.items() if times <= MAX_SHARED}:
            phrase = _words(text)
            if len(phrase) >= MIN_WORDS:
                self._long.add(phrase)
                self._lengths[phrase[:MIN_WORDS]].add(len(phrase))
            elif phrase:
                self._short.add(phrase)
        self._openings = {hashes(opening)[0] for opening in self._lengths}

    def carries(self, text: str | Shingles) -> bool:
        found = shingled(text)
        words = tuple(found.words)
        if self._short and (words in self._short or any(_words(one) in self._short for one in questions(found.text))):
            return True
        return any(
            words[start : start + length] in self._long
            for start in compress(count(), map(self._openings.__contains__, found.hashes))
            for length in self._lengths.get(words[start : start + MIN_WORDS], ())
        )

    def touches(self, turns: Iterable[Turn], *texts: str) -> bool:
        return any(map(self.carries, [*(turn.content for turn in turns), *texts]))
