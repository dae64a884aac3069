"""The paired difference between two models, with items of one group treated as one observation."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handicate.evaluation.sensitivity import NORMAL
from handicate.records import Figures, ItemScore, mean_score

RESAMPLES = 10_000
_MAX_KINDS = 500  # with more distinct groups, resampling is slow and gives what the normal curve does
_MAX_OUTCOMES = 2**18
_BLOCK = 1000  # resamples drawn at once, which bounds memory


@dataclass(frozen=True)
class Comparison:
    """A model's mean score, and its change from another's with a 95% interval."""

    score: float
    delta: float
    interval: tuple[float, float]
    p_value: float
    """One-sided: how often flipping the signs of whole groups gives a gain this large."""


class _Group(NamedTuple):
    """The sum of one group's changes, and its number of items."""

    total: float
    size: int


def differences(before: Sequence[ItemScore], after: Sequence[ItemScore]) -> list[list[float]]:
    """Each group's changes, paired by id. The result does not depend on the scores' order."""
    new = {item.id: item for item in after}
    clusters: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for old in sorted(before, key=lambda item: item.id):
        group = old.group or new[old.id].group
        key = ("group", group) if group else ("item", old.id)
        clusters[key].append(new[old.id].score - old.score)
    groups = list(clusters.values())
    if len(groups) == 1:  # one cluster has no spread to resample
        return [[difference] for difference in groups[0]]
    return groups


def compare(before: Sequence[ItemScore], after: Sequence[ItemScore]) -> Comparison:
    """Compare finite scores that have the same ids."""
    groups = [_Group(sum(changes), len(changes)) for changes in differences(before, after)]
    totals = [group.total for group in groups]
    return Comparison(
        score=fmean(item.score for item in after),
        delta=math.fsum(totals) / len(before),
        interval=_bootstrap(groups),
        p_value=_sign_flip(totals),
    )


def score_interval(scores: Sequence[ItemScore]) -> tuple[float, float]:
    """The 95% interval of one model's mean score."""
    zeros = [item.model_copy(update={"score": 0.0}) for item in scores]
    return _bootstrap([_Group(sum(values), len(values)) for values in differences(zeros, scores)])


def _bootstrap(groups: list[_Group]) -> tuple[float, float]:
    """The 95% interval of the mean change, from resampling whole groups.

    Equal groups are drawn as one count, so that the cost does not grow with the eval.
    """
    kinds = Counter(groups)
    sums, sizes = np.array(list(kinds)).T
    counts = np.array(list(kinds.values()))
    if len(kinds) > _MAX_KINDS:
        items = counts @ sizes
        mean = (counts @ sums) / items
        spread = math.sqrt(counts @ (sums - mean * sizes) ** 2)
        margin = NORMAL.inv_cdf(0.975) * spread / items
        return float(mean - margin), float(mean + margin)
    rng = np.random.default_rng(0)
    means = []
    for _ in range(RESAMPLES // _BLOCK):
        drawn = rng.multinomial(len(groups), counts / len(groups), _BLOCK)
        means.append((drawn @ sums) / (drawn @ sizes))
    low, high = np.quantile(np.concatenate(means), [0.025, 0.975])
    return float(low), float(high)


def _sign_flip(sums: list[float]) -> float:
    """The chance that giving each group's sum a random sign makes a gain as large as the one observed.

    It is exact where the outcomes are few enough to list, as with right-or-wrong answers or a dozen groups.
    """
    magnitudes = Counter(abs(total) for total in sums if total)
    rounding = 1e-12 * math.fsum(map(abs, sums))
    observed = math.fsum(sums) - rounding
    if len(magnitudes) > _MAX_KINDS:
        return NORMAL.cdf(-observed / math.hypot(*sums))
    outcomes = math.prod(count + 1 for count in magnitudes.values())
    if outcomes <= _MAX_OUTCOMES:
        return _exact_sign_flip(magnitudes, observed)
    return _sampled_sign_flip(magnitudes, observed)


def _exact_sign_flip(magnitudes: Counter[float], observed: float) -> float:
    totals = np.zeros(1)
    chances = np.ones(1)
    for size, count in magnitudes.items():
        net_gains = np.arange(-count, count + 1, 2)
        totals = np.add.outer(totals, size * net_gains).ravel()
        chances = np.outer(chances, _fair_coins(count)).ravel()
    return min(1.0, float(chances[totals >= observed].sum()))


def _sampled_sign_flip(magnitudes: Counter[float], observed: float) -> float:
    rng = np.random.default_rng(0)
    sizes = np.array(list(magnitudes))
    counts = np.array(list(magnitudes.values()))
    as_large = 0
    for _ in range(RESAMPLES // _BLOCK):
        gains = rng.binomial(counts, 0.5, (_BLOCK, len(magnitudes)))
        totals = (2 * gains - counts) @ sizes
        as_large += int((totals >= observed).sum())
    return (as_large + 1) / (RESAMPLES + 1)


def _fair_coins(count: int) -> NDArray[np.float64]:
    """The chance of each number of heads."""
    log_factorial = np.array([math.lgamma(number + 1) for number in range(count + 1)])
    return np.asarray(np.exp(log_factorial[-1] - log_factorial - log_factorial[::-1] - count * math.log(2)))


def describe_p(p_value: float) -> str:
    return f"p = {p_value:.3f}" if p_value >= 0.001 else "p < 0.001"


def summarise(scores: Sequence[ItemScore]) -> Figures:
    """The score beside two figures that show whether a gain is only brevity, and the share of episodes solved."""
    figures: Figures = {
        "score": mean_score(scores),
        "words": fmean(len(item.answer.split()) for item in scores),
    }
    with_references = [item.contains for item in scores if item.contains is not None]
    if with_references:
        figures["contains"] = fmean(with_references)
    episodes = [item.solved for item in scores if item.solved is not None]
    if episodes:
        figures["solved"] = fmean(episodes)
    return figures
