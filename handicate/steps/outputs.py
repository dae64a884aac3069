"""What each step leaves in the round's scratch folder for the next."""

from typing import ClassVar, Self

from pydantic import ValidationError

from handicate.errors import InputError
from handicate.evaluation.sealed import Look
from handicate.records import (
    Candidate,
    Cursor,
    Curves,
    Decision,
    Example,
    Figures,
    Played,
    Reading,
    Record,
    Task,
    Turn,
    Verdict,
)
from handicate.run import Run
from handicate.store.store import scratch
from handicate.tasks.curriculum import CurriculumState


class Output(Record):
    step: ClassVar[str]
    figures: Figures = {}
    stamp: str = ""
    """A hash of the settings that it was made with."""

    @classmethod
    def file(cls, number: int) -> str:
        return f"{scratch(number)}/{cls.step}.json"

    @classmethod
    def saved(cls, run: Run, number: int) -> Self | None:
        try:
            return cls.model_validate_json(run.store.files.read(cls.file(number)) or b"")
        except ValidationError:
            return None

    @classmethod
    def load(cls, run: Run, number: int) -> Self:
        if (output := cls.saved(run, number)) is None:
            raise InputError(f"Round {number} has not been through `{cls.step}`. Run that step first.")
        return output


class Curated(Output):
    step = "curate"
    tasks: list[Task]
    notes: list[str]
    replay: list[str]
    """The passages that join the replay buffer if the round is kept."""
    reading: Reading | None
    signatures: list[str]
    cursor: Cursor | None
    prompts_drawn: int
    prompts: list[str] = []
    """Which of the tasks are the user's."""
    episodes: list[Task] = []
    """The cases to play in the environment."""
    curriculum: dict[str, CurriculumState] = {}


class Sampled(Output):
    step = "sample"
    candidates: list[Candidate]
    episodes: list[Played] = []


class Judged(Output):
    step = "judge"
    verdicts: list[Verdict]
    """One for each candidate, in order."""
    marked: list[str]
    """The tasks whose candidates scored differently."""
    curriculum: dict[str, CurriculumState] = {}


class Material(Output):
    """The first part of the train step's work."""

    step = "material"
    examples: list[Example] = []
    episodes: list[tuple[Turn, ...]] = []

    @staticmethod
    def checkpoint(number: int) -> str:
        return f"{scratch(number)}/checkpoint"


class Trained(Output):
    step = "train"
    adapter: str | None = None
    distilled: str | None = None
    """The adapter as it was before GRPO, for `eval.by_stage`."""
    finite: bool = True
    stopped: str | None = None
    """Why training was cut short. The gate rejects the round for it."""
    curves: Curves = {}
    no_signal: str | None = None


class Gated(Output):
    step = "gate"
    decision: Decision
    baseline: float
    baseline_scores: str
    scores: str | None = None
    champion_scores: str | None = None
    look: Look | None = None
