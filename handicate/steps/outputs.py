"""What each step leaves in the round's scratch folder for the next."""

from collections.abc import Sequence
from typing import ClassVar, Self

from pydantic import ValidationError

from handicate.errors import InputError
from handicate.evaluation.sealed import Look
from handicate.records import CurriculumState, Curves, Decision, Figures, Record, Score, Task, Trajectory
from handicate.store.contents import scratch
from handicate.store.store import Store
from handicate.tasks.kind import TaskSet


class Output(Record):
    """A step's saved result."""

    step: ClassVar[str]
    figures: Figures = {}
    stamp: str = ""
    """A hash of the inputs that it was made from."""

    @classmethod
    def file(cls, number: int) -> str:
        return f"{scratch(number)}/{cls.step}.json"

    @classmethod
    def saved(cls, store: Store, number: int) -> Self | None:
        """The round's output. None if it is missing or damaged, or was written by a release with another layout."""
        try:
            return cls.model_validate_json(store.files.read(cls.file(number)) or b"")
        except ValidationError:
            return None

    @classmethod
    def load(cls, store: Store, number: int) -> Self:
        output = cls.saved(store, number)
        if output is None:
            raise cls._missing(number)
        return output

    @classmethod
    def read(cls, store: Store, number: int) -> bytes:
        """The round's output as it was saved."""
        data = store.files.read(cls.file(number))
        if data is None:
            raise cls._missing(number)
        return data

    @classmethod
    def _missing(cls, number: int) -> InputError:
        return InputError(f"Round {number} has not been through `{cls.step}`. Run that step first.")


class Curated(Output):
    """The round's tasks."""

    step = "curate"
    task_set: TaskSet


class Sampled(Output):
    """The champion's attempts at them."""

    step = "sample"
    trajectories: list[Trajectory]
    """Each has only its task's id, or a large task would be saved once for every attempt."""
    recalled: dict[str, str] = {}
    """Its answers to the saved questions that the round rehearses."""

    @classmethod
    def of(cls, trajectories: Sequence[Trajectory], figures: Figures, recalled: dict[str, str] | None = None) -> Self:
        bare = [trajectory.model_copy(update={"task": Task(id=trajectory.task.id)}) for trajectory in trajectories]
        return cls(trajectories=bare, recalled=recalled or {}, figures=figures)

    def with_tasks(self, curated: TaskSet) -> list[Trajectory]:
        """The trajectories, each with its whole task again."""
        tasks = {task.id: task for task in curated.tasks}
        return [trajectory.model_copy(update={"task": tasks[trajectory.task.id]}) for trajectory in self.trajectories]


class Judged(Output):
    """What those attempts earned."""

    step = "judge"
    scores: list[Score]
    """One for each sampled trajectory, in order."""
    marked: list[str]
    """The ids of the tasks whose attempts scored differently."""
    curriculum: dict[str, CurriculumState] = {}


class Trained(Output):
    """The candidate, or why there is none."""

    step = "train"
    adapter: str | None = None
    snapshots: dict[str, str] = {}
    """For `eval.by_stage`: the hash of the adapter as it was after a stage."""
    finite: bool = True
    stopped: str | None = None
    """Why training was cut short. The gate rejects the round for it."""
    curves: Curves = {}
    no_signal: str | None = None
    """Why the weights did not move."""


class Gated(Output):
    """The decision, and the keys of the saved scores behind it."""

    step = "gate"
    decision: Decision
    baseline: float
    baseline_scores: str
    scores: str | None = None
    champion_scores: str | None = None
    look: Look | None = None
    chat_scores: dict[str, str] = {}
    recall: dict[str, float] = {}
    """The candidate's score on each passage's quiz."""


def adapter_folder(number: int, name: str = "candidate") -> str:
    return f"{scratch(number)}/{name}"


def checkpoint_file(number: int) -> str:
    return f"{scratch(number)}/checkpoint"
