"""Finding the corpus's passages that best match a question, by BM25."""

from collections.abc import Iterable, Iterator

import bm25s
import numpy as np

from handicate.config.schema import CorpusConfig
from handicate.data.documents import documents_in
from handicate.data.texts import Texts
from handicate.errors import InputError
from handicate.text import words

PASSAGE_CHARS = 400
MAX_CHARS = 50_000_000
"""The index is built in memory, each time that it is needed."""


class Retriever:
    """A keyword index of passages. Nothing of it is saved."""

    def __init__(self, passages: Iterable[str]) -> None:
        self.passages = list(dict.fromkeys(passages))
        self._index = bm25s.BM25()
        self._index.index([words(passage) for passage in self.passages], show_progress=False)

    @classmethod
    def of_corpus(cls, config: CorpusConfig) -> "Retriever":
        """Index all of a corpus. Unlike training, this keeps scraps, and text that holds an eval question."""
        documents = [document for text in list(_texts(config)) for document in documents_in(text, PASSAGE_CHARS)]
        passages = [document.under_headings(document.text) for document in documents if words(document.text)]
        if not passages:
            raise InputError(f"{config.source}: holds no text to retrieve from. Give another with --corpus.")
        return cls(passages)

    def search(self, question: str, count: int) -> list[str]:
        """Up to `count` passages that share a word with the question, the best first."""
        known = self._index.get_tokens_ids(words(question))
        if not known:
            return []
        scores = self._index.get_scores_from_ids(known)
        best = np.argsort(-scores, kind="stable")[:count]
        return [self.passages[index] for index in best if scores[index] > 0]


def _texts(config: CorpusConfig) -> Iterator[str]:
    total = 0
    for text, *_ in Texts(config, "--corpus").texts():
        total += len(text)
        if total > MAX_CHARS:
            raise InputError(
                f"{config.source}: over {MAX_CHARS:,} characters, which is too much to index. "
                "Give a part of it with --corpus."
            )
        yield text
