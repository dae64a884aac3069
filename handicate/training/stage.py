"""The interface of a training stage, and what a stage is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import ClassVar, Self

from handicate.config import Config
from handicate.inputs import Inputs
from handicate.models.policy import Policy
from handicate.records import Adapter, Curves, Figures, Seeds, Trajectory
from handicate.rewards.function_call import TrainerState
from handicate.rewards.scorer import Scorer
from handicate.tasks.kind import TaskSet
from handicate.tasks.kinds import TaskKinds
from handicate.training.distributed import ProcessGroup
from handicate.training.state import TrainingState


@dataclass(frozen=True)
class TrainingData:
    """What the steps before training made."""

    curated: TaskSet
    sampled: list[Trajectory]
    """The champion's scored attempts."""
    marked: list[str]
    """The ids of the tasks on which those attempts scored differently."""
    replay: Callable[[], list[Trajectory]]
    """Reads the older examples to rehearse."""


@dataclass(frozen=True)
class StageContext:
    """What a stage is built from. It cannot reach the store."""

    config: Config
    round: int
    seeds: Seeds
    policy: Policy
    start: Adapter
    """What the round began with. A resumed policy is already past it."""
    kinds: TaskKinds
    reward: Scorer
    reward_state: TrainerState
    """What a reward function is told about the progress of training."""
    data: TrainingData
    state: TrainingState
    """Stages hand things on through this, since it is saved with each checkpoint."""
    processes: ProcessGroup


class Stage(ABC):
    """One part of a round's training. A stage that takes gradient steps is a `GradientStage`."""

    snapshot: ClassVar[str | None] = None
    """With a name here, `eval.by_stage` scores the adapter under it as this stage leaves it."""

    @staticmethod
    @abstractmethod
    def inputs(config: Config, kinds: TaskKinds) -> Inputs:
        """The settings and files that it reads, besides the policy's and the reward's."""

    @classmethod
    @abstractmethod
    def prepare(cls, context: StageContext) -> Self | None:
        """Build the stage for a round, or return None if it has nothing to do. A resumed round calls this again."""

    def running(self) -> AbstractContextManager[object]:
        """Entered while the stage runs, for whatever has to be set up and taken down."""
        return nullcontext()

    @abstractmethod
    def finish(self, curves: Curves) -> Figures:
        """Do what is left after the stage's steps, if it has any, and return its figures for the ledger."""


class GradientStage(Stage):
    """A stage that only says what each step's loss is. The loop does the rest."""

    steps: int
    boost: float = 1.0
    """How many times `learning_rate` the last layer takes. See `rates.py`."""

    @abstractmethod
    def learning_rate(self, step: int) -> float: ...

    @abstractmethod
    def backward(self, step: int) -> dict[str, float]:
        """Backpropagate this rank's share of a step's loss. Return the whole step's metrics, the same on each rank.

        It must depend on nothing but `step` and the weights, or a resumed round would differ from an unbroken one.
        """

    def has_gradient(self, metrics: dict[str, float]) -> bool:
        """Whether the step with these metrics had anything to teach."""
        return True

    def after_step(self, step: int, gradient_norm: float) -> None:
        """Called once the weights have been updated."""

    def reason_to_stop(self, curves: Curves) -> str | None:
        """Why training should stop early and the round be rejected, if so."""
        return None
