"""How small a change an eval can tell from noise. `handicate check` asks, and need not wait for numpy."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist

from handicate.records import EvalItem, ItemScore

NORMAL = NormalDist()
SIGNIFICANCE = 0.05
POWER = 0.8
CHANGING = 0.25
"""The share of answers taken to flip between right and wrong in a round."""
LEAST_GROUPS = 5
"""With fewer, even a gain in every group has p above 0.05."""


def _groups(items: Sequence[EvalItem | ItemScore]) -> int:
    """The number of independent observations. Where all items share one group, each counts as its own."""
    sizes = Counter(item.group for item in items)
    ungrouped = sizes.pop(None, 0)
    count = ungrouped + len(sizes)
    return len(items) if count == 1 else count


def detectable(items: Sequence[EvalItem | ItemScore]) -> float | None:
    """The smallest gain that `improvement` finds in four rounds of five. None if it can find none."""
    groups = _groups(items)
    if groups < LEAST_GROUPS:
        return None
    few_groups = math.sqrt(groups / (groups - 3))  # the price of judging the noise from few groups
    errors = few_groups * (NORMAL.inv_cdf(1 - SIGNIFICANCE) + NORMAL.inv_cdf(POWER))
    standard_error = math.sqrt(CHANGING / len(items))
    whole_item = 1 / len(items)  # gains are counted in whole items
    return min(1.0, errors * standard_error + whole_item)


def sensitivity(items: Sequence[EvalItem | ItemScore]) -> str:
    """`detectable` as a warning. Give it the items that the gate decides on."""
    groups = _groups(items)
    is_grouped = groups < len(items)
    size = "1 item" if len(items) == 1 else f"{len(items):,} items"
    if is_grouped:
        size += f" in {groups:,} groups"
    change = detectable(items)
    if change is None:
        unit = "groups" if is_grouped else "items"
        return (
            f"With {size}, the gate cannot tell any change from noise, and `improvement` rejects every round. "
            f"That takes {LEAST_GROUPS} {unit} at least."
        )
    given = ", if a quarter of the answers flip in a round" if change <= CHANGING else ""
    return (
        f"With {size}, the smallest change that the gate can tell from noise is about {change:.2g}{given}. "
        "An eval four times the size would halve that."
    )
