"""The slice guard: a gain on one part of the eval must not hide a loss on another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from handicate.evaluation.sensitivity import NORMAL, SIGNIFICANCE
from handicate.evaluation.statistics import differences
from handicate.records import ItemScore

UNSLICED = "(no slice)"


@dataclass(frozen=True)
class SliceChange:
    """How the candidate did on one slice, against the champion or the base model."""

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


@dataclass(frozen=True)
class _Test:
    """One slice's paired differences between the candidate and another model."""

    slice: str
    against: str
    scores: list[ItemScore]
    """The candidate's."""
    groups: list[list[float]]

    @cached_property
    def changes(self) -> list[float]:
        return [change for group in self.groups for change in group]

    def p_value(self, tolerance: float) -> float:
        """The p of a loss past the tolerance, which must show both by item and by group."""
        return max(_by_item(self.changes, tolerance), _by_group(self.groups, tolerance))

    def smallest_p_value(self) -> float:
        """The p that it would have if every change were a loss."""
        return _by_item([-abs(change) for change in self.changes], 0)


def by_slice(*sides: Sequence[ItemScore]) -> dict[str, list[list[ItemScore]]]:
    """Each slice's scores on every side, or nothing if no item has a slice. A label on any one side counts."""
    labels = {item.id: item.slice for side in reversed(sides) for item in side if item.slice}
    if not labels:
        return {}
    slices: dict[str, list[list[ItemScore]]] = {}
    for index, side in enumerate(sides):
        for item in side:
            name = labels.get(item.id, UNSLICED)
            if name not in slices:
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
    tests = _tests(champion, candidate, base or ())
    correction = _number_that_count([test.smallest_p_value() for test in tests])
    return [
        SliceChange(
            slice=test.slice,
            against=test.against,
            items=len(test.scores),
            score=fmean(item.score for item in test.scores),
            delta=fmean(test.changes),
            p_value=min(1.0, correction * test.p_value(tolerance)),
        )
        for test in tests
    ]


def _tests(champion: Sequence[ItemScore], candidate: Sequence[ItemScore], base: Sequence[ItemScore]) -> list[_Test]:
    """A test of each slice against the champion, and one against the base model where its scores are different."""
    tests = []
    for name, (of_champion, of_candidate, of_base) in by_slice(champion, candidate, base).items():
        tests.append(_Test(name, "champion", of_candidate, differences(of_champion, of_candidate)))
        if of_base and _results(of_base) != _results(of_champion):
            regrouped = _grouped_like(of_base, [*of_candidate, *of_champion])
            tests.append(_Test(name, "base model", of_candidate, differences(regrouped, of_candidate)))
    return tests


def _results(scores: Sequence[ItemScore]) -> set[tuple[str, float]]:
    return {(item.id, item.score) for item in scores}


def _grouped_like(scores: Sequence[ItemScore], others: Sequence[ItemScore]) -> list[ItemScore]:
    """The scores, each in the group that `others` give its id, if they give one."""
    groups = {item.id: item.group for item in others if item.group}
    return [item.model_copy(update={"group": groups[item.id]}) if item.id in groups else item for item in scores]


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
    for count in range(1, len(ranked)):
        if ranked[count] > SIGNIFICANCE / count:
            return count
    return len(ranked)
