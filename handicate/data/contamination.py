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
    """An index of the eval's prompts and questions, for keeping them out of training data."""

    def __init__(self, items: Iterable[EvalItem]) -> None:
        self._short: set[Phrase] = set()
        self._long: set[Phrase] = set()
        self._lengths: defaultdict[Phrase, set[int]] = defaultdict(set)
        """By their first words, the lengths of the long phrases."""
        prompts = {turn.content for item in items for turn in item.turns if turn.role == "user"}
        asked = Counter(question for prompt in prompts for question in set(questions(prompt)))
        distinctive = {question for question, times in asked.items() if times <= MAX_SHARED}
        for text in prompts | distinctive:
            phrase = _words(text)
            if len(phrase) >= MIN_WORDS:
                self._long.add(phrase)
                self._lengths[phrase[:MIN_WORDS]].add(len(phrase))
            elif phrase:
                self._short.add(phrase)
        self._openings = {hashes(opening)[0] for opening in self._lengths}
        """The hash of each long phrase's first three words."""

    def carries(self, text: str | Shingles) -> bool:
        """Whether the text holds one of the eval's prompts or questions."""
        shingles = shingled(text)
        words = tuple(shingles.words)
        if self._short:
            if words in self._short:
                return True
            if any(_words(question) in self._short for question in questions(shingles.text)):
                return True
        # This looks at every word of the corpus, so it is left to iterators that run in C.
        is_opening = map(self._openings.__contains__, shingles.hashes)
        for start in compress(count(), is_opening):
            for length in self._lengths.get(words[start : start + MIN_WORDS], ()):
                if words[start : start + length] in self._long:
                    return True
        return False

    def touches(self, turns: Iterable[Turn], *texts: str) -> bool:
        """Whether any of the turns or texts carries an eval question."""
        contents = [turn.content for turn in turns]
        return any(map(self.carries, [*contents, *texts]))
