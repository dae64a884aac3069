"""One reward from the judge's score and a check that needs no model."""

from collections.abc import Sequence

from handicate.records import Score, Trajectory
from handicate.rewards.scorer import Scorer


def mix(judged: float, checked: float, check_weight: float) -> float:
    return (1 - check_weight) * judged + check_weight * checked


class Blend(Scorer):
    """The weighted mean of the judge and a check: the reference check, or the user's function.

    If either fails there is no score, since the other alone would be on another scale.
    """

    def __init__(self, judge: Scorer, check: Scorer, check_weight: float) -> None:
        self.judge = judge
        self.check = check
        self.check_weight = check_weight

    def score(self, trajectories: Sequence[Trajectory], label: str | None = None) -> list[Score]:
        checks = self.check.score(trajectories)
        verdicts = self.judge.score(trajectories, label)
        return [
            self._blend(verdict, check) if self.check.applies_to(trajectory.task) else verdict
            for trajectory, verdict, check in zip(trajectories, verdicts, checks, strict=True)
        ]

    def _blend(self, verdict: Score, check: Score) -> Score:
        value = None
        if verdict.value is not None and check.value is not None:
            value = mix(verdict.value, check.value, self.check_weight)
        return Score(value=value, judge=verdict.judge, reference=check.value, feedback=check.feedback)

    def feedback(self, trajectories: Sequence[Trajectory]) -> list[str | None]:
        """The check's feedback where it gave any, and otherwise the judge's criticism."""
        unexplained = [trajectory for trajectory in trajectories if not trajectory.score.feedback]
        criticisms = iter(self.judge.feedback(unexplained))
        return [trajectory.score.feedback or next(criticisms) for trajectory in trajectories]
