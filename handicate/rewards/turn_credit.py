"""The credit for one call, from the environment's verdict before it and after it. All of it is pure.

The credits are fixed, and not the change in reward. An episode that gives up is paid for its report at once, and one
that goes on has all its pay still to come, so the change would favour giving up.
"""

from collections.abc import Sequence
from typing import NamedTuple

from handicate.records import Score

ADVANCED = 1.0
"""It raised the reward, or solved the case."""
STALLED = 0.0
NO_CALL = -0.25
GAVE_UP = -0.5
HARMED = -0.75
RARE_SHARE = 1 / 8
"""So many of the worst draws are left out of a group. A slip that is rarer than this is not worth a lesson."""


class Outcome(NamedTuple):
    """Where a call has left its episode."""

    score: Score
    is_over: bool
    called_tool: bool = True

    @property
    def reward(self) -> float:
        return self.score.reward or 0.0


def credit_of(before: Outcome, after: Outcome) -> float:
    if after.score.harmful:
        return HARMED
    if after.score.solved:
        return ADVANCED
    if after.is_over:
        return GAVE_UP
    if not after.called_tool:
        return NO_CALL
    return ADVANCED if after.reward > before.reward else STALLED


def mostly_advanced(credits: Sequence[float]) -> bool:
    return 2 * credits.count(ADVANCED) >= len(credits)


def group_from(credits: Sequence[float], size: int) -> list[tuple[int, float]]:
    """The index and the reward of each draw that stands for all of them: the best, and others at even steps below it.

    One good call among many draws then counts as one of a small group. With no good call the group is tied, since
    ranking bad ones would teach the policy to dither.
    """
    ranked = sorted(range(len(credits)), key=credits.__getitem__)[int(RARE_SHARE * len(credits)) :]
    chosen = [ranked[round(place * (len(ranked) - 1) / (size - 1))] for place in range(size)]
    return [(index, credits[index] if ADVANCED in credits else STALLED) for index in chosen]
