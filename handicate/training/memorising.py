"""How a run that teaches facts orders its examples and weighs their tokens. It meets each fact only a few times."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from torch import Tensor

from handicate.models.rows import Row
from handicate.ordering import by_turns

SHORT_ANSWER_TOKENS = 12
Item = TypeVar("Item")


def spaced(items: Sequence[Item], key: Callable[[Item], Hashable], rng: random.Random) -> list[Item]:
    """A random order in which the items that share a key come at even intervals.

    A plain shuffle leaves some facts unseen towards the end, and their neighbours' answers then take their place.
    """
    groups: defaultdict[Hashable, list[Item]] = defaultdict(list)
    for item in rng.sample(items, len(items)):
        groups[key(item)].append(item)
    timed = []
    for group in groups.values():
        offset = rng.random()
        timed += [((turn + offset) / len(group), item) for turn, item in enumerate(group)]
    return [item for _, item in sorted(timed, key=lambda pair: pair[0])]


def varied(rows: Sequence[Row], rng: random.Random) -> list[Row]:
    """A random order in which every answer comes once before any comes twice."""
    shuffled = list(rows)
    rng.shuffle(shuffled)
    return by_turns(shuffled, lambda row: tuple(row.target))


def recall_loss(token_losses: Tensor) -> Tensor:
    """One target's loss. Half of a short answer's is on its first token, which decides which fact comes out."""
    if not 1 < len(token_losses) <= SHORT_ANSWER_TOKENS:
        return token_losses.mean()
    return (token_losses[0] + token_losses[1:].mean()) / 2
