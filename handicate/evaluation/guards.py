"""The gate's guards, which reject a round for harm that the main score does not show."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

from handicate.evaluation.rule import in_common
from handicate.evaluation.sensitivity import NORMAL, SIGNIFICANCE
from handicate.evaluation.statistics import compare, describe_p
from handicate.records import ItemScore

RISK = SIGNIFICANCE / 3
"""Each test's share of the risk of a false alarm. `contains` makes two tests, and `chat` one."""
CHAT_FLOOR = 0.75
"""Any training changes some words, so the chat score may fall this far. The base model's is 1."""


def contains_objection(
    base: Sequence[ItemScore], champion: Sequence[ItemScore], candidate: Sequence[ItemScore], tolerance: float
) -> str | None:
    """Why the candidate is rejected, if significantly fewer of its answers hold the reference.

    The base model is a second bar, against small losses that add up, unless the champion is already below it.
    """
    base, champion, candidate = in_common(*map(_as_contains, (base, champion, candidate)))
    if not candidate:
        return None
    bars = {"the champion's": champion}
    if _p_of_loss(base, champion, tolerance) > RISK:
        bars["the base model's"] = base
    for name, bar in bars.items():
        p_value = _p_of_loss(bar, candidate, tolerance)
        if p_value <= RISK:
            return (
                f"the `contains` guard: answers that hold the reference fell from {name} {_mean(bar):.2f} "
                f"to {_mean(candidate):.2f} ({describe_p(p_value)})"
            )
    return None


def chat_objection(champion: Sequence[ItemScore], candidate: Sequence[ItemScore]) -> str | None:
    """Why the candidate is rejected, if its chat score is significantly below both the floor and the champion's."""
    bar = min(CHAT_FLOOR, _mean(champion))
    scores = [item.score for item in candidate]
    shortfall = bar - fmean(scores)
    error = stdev(scores) / math.sqrt(len(scores))
    if shortfall <= -NORMAL.inv_cdf(RISK) * error:
        return None
    return (
        f"the `chat` guard: on ordinary prompts its score fell from {_mean(champion):.2f} to {fmean(scores):.2f}. "
        "Raise chat.weight, or take the guard out of eval.guards"
    )


def _as_contains(scores: Sequence[ItemScore]) -> list[ItemScore]:
    return [item.model_copy(update={"score": item.contains}) for item in scores if item.contains is not None]


def _p_of_loss(before: Sequence[ItemScore], after: Sequence[ItemScore], tolerance: float) -> float:
    """The p of a loss past the tolerance. A loss is a gain with the sides swapped."""
    forgiven = [item.model_copy(update={"score": item.score + tolerance}) for item in after]
    return compare(forgiven, before).p_value


def _mean(scores: Sequence[ItemScore]) -> float:
    return fmean(item.score for item in scores)
