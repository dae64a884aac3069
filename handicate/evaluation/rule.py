"""The gate's rule."""

from collections.abc import Sequence

from handicate.evaluation.sensitivity import SIGNIFICANCE
from handicate.evaluation.slices import SliceChange, slice_changes
from handicate.evaluation.statistics import compare, describe_p, summarise
from handicate.records import Decision, ItemScore, Outcome, Requirement

_ROUNDING = 1e-12
_LARGEST = 1e100  # a larger score would overflow to infinity when squared and summed


def decide(
    before: Sequence[ItemScore],
    after: Sequence[ItemScore],
    require: Requirement,
    tolerance: float,
    base: Sequence[ItemScore] | None = None,
) -> Decision:
    """Keep or reject the candidate. A missing or non-finite score rejects it."""
    problem = incomparable(before, after) or (base is not None and incomparable(base, after))
    if problem:
        return Decision(outcome="rejected", reason=problem)

    result = compare(before, after)
    outcome: Outcome = "rejected"
    if result.delta < -tolerance - _ROUNDING:
        reason = f"the score fell by {-result.delta:.3g}, past the tolerance of {tolerance:g}"
    elif lost := [change for change in slice_changes(before, after, tolerance, base) if change.lost]:
        reason = _forgetting(lost)
    elif require == "improvement" and result.p_value > SIGNIFICANCE:
        reason = f"no significant gain ({describe_p(result.p_value)})"
    elif require == "improvement":
        outcome, reason = "kept", f"a significant gain ({describe_p(result.p_value)})"
    elif result.delta < -_ROUNDING:
        outcome, reason = "kept", f"the loss is within the tolerance of {tolerance:g}"
    else:
        outcome, reason = "kept", "no regression"
    return Decision(outcome=outcome, reason=reason, score=result.score, delta=result.delta, interval=result.interval)


def decide_with_gaps(
    before: Sequence[ItemScore],
    after: Sequence[ItemScore],
    require: Requirement,
    tolerance: float,
    base: Sequence[ItemScore],
) -> Decision:
    """As `decide`, on the items that all three models have a score for. The user's metric may leave some unscored.

    A candidate with fewer scores than the champion is rejected, or it could hide bad answers by breaking the metric.
    """
    if len(after) < len(before):
        reason = f"the metric left {len(before) - len(after)} more item(s) unscored than it did for the champion"
        return Decision(outcome="rejected", reason=reason, score=summarise(after)["score"])
    common_before, common_after, common_base = in_common(before, after, base)
    decision = decide(common_before, common_after, require, tolerance, common_base)
    return decision.model_copy(update={"score": summarise(after)["score"]})


def in_common(*results: Sequence[ItemScore]) -> list[list[ItemScore]]:
    """Each list of scores, cut down to the items that all of them have."""
    shared = set.intersection(*({item.id for item in scores} for scores in results))
    return [[item for item in scores if item.id in shared] for scores in results]


def incomparable(before: Sequence[ItemScore], after: Sequence[ItemScore]) -> str | None:
    """Why two lists of scores cannot be compared, if they cannot."""
    unpaired = {item.id for item in before} ^ {item.id for item in after}
    if unpaired:
        return f"{len(unpaired)} item(s) have a score on one side only, such as {min(unpaired)!r}"
    broken = [item.id for item in (*before, *after) if not abs(item.score) < _LARGEST]
    if broken:
        return f"item {broken[0]!r} has no finite score"
    return None if before else "there are no scores"


def _forgetting(lost: list[SliceChange]) -> str:
    worst = min(lost, key=lambda change: change.p_value)
    others = len({change.slice for change in lost}) - 1
    p_value = describe_p(worst.p_value)
    reason = f"slice {worst.slice[:60]!r} fell by {-worst.delta:.3g} from the {worst.against} ({p_value})"
    return f"{reason}, and {others} more slice(s) fell" if others else reason
