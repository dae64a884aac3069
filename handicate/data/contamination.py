"""Finds text that carries an eval question, whatever its case, spacing and punctuation."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from handicate.records import EvalItem, Turn
from handicate.text import questions, words

MIN_WORDS = 4
"""A shorter question ("Who won?") occurs by chance in running text, so it only matches as a whole question."""
MAX_SHARED = 3
"""A question in more prompts than this ("Is this review positive?") is a template: only the whole prompts match."""


class EvalGuard:
    def __init__(self, items: Iterable[EvalItem]) -> None:
        self._short: set[tuple[str, ...]] = set()
        self._long: set[tuple[str, ...]] = set()
        self._lengths: defaultdict[tuple[str, ...], set[int]] = defaultdict(set)
        prompts = {turn.content for item in items for turn in item.turns if turn.role == "user"}
        asked = Counter(question for prompt in prompts for question in set(questions(prompt)))
        for text in prompts | {question for question, count in asked.items() if count <= MAX_SHARED}:
            phrase = tuple(words(text))
            if len(phrase) >= MIN_WORDS:
                self._long.add(phrase)
                self._lengths[phrase[:MIN_WORDS]].add(len(phrase))
            elif phrase:
                self._short.add(phrase)

    def carries(self, text: str) -> bool:
        found = tuple(words(text))
        if self._short and (found in self._short or any(tuple(words(q)) in self._short for q in questions(text))):
            return True
        return any(
            found[start : start + length] in self._long
            for start in range(len(found) - MIN_WORDS + 1)
            for length in self._lengths.get(found[start : start + MIN_WORDS], ())
        )

    def touches(self, turns: Iterable[Turn], *texts: str) -> bool:
        return any(map(self.carries, [*(turn.content for turn in turns), *texts]))
