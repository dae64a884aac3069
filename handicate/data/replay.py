"""Replay: a little older text in every training mix, against forgetting. It is never model output."""

import random
from collections.abc import Sequence
from itertools import cycle, islice
from typing import TypeVar

from handicate.config.schema import QuestionColumns, SourceConfig
from handicate.data.contamination import EvalGuard
from handicate.data.questions import PROMPT_NAMES, QuestionReader, limited_rows
from handicate.data.readers import Column
from handicate.data.sources import Source
from handicate.records import Example, Turn

MAX_SHARE_KEPT = 0.15
T = TypeVar("T")


def sample_for_replay(passages: Sequence[str], rng: random.Random) -> list[str]:
    """Passages that make up at most 15% of the text, by characters."""
    room, kept = MAX_SHARE_KEPT * sum(map(len, passages)), []
    for passage in rng.sample(passages, len(passages)):
        if len(passage) <= room:
            kept.append(passage)
            room -= len(passage)
    return kept


def bounded(items: Sequence[T], max_items: int, rng: random.Random) -> list[T]:
    return rng.sample(items, min(len(items), max_items))


def replay_for(fresh: int, buffer: Sequence[T], fraction: float, rng: random.Random) -> list[T]:
    """Items to add to `fresh` new examples so that they are `fraction` of the mix. A small buffer repeats."""
    return list(islice(cycle(rng.sample(buffer, len(buffer))), round(fresh * fraction / (1 - fraction))))


def read_replay(address: str, guard: EvalGuard) -> list[Example]:
    """The user's own replay rows: `text`, or a prompt with its answer."""
    text, reader = Column(("text",)), QuestionReader(QuestionColumns(), None)
    source = Source(SourceConfig(source=address), [Column((*text.names, *PROMPT_NAMES))], "replay.source")
    examples: list[Example] = []
    for number, row in enumerate(limited_rows(source), 1):
        if row.get(reader.prompt) is None and (plain := row.text(text)):
            if not guard.carries(plain):
                examples.append(plain)
            continue
        item = reader.item(row, number, needs_answer=True)
        turns = (*item.turns, Turn(role="assistant", content=item.answers[0], loss=True))
        if not guard.touches(turns):
            examples.append(turns)
    return examples
