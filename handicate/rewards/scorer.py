"""The interface that the training reward and the gate both score through."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

from handicate.records import Score, Task, Trajectory

T = TypeVar("T")


class Scorer(ABC):
    """Gives each trajectory a score, or "unscored", and optionally feedback."""

    @abstractmethod
    def score(self, trajectories: Sequence[Trajectory], label: str | None = None) -> list[Score]:
        """One score for each, in order. A failure is `UNSCORED`, never a low score. `label` names the progress bar."""

    def feedback(self, trajectories: Sequence[Trajectory]) -> list[str | None]:
        """What is wrong with each of these scored trajectories. Override it where writing that is costly."""
        return [trajectory.score.feedback for trajectory in trajectories]

    def applies_to(self, task: Task) -> bool:
        """Whether it can say anything about answers to this task."""
        return True

    def with_scores(self, trajectories: Sequence[Trajectory], label: str | None = None) -> list[Trajectory]:
        scores = self.score(trajectories, label)
        return [trajectory.scored(score) for trajectory, score in zip(trajectories, scores, strict=True)]


class ByTask(Scorer):
    """Hands each trajectory to the scorer that its task names. A scorer is made when it is first needed."""

    def __init__(self, make_scorer: Callable[[str], Scorer]) -> None:
        self.named = cache(make_scorer)

    def score(self, trajectories: Sequence[Trajectory], label: str | None = None) -> list[Score]:
        return self._ask(trajectories, lambda scorer, share: scorer.score(share, label))

    def feedback(self, trajectories: Sequence[Trajectory]) -> list[str | None]:
        return self._ask(trajectories, lambda scorer, share: scorer.feedback(share))

    def _ask(self, trajectories: Sequence[Trajectory], ask: Callable[[Scorer, list[Trajectory]], list[T]]) -> list[T]:
        """Ask each scorer once, about its share, and put the replies back in order."""
        shares: defaultdict[str, list[Trajectory]] = defaultdict(list)
        for trajectory in trajectories:
            shares[trajectory.task.scorer].append(trajectory)
        replies = {name: iter(ask(self.named(name), share)) for name, share in shares.items()}
        return [next(replies[trajectory.task.scorer]) for trajectory in trajectories]
