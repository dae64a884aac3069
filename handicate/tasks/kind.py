"""The interface of a task kind, and the data that goes in and out of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from handicate.config import Config
from handicate.data.contamination import EvalGuard
from handicate.inputs import Inputs
from handicate.records import Batch, CurriculumState, Cursor, Figures, Passage, Reading, Record, Seeds, Task, Trajectory
from handicate.resources import Resources
from handicate.store.ledger import Ledger
from handicate.store.store import ReplayItem
from handicate.store.study import Studied
from handicate.tasks.rollouts import Rollouts
from handicate.tasks.single_turn import SingleTurn


class Lesson(Record):
    """The passages whose facts a round teaches."""

    teach: list[Passage] = []
    review: list[Passage] = []
    review_tasks: list[Task] = []
    """The judge's questions about the passages under review."""
    quiz: dict[str, list[Task]] = {}
    """By passage, questions that are not trained on. The gate puts them to the candidate."""
    state: list[Studied] | None = None
    """Of the passages that are in the corpus, before this round. None for a corpus that is read only once."""

    def learned_ids(self) -> set[str]:
        """The passages that an earlier kept round taught."""
        return {entry.id for entry in self.state or () if entry.learned_in}

    def has_nothing_new(self) -> bool:
        """Whether it only goes over passages that earlier rounds taught."""
        learned = self.learned_ids()
        return bool(learned) and all(passage.id in learned for passage in self.teach)


class TaskSet(Record):
    """A round's tasks, and what the ledger will record of where they came from."""

    tasks: list[Task] = []
    notes: list[str] = []
    """Plain text to distil."""
    lesson: Lesson | None = None
    recalled: dict[str, str] = {}
    """Saved questions about text that cannot be read again. The sample step fills in the champion's answers."""
    replay: list[ReplayItem] = []
    """What joins the replay buffer if the round is kept."""
    curriculum: dict[str, CurriculumState] = {}
    """The state of each curriculum after this round's draws."""
    reading: Reading | None = None
    signatures: list[str] = []
    """Of the documents read, so that later rounds skip their duplicates."""
    cursor: Cursor | None = None
    """Where the next round goes on reading. None leaves the ledger's as it is."""
    figures: Figures = {}

    def joined(self, other: "TaskSet") -> "TaskSet":
        return TaskSet(
            tasks=self.tasks + other.tasks,
            notes=self.notes + other.notes,
            lesson=self.lesson or other.lesson,
            recalled=self.recalled | other.recalled,
            replay=self.replay + other.replay,
            curriculum=self.curriculum | other.curriculum,
            reading=self.reading or other.reading,
            signatures=self.signatures + other.signatures,
            cursor=self.cursor or other.cursor,
            figures=self.figures | other.figures,
        )


@dataclass(frozen=True)
class Request:
    """What a kind is told when it is asked for a round's tasks."""

    seeds: Seeds
    ledger: Ledger
    """The rounds so far."""
    seen_signatures: Callable[[], list[str]]
    """Reads the signatures of every document that those rounds read."""
    study_state: Callable[[], list[Studied]] = list
    """Reads the state of every passage that they studied."""
    prune_replay: Callable[[Callable[[ReplayItem], bool]], list[ReplayItem]] = lambda is_stale: []
    """Takes the items that a test finds stale out of the replay buffer, and returns the rest."""
    other_tasks: int = 0
    """How many tasks the kinds before this one have given."""

    @property
    def round(self) -> int:
        return len(self.ledger.rounds) + 1


class TaskKind(ABC):
    """Where tasks come from, how one is rolled out, and what the kind offers for distillation."""

    rollouts: ClassVar[type[Rollouts]] = SingleTurn
    """How the policy attempts its tasks. Kinds that name the same class are sampled in one batch."""

    def __init__(self, resources: Resources, guard: EvalGuard) -> None:
        self.resources = resources
        self.config = resources.config
        self.guard = guard
        self.skipped: dict[str, str] = {}
        """The files that `check` found of no use, each with the reason."""

    @staticmethod
    @abstractmethod
    def is_configured(config: Config) -> bool:
        """Whether this run trains on the kind."""

    @abstractmethod
    def inputs(self) -> Inputs:
        """The settings and files that `curate` reads. A resumed round curates again if one has changed."""

    @abstractmethod
    def curate(self, request: Request) -> TaskSet | None:
        """A round's tasks. None means that the source has run out, which ends the run."""

    def has_tasks(self, request: Request) -> bool:
        """Whether `curate` would find any, without loading a model. In doubt, True."""
        return True

    def check(self, *, online: bool) -> Figures:
        """Read the source through without a model, and count what it holds. Open a remote one only if `online`."""
        return {}

    def record(self, curated: TaskSet, groups: Sequence[Sequence[Trajectory]]) -> TaskSet:
        """Take in how the champion did on the kind's tasks. Only the result's curriculum and figures are used."""
        return TaskSet()

    def demonstration_inputs(self) -> Inputs:
        """The settings and files that `demonstrations` reads."""
        return Inputs()

    def demonstrations(self, curated: TaskSet, sampled: Sequence[Trajectory], seeds: Seeds) -> Batch:
        """What to distil besides the tasks' references and the policy's own best attempts."""
        return Batch([], {})

    def skips_screening(self, *, was_distilled: bool) -> bool:
        """Whether GRPO takes all of the kind's tasks, and not only those on which the champion's rewards differed."""
        return False

    def practice_inputs(self) -> Inputs:
        """The settings that only GRPO reads."""
        return Inputs()

    def practice(self, curated: TaskSet, seeds: Seeds) -> list[Task]:
        """Further tasks for GRPO, which the champion has not been made to try."""
        return []
