"""Plain data that the steps pass to each other."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict

Metric = Literal["f1", "exact", "contains", "numeric", "choice", "regex"]
Requirement = Literal["no-regression", "improvement"]
Outcome = Literal["kept", "rejected", "no_signal"]
Figures = dict[str, int | float]
Curves = dict[str, list[float]]
"""A value for each training step. Distillation has `distill_loss`. GRPO has `reward`, `length` (tokens), `diversity`
(the share of a group's answers that are distinct), `tied`, `truncated` and, where they exist, `entropy`, `judge` and
`reference`. In the ledger, a curve of over 200 steps is cut into 200 equal stretches, and holds their means."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Turn(Record):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    loss: bool = False
    """The loss mask: only turns marked here are trained on."""


Example = str | tuple[Turn, ...]
"""Something to distil on: plain text, or turns with their loss mask."""


class Case(Record):
    """One seeded instance of an environment's scenario."""

    scenario: str
    seed: int = 0
    held_out: bool = False
    """True for the eval's cases. No seed may give the same instance without it."""
    weak: tuple[str, ...] = ()
    """The scenarios that the policy fails most, for an environment that makes up harder ones."""

    @property
    def id(self) -> str:
        return f"{self.scenario}#{self.seed}"


class Task(Record):
    id: str
    turns: tuple[Turn, ...]
    question: str
    """What is asked, without the passage that an open-book prompt adds."""
    references: tuple[str, ...] = ()
    metric: Metric = "f1"
    passage: str | None = None
    case: Case | None = None
    """Set for an episode in the environment."""

    def answered(self, answer: str) -> tuple[Turn, ...]:
        return (*self.turns, Turn(role="assistant", content=answer, loss=True))


class Candidate(Record):
    task: str
    turns: tuple[Turn, ...]
    truncated: bool = False

    @property
    def answer(self) -> str:
        return self.turns[-1].content


class Played(Record):
    """A finished episode, and what the environment made of it."""

    case: Case
    turns: tuple[Turn, ...]
    """The prompt, and then each call with the tool's answer. A turn that held no call has no loss."""
    reward: float
    score: float
    solved: bool
    feedback: str | None = None
    truncated: bool = False

    @property
    def calls(self) -> list[str]:
        return [turn.content for turn in self.turns if turn.loss]

    def reaches(self, threshold: float) -> bool:
        return self.solved and self.score >= threshold


class Verdict(Record):
    reward: float | None
    """None is "unscored": the judge's call failed."""
    judge: float | None = None
    reference: float | None = None
    guard: Literal["empty", "restated"] | None = None
    criticism: str | None = None

    def reaches(self, threshold: float) -> bool:
        return self.reward is not None and self.guard is None and self.reward >= threshold


class EvalItem(Record):
    id: str
    turns: tuple[Turn, ...]
    answers: tuple[str, ...]
    metric: Metric | None = None
    group: str | None = None
    slice: str | None = None
    case: Case | None = None


class ItemScore(Record):
    """One model's result on one eval item."""

    id: str
    score: float
    group: str | None = None
    slice: str | None = None
    answer: str = ""
    contains: float = 0.0
    solved: bool | None = None
    """Only an episode has this. Its `answer` lists the agent's calls."""


class Decision(Record):
    outcome: Outcome
    reason: str
    score: float | None = None
    delta: float | None = None
    interval: tuple[float, float] | None = None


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


@dataclass(frozen=True)
class Adapter:
    """A LoRA, as the contents of PEFT's two files."""

    settings: bytes
    weights: bytes

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.settings + self.weights).hexdigest()


def digest(*parts: object) -> str:
    """SHA-256 of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    return int(digest(*parts)[:8], 16) >> 1
