"""The reference check: an answer against the task's right answers, by a built-in metric."""

from collections.abc import Sequence

from handicate.evaluation.metrics import measure
from handicate.records import UNSCORED, Score, Task, Trajectory
from handicate.rewards.scorer import Scorer


class ReferenceCheck(Scorer):
    """Scores by the task's metric. It says nothing about a task that has no reference."""

    def applies_to(self, task: Task) -> bool:
        return bool(task.references)

    def score(self, trajectories: Sequence[Trajectory], label: str | None = None) -> list[Score]:
        return [self._check(trajectory.task, trajectory.answer) for trajectory in trajectories]

    def _check(self, task: Task, answer: str) -> Score:
        if not self.applies_to(task):
            return UNSCORED
        return Score(value=measure(task.metric, answer, task.references))
