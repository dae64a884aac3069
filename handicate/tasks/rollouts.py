"""The interface through which the policy attempts tasks, whether in one turn or in many."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from handicate.data.contamination import EvalGuard
from handicate.inputs import Inputs
from handicate.models.rows import Row
from handicate.models.sampling import Seed
from handicate.records import Batch, Seeds, Task, Trajectory
from handicate.resources import Resources
from handicate.rewards.groups import Group
from handicate.rewards.scorer import Scorer

REVISION_TEMPERATURE = 0.7
"""As a share of `train.temperature`."""


class Rollouts(ABC):
    """Turns tasks into trajectories, and trajectories into training rows. It uses the policy's current adapter."""

    def __init__(self, resources: Resources, guard: EvalGuard) -> None:
        self.resources = resources
        self.config = resources.config
        self.guard = guard

    @abstractmethod
    def inputs(self) -> Inputs:
        """The settings and files that decide how an attempt goes."""

    @abstractmethod
    def fits(self, task: Task) -> bool:
        """Whether the policy has room to attempt the task."""

    @abstractmethod
    def roll_out(
        self,
        tasks: Sequence[Task],
        samples: int = 1,
        temperature: float = 0.0,
        seed: Seed = 0,
        label: str | None = None,
    ) -> list[Trajectory]:
        """`samples` attempts at each task, one task after another. Temperature 0 is greedy."""

    @abstractmethod
    def sample_inputs(self) -> Inputs:
        """The settings that `sample` reads, besides `inputs`."""

    @abstractmethod
    def sample(self, tasks: Sequence[Task], seeds: Seeds) -> Batch:
        """For the sample step: a group of attempts at each task, or at as many as the config allows."""

    @abstractmethod
    def review(self, scored: Sequence[Trajectory], scorer: Scorer) -> Batch:
        """For the judge step: the same trajectories, with feedback on those that are worth revising."""

    @abstractmethod
    def revise(self, scored: Sequence[Trajectory], scorer: Scorer, seeds: Seeds) -> Batch:
        """New scored attempts, made with the feedback in the prompt. The feedback is left out of their turns."""

    @abstractmethod
    def examples(
        self, tasks: Sequence[Task], sampled: Sequence[Trajectory], revised: Sequence[Trajectory], scorer: Scorer
    ) -> Batch:
        """The attempts, and any references, that are good enough to distil."""

    @abstractmethod
    def rows(self, trajectory: Trajectory) -> list[Row]:
        """One training row for each turn that has a loss."""

    def scored_groups(self, tasks: Sequence[Task], scorer: Scorer, seeds: Sequence[int]) -> list[Group]:
        """For a GRPO step: one or more scored groups for each task, with their tokens. A task has its own seed."""
        train = self.config.train
        trajectories = self.roll_out(tasks, train.generations, train.temperature, tuple(seeds))
        return in_groups(scorer.with_scores(trajectories), train.generations)


def in_groups(trajectories: Sequence[Trajectory], size: int) -> list[Group]:
    return [list(trajectories[start : start + size]) for start in range(0, len(trajectories), size)]
