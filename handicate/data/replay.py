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
from handicate.records import Task, Trajectory

MAX_SHARE_KEPT = 0.15
TEXT = Column(("text",))
T = TypeVar("T")


def sample_for_replay(passages: Sequence[str], rng: random.Random) -> list[str]:
    """Passages that make up at most 15% of the text, by characters."""
    room = MAX_SHARE_KEPT * sum(map(len, passages))
    kept = []
    for passage in rng.sample(passages, len(passages)):
        if len(passage) <= room:
            kept.append(passage)
            room -= len(passage)
    return kept


def bounded(items: Sequence[T], max_items: int, rng: random.Random) -> list[T]:
    """A random sample of at most `max_items`."""
    return rng.sample(items, min(len(items), max_items))


def replay_for(fresh: int, buffer: Sequence[T], fraction: float, rng: random.Random) -> list[T]:
    """Items to add to `fresh` new examples so that they are `fraction` of the mix. A small buffer repeats."""
    count = round(fresh * fraction / (1 - fraction))
    shuffled = rng.sample(buffer, len(buffer))
    return list(islice(cycle(shuffled), count))


def read_replay(address: str, guard: EvalGuard) -> list[Trajectory]:
    """The user's own replay rows, less those that carry an eval question. A row is `text`, or a prompt and answer."""
    reader = QuestionReader(QuestionColumns(), None)
    source = Source(SourceConfig(source=address), [Column((*TEXT.names, *PROMPT_NAMES))], "replay.source")
    examples = []
    for number, row in enumerate(limited_rows(source), 1):
        text = row.text(TEXT) if row.get(reader.prompt) is None else None
        if text:
            examples.append(Trajectory.of_text(text))
        else:
            item = reader.item(row, number, needs_answer=True)
            examples.append(Trajectory.of_answer(Task(id=item.id, turns=item.turns), item.answers[0]))
    return [example for example in examples if not guard.touches(example.turns)]
