"""A text's words and the hashes of their triples. The filters share them, as they are most of curation's cost."""

from collections.abc import Iterable, Sequence

from xxhash import xxh32_intdigest

from handicate.text import spaced


def hashes(words: Sequence[bytes]) -> list[int]:
    """The hash of each run of three words. Stored signatures are made from these, so they must not change."""
    triples: Iterable[Sequence[bytes]] = zip(words, words[1:], words[2:], strict=False) if len(words) > 2 else [words]
    return list(map(xxh32_intdigest, map(b" ".join, triples)))


class Shingles:
    """A text with its words and the hashes of their triples."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words = spaced(text).split()
        self.hashes = hashes(self.words)


def shingled(text: str | Shingles) -> Shingles:
    return Shingles(text) if isinstance(text, str) else text
