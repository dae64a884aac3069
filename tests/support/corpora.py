"""Reading a corpus as rounds would."""

from helpers import item

from handicate.config.schema import CorpusConfig, CurateConfig
from handicate.data.contamination import EvalGuard
from handicate.data.corpus import Corpus


def corpus(path, *questions, **curate):
    return Corpus(CorpusConfig(source=str(path)), CurateConfig(**curate), EvalGuard(map(item, questions)))


def read_rounds(source, rounds):
    cursor, seen, found = None, [], []
    for left in range(rounds, 0, -1):
        selection = source.next(cursor, seen, left)
        cursor, seen = selection.cursor or cursor, seen + selection.signatures
        found.append(selection)
    return found
