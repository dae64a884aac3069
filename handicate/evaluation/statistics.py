"""The paired difference between two models, with items of one group treated as one observation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from handicate.records import Figures, Score

RESAMPLES = 10_000
_BLOCK = 100  # resamples drawn at once, which bounds memory on a large eval


@dataclass(frozen=True)
class Comparison:
    score: float
    delta: float
    interval: tuple[float, float]
    p_value: float
    """One-sided: how often flipping the signs of whole groups gives a gain this large."""


def compare(before: Sequence[Score], after: Sequence[Score]) -> Comparison:
    """Pair finite scores by id. The result does not depend on their order."""
    new = {item.id: item for item in after}
    clusters: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for old in sorted(before, key=lambda item: item.id):
        group = old.group or new[old.id].group
        clusters[("group", group) if group else ("item", old.id)].append(new[old.id].score - old.score)
    groups = list(clusters.values())
    if len(groups) == 1:  # one cluster has no spread to resample
        groups = [[difference] for difference in groups[0]]
    sums, sizes = np.array([sum(group) for group in groups]), np.array([len(group) for group in groups])

    rng = np.random.default_rng(0)
    means, as_large = [], 0
    for _ in range(RESAMPLES // _BLOCK):
        drawn = rng.integers(len(groups), size=(_BLOCK, len(groups)))
        means.append(sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1))
        flipped = rng.choice([-1.0, 1.0], size=drawn.shape) @ sums
        as_large += int((flipped >= sums.sum() - 1e-12).sum())
    low, high = np.quantile(np.concatenate(means), [0.025, 0.975])
    return Comparison(
        score=fmean(item.score for item in after),
        delta=float(sums.sum() / sizes.sum()),
        interval=(float(low), float(high)),
        p_value=(as_large + 1) / (RESAMPLES + 1),
    )


def summarise(scores: Sequence[Score]) -> Figures:
    """The score beside two figures that show whether a gain is only brevity."""
    return {
        "score": fmean(item.score for item in scores),
        "contains": fmean(item.contains for item in scores),
        "words": fmean(len(item.answer.split()) for item in scores),
    }
