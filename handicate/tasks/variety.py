"""Choosing a few demonstrations that between them show every way of working."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest

from handicate.agents import plain
from handicate.environment import Call
from handicate.records import Trajectory


def most_varied(episodes: Sequence[Trajectory], count: int) -> list[Trajectory]:
    """One episode for each set of tools, the commonest set first. Then a second for each, and so on."""
    alike: defaultdict[frozenset[str], list[Trajectory]] = defaultdict(list)
    for episode in episodes:
        alike[tools_used(episode)].append(episode)
    commonest_first = sorted(alike.values(), key=len, reverse=True)
    in_turn = chain.from_iterable(zip_longest(*commonest_first))
    return [episode for episode in in_turn if episode][:count]


def tools_used(episode: Trajectory) -> frozenset[str]:
    calls = [plain.read(turn.content) for turn in episode.turns if turn.loss]
    return frozenset(call.name for call in calls if isinstance(call, Call))
