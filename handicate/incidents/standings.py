"""A bench's results, over all episodes and for each tier."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple


class Standing(NamedTuple):
    """One episode's result."""

    resolved: bool
    reward: float


def summed_up(by_tier: Mapping[str, Sequence[Standing]]) -> dict[str, Any]:
    """The share resolved and the mean reward. A tier with no episodes is left out."""
    everything = [standing for own in by_tier.values() for standing in own]
    return _means(everything) | {"tiers": {tier: _means(own) for tier, own in by_tier.items() if own}}


def _means(standings: Sequence[Standing]) -> dict[str, Any]:
    return {
        "episodes": len(standings),
        "resolved": round(fmean(standing.resolved for standing in standings), 4),
        "reward": round(fmean(standing.reward for standing in standings), 4),
    }
