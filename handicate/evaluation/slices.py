"""The slice guard: a gain on one part of the eval must not hide a loss on another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from handicate.evaluation.sensitivity import NORMAL, SIGNIFICANCE
from handicate.evaluation.statistics import differences
from handicate.records import ItemScore

UNSLICED = "(no slice)"


@dataclass(frozen=True)
class SliceChange:
    slice: str
    against: str
    items: int
    score: float
    delta: float
    p_value: float
    """For a loss past the tolerance, allowing for the number of slices tested."""

    @property
    def lost(self) -> bool:
        return self.p_value <= SIGNIFICANCE


def by_slice(*sides: Sequence[ItemScore]) -> dict[str, list[list[ItemScore]]]:
    """Each slice's scores on every side, or nothing if no item has a slice. A label on any one side counts."""
    labels = {item.id: item.slice for side in reversed(sides) for item in side if item.slice}
    slices: dict[str, list[list[ItemScore]]] = {}
    for index, side in enumerate(sides if labels else ()):
        for item in side:
            if (name := labels.get(item.id, UNSLICED)) not in slices:
                slices[name] = [[] for _ in sides]
            slices[name][index].append(item)
    return dict(sorted(slices.items()))


def slice_changes(
    champion: Sequence[ItemScore],
    candidate: Sequence[ItemScore],
    tolerance: float,
    base: Sequence[ItemScore] | None = None,
) -> list[SliceChange]:
    """Test every slice against the champion and the base model, with one 5% risk of a false alarm among them all."""
    tests = []
    for name, (old, new, first) in by_slice(champion, candidate, base or ()).items():
        groups = {item.id: item.group for item in (*new, *old) if item.group}
        first = [item.model_copy(update={"group": groups[item.id]}) if item.id in groups else item for item in first]
        tests.append((name, "champion", new, differences(old, new)))
        if first and {(one.id, one.score) for one in first} != {(one.id, one.score) for one in old}:
            tests.append((name, "base model", new, differences(first, new)))

    flat = [[change for group in groups for change in group] for *_, groups in tests]
    number = _number_that_count([_by_item([-abs(change) for change in changes], 0) for changes in flat])
    return [
        SliceChange(
            slice=name,
            against=against,
            items=len(new),
            score=fmean(item.score for item in new),
            delta=fmean(changes),
            p_value=min(1.0, number * max(_by_item(changes, tolerance), _by_group(groups, tolerance))),
        )
        for (name, against, new, groups), changes in zip(tests, flat, strict=True)
    ]


def _by_item(changes: list[float], tolerance: float) -> float:
    """The sign-flip test's normal form, which resolves the small p that many slices call for."""
    moved = [change for change in changes if change]
    shifted = [change + tolerance for change in changes]
    if not moved or sum(shifted) >= 0:
        return 1.0
    continuity = math.hypot(*moved) / math.sqrt(len(moved))
    return NORMAL.cdf((sum(shifted) + continuity) / math.hypot(*shifted))


def _by_group(groups: list[list[float]], tolerance: float) -> float:
    """A t-test on the groups' totals. Flipping their signs could never flag a slice of four groups or fewer."""
    items = sum(map(len, groups))
    if items == len(groups):
        return 0.0
    from scipy.special import stdtr  # slow to import, and most evals never get here

    mean = sum(map(sum, groups)) / items
    spread = math.hypot(*(sum(group) - mean * len(group) for group in groups))
    error = spread * math.sqrt(len(groups) / (len(groups) - 1)) / items
    return float(stdtr(len(groups) - 1, (mean + tolerance) / error)) if error else 0.0


def _number_that_count(smallest: list[float]) -> int:
    """Tarone's count for a Bonferroni correction: a slice with too few changes to be significant costs nothing."""
    ranked = sorted(smallest)
    return next((k for k in range(1, len(ranked)) if ranked[k] > SIGNIFICANCE / k), len(ranked))
