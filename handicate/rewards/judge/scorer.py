"""The judge model as a scorer."""

from collections.abc import Sequence

from handicate.evaluation.audit import Calibration
from handicate.records import UNSCORED, Score, Task, Trajectory
from handicate.rewards.judge.judge import Attempt, Judge
from handicate.rewards.scorer import Scorer


def calibrated(raw: float, task: Task, calibration: Calibration | None) -> float:
    """Correct the judge's own score. Without a reference it is asked something that the audit did not calibrate."""
    return calibration(raw) if calibration and task.references else raw


class JudgeScorer(Scorer):
    """Scores an answer by the chance that the judge says Yes, and criticises it on request."""

    def __init__(self, judge: Judge, calibration: Calibration | None = None) -> None:
        self.judge = judge
        self.calibration = calibration

    def score(self, trajectories: Sequence[Trajectory], label: str | None = None) -> list[Score]:
        raw_scores = self.judge.raw_scores(_attempts(trajectories), label)
        scores = []
        for trajectory, raw in zip(trajectories, raw_scores, strict=True):
            if raw is None:
                scores.append(UNSCORED)
            else:
                value = calibrated(raw, trajectory.task, self.calibration)
                scores.append(Score(value=value, judge=value))
        return scores

    def feedback(self, trajectories: Sequence[Trajectory]) -> list[str | None]:
        return [criticism or None for criticism in self.judge.criticise(_attempts(trajectories), "criticising")]


def _attempts(trajectories: Sequence[Trajectory]) -> list[Attempt]:
    return [(trajectory.task, trajectory.answer) for trajectory in trajectories]
