"""The gate's rule."""

import math
from collections.abc import Sequence

from handicate.evaluation.statistics import compare
from handicate.records import Decision, Outcome, Requirement, Score

SIGNIFICANCE = 0.05
_ROUNDING = 1e-12


def decide(before: Sequence[Score], after: Sequence[Score], require: Requirement, tolerance: float) -> Decision:
    """Keep or reject the candidate. A missing or non-finite score rejects it."""
    if unpaired := {item.id for item in before} ^ {item.id for item in after}:
        reason = f"{len(unpaired)} item(s) have a score on one side only, such as {min(unpaired)!r}"
        return Decision(outcome="rejected", reason=reason)
    if broken := [item.id for item in (*before, *after) if not math.isfinite(item.score)]:
        return Decision(outcome="rejected", reason=f"item {broken[0]!r} has no finite score")

    result = compare(before, after)
    outcome: Outcome = "rejected"
    if result.delta < -tolerance - _ROUNDING:
        reason = f"the score fell by {-result.delta:.3g}, past the tolerance of {tolerance:g}"
    elif require == "improvement" and result.p_value > SIGNIFICANCE:
        reason = f"no significant gain (p = {result.p_value:.3f})"
    elif require == "improvement":
        outcome, reason = "kept", f"a significant gain (p = {result.p_value:.4f})"
    elif result.delta < -_ROUNDING:
        outcome, reason = "kept", f"the loss is within the tolerance of {tolerance:g}"
    else:
        outcome, reason = "kept", "no regression"
    return Decision(outcome=outcome, reason=reason, score=result.score, delta=result.delta, interval=result.interval)
