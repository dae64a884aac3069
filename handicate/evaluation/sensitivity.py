"""How small a change an eval can tell from noise. `handicate check` asks, and need not wait for numpy."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist

from handicate.records import EvalItem, ItemScore

NORMAL = NormalDist()
SIGNIFICANCE, POWER = 0.05, 0.8
CHANGING = 0.25
"""The share of answers taken to flip between right and wrong in a round."""
LEAST_GROUPS = 5
"""With fewer, even a gain in every group has p above 0.05."""


def _groups(items: Sequence[EvalItem | ItemScore]) -> int:
    named = Counter(item.group for item in items)
    count = named.pop(None, 0) + len(named)
    return len(items) if count == 1 else count


def detectable(items: Sequence[EvalItem | ItemScore]) -> float | None:
    """The smallest gain that `improvement` finds in four rounds of five. None if it can find none."""
    if (groups := _groups(items)) < LEAST_GROUPS:
        return None
    # The first factor is the price of judging the noise from few groups. The last term is for counting in whole items.
    errors = math.sqrt(groups / (groups - 3)) * (NORMAL.inv_cdf(1 - SIGNIFICANCE) + NORMAL.inv_cdf(POWER))
    return min(1.0, errors * math.sqrt(CHANGING / len(items)) + 1 / len(items))


def sensitivity(items: Sequence[EvalItem | ItemScore]) -> str:
    """`detectable` as a warning. Give it the items that the gate decides on."""
    groups, change = _groups(items), detectable(items)
    size = f"{len(items):,} item{'' if len(items) == 1 else 's'}" + (
        f" in {groups:,} groups" if groups < len(items) else ""
    )
    if change is None:
        unit = "groups" if groups < len(items) else "items"
        return (
            f"With {size}, the gate cannot tell any change from noise, and `improvement` rejects every round. "
            f"That takes {LEAST_GROUPS} {unit} at least."
        )
    given = ", if a quarter of the answers flip in a round" if change <= CHANGING else ""
    return (
        f"With {size}, the smallest change that the gate can tell from noise is about {change:.2g}{given}. "
        "An eval four times the size would halve that."
    )
