"""Putting the corpus's best passages in front of a question."""

from collections.abc import Sequence

from handicate.data.retrieval import Retriever
from handicate.errors import InputError
from handicate.records import Turn
from handicate.resources import Resources


class Library:
    """The corpus, as the policy may consult it."""

    def __init__(self, resources: Resources, passages: int) -> None:
        corpus = resources.config.corpus
        if corpus.source is None:
            raise InputError("--retrieve needs documents, and the store names none. Give them with --corpus.")
        self.resources = resources
        self.passages = passages
        self._retriever = Retriever.of_corpus(corpus)

    def consult(self, turns: Sequence[Turn]) -> tuple[Turn, ...]:
        """The conversation, with as many of the best passages as fit in its last turn. The very best comes last."""
        question = turns[-1].content
        found = self._retriever.search(question, self.passages)
        for count in range(len(found), 0, -1):
            text = "\n\n".join(reversed(found[:count]))
            prompt = self.resources.rubrics.render("open_book", passage=text, question=question)
            longer = (*turns[:-1], Turn(role="user", content=prompt))
            if self.resources.policy.fits(longer):
                return longer
        return tuple(turns)
