"""When to stop a round's GRPO early, from its curves alone.

Right answers are short, sure and alike, so healthy learning lowers length, entropy and diversity too. A fall counts as
a collapse only when the answers are no better for it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from handicate.records import Curves

SHORTEST_WINDOW = 4
MIN_CHANGE = 0.05
"""A smaller change in a score is not worth a round, however sure it is."""
COLLAPSED = 0.3
"""The share of its starting value at which length, entropy or diversity has collapsed."""
VANISHED = 0.05
"""The same under a judge with no reference check, where a rising reward is no proof of better answers."""
POOR = 0.5
# In standard errors. The curves are looked at after every step, so these are stricter than for a single test.
LIKELY = 1.0
CLEAR = 3.0
CERTAIN = 3.75


@dataclass(frozen=True)
class _Change:
    """A curve's mean over two windows, and the standard error of their difference."""

    before: float
    after: float
    error: float

    def rose(self, errors: float) -> bool:
        return self.after - self.before > max(MIN_CHANGE, errors * self.error)

    def fell(self, errors: float) -> bool:
        return self.before - self.after > max(MIN_CHANGE, errors * self.error)

    def __str__(self) -> str:
        return f"from {self.before:.2f} to {self.after:.2f}"


class _Curve:
    """One metric's value at each step, and how noisy it is."""

    def __init__(self, values: Sequence[float]) -> None:
        self.values = values
        # Each step draws other prompts. The jumps between neighbours measure that noise, and leave out a slow trend.
        self.noise = math.dist(values[1:], values[:-1]) / math.sqrt(2 * (len(values) - 1))

    def change(self, start: int, width: int) -> _Change:
        """The change from the `width` steps at `start` to the latest `width`."""
        before = fmean(self.values[start : start + width])
        after = fmean(self.values[-width:])
        return _Change(before, after, self.noise * math.sqrt(2 / width))

    def minus(self, other: "_Curve") -> "_Curve":
        return _Curve([mine - theirs for mine, theirs in zip(self.values, other.values, strict=True)])


def reason_to_stop(curves: Curves) -> str | None:
    """Why training should not go on after the latest step, if so."""
    steps = len(curves.get("reward", ()))
    if steps < 2 * SHORTEST_WINDOW:
        return None
    # A curve with gaps cannot be lined up with the others.
    complete = {
        name: _Curve(values) for name, values in curves.items() if len(values) == steps and math.isfinite(sum(values))
    }
    # Windows grow with the run, or a long one would offer noise too many chances.
    widths = {max(SHORTEST_WINDOW, steps // parts) for parts in (2, 3, 5)}
    for width in sorted(widths):
        reason = _gamed(complete, steps, width) or _collapsed(complete, width)
        if reason:
            return f"stopped after GRPO step {steps}: {reason}"
    return None


def _gamed(curves: dict[str, _Curve], steps: int, width: int) -> str | None:
    """The reason to stop if the judge's score rose while the reference check fell."""
    if "judge" not in curves or "reference" not in curves:
        return None
    for start in (0, steps - 2 * width):  # gaming may begin after real gains
        judge = curves["judge"].change(start, width)
        reference = curves["reference"].change(start, width)
        if not (judge.rose(LIKELY) and reference.fell(LIKELY)):
            continue
        # An easy prompt lifts both curves, so their gap is less noisy than either.
        gap = curves["judge"].minus(curves["reference"])
        if gap.change(start, width).rose(CERTAIN):
            return (
                f"the judge's score rose {judge} while the reference check fell {reference}, so the policy is "
                "gaming the judge. Change judge.model or its rubric, or raise judge.reference_weight"
            )
    return None


def _is_stuck(quality: _Change) -> bool:
    """Whether the answers are clearly poor, and clearly not getting much better."""
    margin = CLEAR * quality.error
    return quality.after + margin < POOR and quality.after - quality.before + margin < 2 * MIN_CHANGE


def _collapsed(curves: dict[str, _Curve], width: int) -> str | None:
    """The reason to stop if length, entropy or diversity has collapsed, and the answers are no better for it."""
    has_reference = "reference" in curves
    if has_reference:
        measure = "the reference check"
        quality = curves["reference"].change(0, width)
    elif "reward" in curves:
        measure = "the reward"
        quality = curves["reward"].change(0, width)
    else:
        return None
    no_better = quality.fell(CLEAR) or _is_stuck(quality)
    judge_alone = "judge" in curves and not has_reference
    for name in ("length", "entropy", "diversity"):
        if name not in curves:
            continue
        change = curves[name].change(0, width)
        if not change.fell(CLEAR):
            continue
        if change.after <= COLLAPSED * change.before and no_better:
            evidence = f"{measure} went {quality}"
        elif change.after <= VANISHED * change.before and judge_alone:
            evidence = "no reference shows that the answers are right"
        else:
            continue
        return f"{name} collapsed {change}, and {evidence}. Lower train.learning_rate or train.steps"
    return None
