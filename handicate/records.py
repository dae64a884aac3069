"""Plain data that the steps pass to each other."""

import hashlib
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

Metric = Literal["f1", "exact", "contains", "numeric", "choice", "regex"]
"""The built-in ways to compare an answer with a reference."""
Requirement = Literal["no-regression", "improvement"]
Outcome = Literal["kept", "rejected", "no_signal"]
Figures = dict[str, int | float]
"""Counts and means by name, for the log and the ledger."""
Curves = dict[str, list[float]]
"""A value for each training step. Distillation has `distill_loss`. GRPO has `reward`, `length` (tokens), `diversity`
(the share of a group's answers that are distinct), `tied`, `truncated` and, where they exist, `entropy`, `judge` and
`reference`. In the ledger, a curve of over 200 steps is cut into 200 equal stretches, and holds their means."""
Seeds = Callable[..., int]
"""Gives the seed for a purpose, such as `seeds("sample")`. It depends on nothing that ran before."""

NOISE = 0.05
"""A judge's or a simulator's scores that are closer than this are a tie."""


class Record(BaseModel):
    """Immutable data that can be saved as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Turn(Record):
    """One message of a conversation."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    loss: bool = False
    """The loss mask: only turns marked here are trained on."""


class Case(Record):
    """One seeded instance of an environment's scenario."""

    scenario: str
    seed: int = 0
    held_out: bool = False
    """True for the eval's cases. No seed may give the same instance without it."""
    weak: tuple[str, ...] = ()
    """The scenarios that the policy fails most, for an environment that makes up harder ones."""

    def __init__(self, *values: Any, **fields: Any) -> None:
        """The fields may also be given in their order, with no names."""
        names = list(type(self).model_fields)[: len(values)]
        super().__init__(**dict(zip(names, values, strict=True)), **fields)

    @property
    def id(self) -> str:
        return f"{self.scenario}#{self.seed}"


class Task(Record):
    """Something for the policy to attempt: a prompt to answer, or a case to play."""

    id: str
    kind: str = "prompts"
    """A name in `registry.TASK_KINDS`."""
    scorer: str = "reference"
    """A name in `registry.SCORERS`, or the user's `file.py:function`."""
    turns: tuple[Turn, ...] = ()
    question: str = ""
    """What is asked, without the passage that an open-book prompt adds."""
    references: tuple[str, ...] = ()
    metric: Metric = "f1"
    """How an answer is compared with the references."""
    reply: str | None = None
    """What to distil as the answer, where that is more than the reference."""
    passage: str | None = None
    case: Case | None = None
    row: dict[str, Any] | None = None
    """The user's row, with `prompt` as TRL would give it. It is kept only for a scorer that may read it."""

    def __hash__(self) -> int:
        return hash(self.id)

    @classmethod
    def for_case(cls, case: Case) -> Self:
        return cls(id=case.id, kind="environment", scorer="environment", case=case)

    @property
    def reference_answer(self) -> str | None:
        """A right answer to show or to train on. A regular expression is not one."""
        if self.references and self.metric != "regex":
            return self.references[0]
        return None


class Score(Record):
    """What a scorer made of one trajectory."""

    value: float | None
    """What the gate compares, and `judge.accept_threshold` applies to. None is "unscored"."""
    shaped: float | None = None
    """What GRPO maximises, where that is not `value`."""
    solved: bool | None = None
    """Only an environment says this."""
    harmful: bool = False
    """Nor this: the policy did harm on its way."""
    feedback: str | None = None
    """What went wrong, for the policy's second try."""
    guard: Literal["empty", "restated"] | None = None
    """Why the judge was not asked."""
    judge: float | None = None
    """The judge's part of a blend."""
    reference: float | None = None
    """The other part of a blend: the reference check, or the user's function."""
    noise: float = NOISE
    """Rewards closer than this are a tie."""

    @property
    def reward(self) -> float | None:
        return self.value if self.shaped is None else self.shaped

    def passes(self, threshold: float) -> bool:
        if self.value is None or self.guard or self.solved is False or self.harmful:
            return False
        return self.value >= threshold


UNSCORED = Score(value=None)


class Tokens(Record):
    """A trajectory's token ids, exactly as the policy sampled them. Only the completion is saved with it."""

    completion: list[int]
    prompt: list[int] = Field(default=[], exclude=True)
    mask: list[int] = Field(default=[], exclude=True)
    """1 for each token of the completion that the policy wrote, and 0 for a tool's."""


class Trajectory(Record):
    """A task's turns, with their loss mask and a score. A single answer is a trajectory of one turn."""

    task: Task
    turns: tuple[Turn, ...]
    """The prompt, and all that followed it."""
    truncated: bool = False
    """Whether a limit on tokens or turns cut it off."""
    score: Score = UNSCORED
    tokens: Tokens | None = None

    @classmethod
    def of_answer(cls, task: Task, answer: str, *, truncated: bool = False, tokens: Tokens | None = None) -> Self:
        turns = (*task.turns, Turn(role="assistant", content=answer, loss=True))
        return cls(task=task, turns=turns, truncated=truncated, tokens=tokens)

    @classmethod
    def of_text(cls, text: str) -> Self:
        """Plain text to train on, such as a study note. It is an answer to no prompt."""
        return cls.of_answer(Task(id="text", kind="documents"), text)

    @property
    def is_text(self) -> bool:
        return self.turns[0].loss

    @property
    def responses(self) -> list[str]:
        """The turns that the policy is trained on: its answer, or each of its tool calls."""
        return [turn.content for turn in self.turns if turn.loss]

    @property
    def answer(self) -> str:
        return "\n".join(self.responses)

    def scored(self, score: Score) -> Self:
        return self.model_copy(update={"score": score})


class Batch(NamedTuple):
    """Trajectories, with figures on how they came about."""

    trajectories: list[Trajectory]
    figures: Figures


class EvalItem(Record):
    """One question or case of the frozen eval."""

    id: str
    turns: tuple[Turn, ...]
    answers: tuple[str, ...]
    metric: Metric | None = None
    group: str | None = None
    slice: str | None = None
    case: Case | None = None
    row: dict[str, Any] | None = None
    """As `Task.row`."""
    unreviewed: bool = Field(default=False, exclude=True)
    """Whether its row is a model's draft that no person has passed. The ledger keeps only a count of these."""


class ItemScore(Record):
    """One model's result on one eval item."""

    id: str
    score: float
    group: str | None = None
    slice: str | None = None
    answer: str = ""
    contains: float | None = 0.0
    """Whether the answer holds the reference. None for an item that has no reference."""
    solved: bool | None = None
    """Only an episode has this. Its `answer` lists the agent's calls."""


def mean_score(scores: Sequence[ItemScore]) -> float:
    """The mean, with 0 for a score that is not finite."""
    return fmean(item.score if math.isfinite(item.score) else 0.0 for item in scores)


class CurriculumState(Record):
    """All that a curriculum remembers. It holds no text, and nothing about an item that has no result yet."""

    draws: int = 0
    episodes: int = 0
    recent: tuple[str, ...] = ()
    items: dict[str, str] = {}
    """A packed history for each id: one short line, since the ledger is read at every write."""


class Decision(Record):
    """The gate's verdict on a round."""

    outcome: Outcome
    reason: str
    score: float | None = None
    delta: float | None = None
    interval: tuple[float, float] | None = None


class Passage(Record):
    """A part of a document that is studied as one."""

    sentences: tuple[str, ...]
    """What it says, without markup. A table's row counts as one."""
    written: str = ""
    """Its Markdown, with the line breaks and indentation that it had."""
    titles: tuple[str, ...] = ()
    """The document's title, and the headings that the passage stands under."""
    source: str = ""
    """Its file's name within the corpus."""
    document: str = ""
    """The id of the chunk that it was cut from."""

    @cached_property
    def id(self) -> str:
        """It changes with any edit, but not when the passage moves to another file."""
        return digest(self.titles, " ".join(self.sentences).split())[:16]

    @property
    def text(self) -> str:
        return self.written or " ".join(self.sentences)

    @property
    def titled(self) -> str:
        """The text, below its titles."""
        return f"{': '.join(self.titles)}\n\n{self.text}" if self.titles else self.text


class Cursor(Record):
    """The next thing to read in a corpus."""

    source: str
    """A fingerprint. A cursor into another source means the start."""
    row: int = 0
    chunk: int = 0
    state: str | None = None
    """The `datasets` stream's state before `row`, as JSON."""


class Reading(Record):
    """Which part of the corpus a round read: enough to read it again, and none of its text."""

    start: Cursor
    documents: tuple[str, ...]
    retry_of: int | None = None


ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")


@dataclass(frozen=True)
class Adapter:
    """A LoRA, as the contents of PEFT's two files."""

    settings: bytes
    weights: bytes

    @property
    def files(self) -> dict[str, bytes]:
        return dict(zip(ADAPTER_FILES, (self.settings, self.weights), strict=True))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.settings + self.weights).hexdigest()


def digest(*parts: object) -> str:
    """SHA-256 of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A 31-bit seed that depends on these values alone."""
    return int(digest(*parts)[:8], 16) >> 1
