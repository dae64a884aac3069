"""Answers that earn nothing, whatever a judge would say of them."""

from collections.abc import Sequence
from typing import Literal

from handicate.evaluation.metrics import measure
from handicate.records import Score, Task, Trajectory
from handicate.rewards.scorer import Scorer
from handicate.text import questions, share_in, words

RESTATED_SHARE = 0.7
_FRAMING = frozenset("a an the is are was were question answer asks asked you your so well q".split())


def guard(task: Task, answer: str) -> Literal["empty", "restated"] | None:
    """Why an answer earns nothing, if so: it has no words, or it only repeats the question."""
    if task.reference_answer and measure("exact", answer, task.references):
        return None
    given = set(words(answer))
    if not given:
        return "empty"
    for question in (task.question, *questions(task.question)):
        added = given - set(words(question)) - _FRAMING
        if share_in(question, answer) >= RESTATED_SHARE and not added:
            return "restated"
    return None


class Guarded(Scorer):
    """Gives 0 to an answer that a guard stops, and asks another scorer about the rest."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer

    def score(self, trajectories: Sequence[Trajectory], label: str | None = None) -> list[Score]:
        faults = [guard(trajectory.task, trajectory.answer) for trajectory in trajectories]
        allowed = [trajectory for trajectory, fault in zip(trajectories, faults, strict=True) if not fault]
        scores = iter(self.scorer.score(allowed, label))
        return [Score(value=0.0, guard=fault) if fault else next(scores) for fault in faults]

    def feedback(self, trajectories: Sequence[Trajectory]) -> list[str | None]:
        return self.scorer.feedback(trajectories)
