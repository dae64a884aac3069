"""Means with 95% intervals, for an audit that has only a few tasks to go on."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

BENEFIT_OF_DOUBT = 0.15
"""A figure past its limit fails, unless its interval reaches this far to the good side of the limit."""
USUAL_SPREAD = 0.3
"""About how much a figure varies from task to task."""


@dataclass(frozen=True)
class Estimate:
    """The mean of `count` observations, with its 95% interval."""

    mean: float
    low: float
    high: float
    count: int

    def __str__(self) -> str:
        return f"{self.mean:.2f} (95% interval {self.low:.2f} to {self.high:.2f})"

    def below(self, least: float) -> bool:
        """Whether it is under the limit, even with the benefit of the doubt."""
        return self.mean < least and self.high < least + BENEFIT_OF_DOUBT

    def above(self, most: float) -> bool:
        """Whether it is over the limit, even with the benefit of the doubt."""
        return self.mean > most and self.low > most - BENEFIT_OF_DOUBT


def accuracy(groups: Iterable[Sequence[tuple[float, float]]]) -> Estimate | None:
    """How often the first score of a pair is the higher, with a tie as half. Each group is one observation."""
    win_rates = []
    for pairs in groups:
        if pairs:
            wins = [(first > second) + (first == second) / 2 for first, second in pairs]
            win_rates.append(fmean(wins))
    return _estimate(win_rates, least=0.0)


def mean_difference(differences: Sequence[float]) -> Estimate | None:
    """The mean of values between -1 and 1."""
    return _estimate(differences, least=-1.0)


def _estimate(values: Sequence[float], least: float) -> Estimate | None:
    """A t interval, with two imagined values of the usual spread: a few equal values do not make a certainty."""
    from scipy.special import stdtrit  # slow to import

    if not values:
        return None
    count = len(values)
    mean = fmean(values)
    squares = sum((value - mean) ** 2 for value in values)
    variance = (squares + 2 * USUAL_SPREAD**2) / (count + 1)
    margin = float(stdtrit(count + 1, 0.975)) * math.sqrt(variance / count)
    return Estimate(mean, max(least, mean - margin), min(1.0, mean + margin), count)
