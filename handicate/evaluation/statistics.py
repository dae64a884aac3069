"""The paired difference between two models, with items of one group treated as one observation."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from handicate.evaluation.sensitivity import NORMAL
from handicate.records import Figures, ItemScore

RESAMPLES = 10_000
_MAX_KINDS = 500  # with more distinct groups, resampling is slow and gives what the normal curve does
_MAX_OUTCOMES = 2**18
_BLOCK = 1000  # resamples drawn at once, which bounds memory


@dataclass(frozen=True)
class Comparison:
    score: float
    delta: float
    interval: tuple[float, float]
    p_value: float
    """One-sided: how often flipping the signs of whole groups gives a gain this large."""


def differences(before: Sequence[ItemScore], after: Sequence[ItemScore]) -> list[list[float]]:
    """Each group's changes, paired by id. The result does not depend on the scores' order."""
    new = {item.id: item for item in after}
    clusters: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for old in sorted(before, key=lambda item: item.id):
        group = old.group or new[old.id].group
        clusters[("group", group) if group else ("item", old.id)].append(new[old.id].score - old.score)
    groups = list(clusters.values())
    if len(groups) == 1:  # one cluster has no spread to resample
        return [[difference] for difference in groups[0]]
    return groups


def compare(before: Sequence[ItemScore], after: Sequence[ItemScore]) -> Comparison:
    """Compare finite scores that have the same ids."""
    groups = [(sum(group), len(group)) for group in differences(before, after)]
    return Comparison(
        score=fmean(item.score for item in after),
        delta=math.fsum(total for total, _ in groups) / len(before),
        interval=_bootstrap(groups),
        p_value=_sign_flip([total for total, _ in groups]),
    )


def _bootstrap(groups: list[tuple[float, int]]) -> tuple[float, float]:
    """Equal groups are drawn as one count, so that the cost does not grow with the eval."""
    kinds = Counter(groups)
    (sums, sizes), counts = np.array(list(kinds)).T, np.array(list(kinds.values()))
    if len(kinds) > _MAX_KINDS:
        mean = (counts @ sums) / (counts @ sizes)
        margin = NORMAL.inv_cdf(0.975) * math.sqrt(counts @ (sums - mean * sizes) ** 2) / (counts @ sizes)
        return float(mean - margin), float(mean + margin)
    rng = np.random.default_rng(0)
    blocks = (rng.multinomial(len(groups), counts / len(groups), _BLOCK) for _ in range(RESAMPLES // _BLOCK))
    low, high = np.quantile(np.concatenate([(drawn @ sums) / (drawn @ sizes) for drawn in blocks]), [0.025, 0.975])
    return float(low), float(high)


def _sign_flip(sums: list[float]) -> float:
    """Exact where the outcomes are few enough to list, as with right-or-wrong answers or a dozen groups."""
    kinds = Counter(abs(total) for total in sums if total)
    seen = math.fsum(sums) - 1e-12 * math.fsum(map(abs, sums))
    if len(kinds) > _MAX_KINDS:
        return NORMAL.cdf(-seen / math.hypot(*sums))
    if math.prod(count + 1 for count in kinds.values()) <= _MAX_OUTCOMES:
        totals, chances = np.zeros(1), np.ones(1)
        for size, count in kinds.items():
            totals = np.add.outer(totals, size * np.arange(-count, count + 1, 2)).ravel()
            chances = np.outer(chances, _fair_coins(count)).ravel()
        return min(1.0, float(chances[totals >= seen].sum()))
    rng, sizes, counts = np.random.default_rng(0), np.array(list(kinds)), np.array(list(kinds.values()))
    blocks = (rng.binomial(counts, 0.5, (_BLOCK, len(kinds))) for _ in range(RESAMPLES // _BLOCK))
    return (sum(int(((2 * gains - counts) @ sizes >= seen).sum()) for gains in blocks) + 1) / (RESAMPLES + 1)


def _fair_coins(count: int) -> NDArray[np.float64]:
    """The chance of each number of heads."""
    log_factorial = np.array([math.lgamma(number + 1) for number in range(count + 1)])
    return np.asarray(np.exp(log_factorial[-1] - log_factorial - log_factorial[::-1] - count * math.log(2)))


def describe_p(p_value: float) -> str:
    return f"p = {p_value:.3f}" if p_value >= 0.001 else "p < 0.001"


def summarise(scores: Sequence[ItemScore]) -> Figures:
    """The score beside two figures that show whether a gain is only brevity, and the share of episodes solved."""
    figures: Figures = {
        "score": fmean(item.score if math.isfinite(item.score) else 0.0 for item in scores),
        "contains": fmean(item.contains for item in scores),
        "words": fmean(len(item.answer.split()) for item in scores),
    }
    episodes = [item.solved for item in scores if item.solved is not None]
    return figures | {"solved": fmean(episodes)} if episodes else figures
