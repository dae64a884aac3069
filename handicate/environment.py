"""The interface between Handicate and a world that an agent acts in. docs/environments.md shows how to write one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from handicate.records import Case

__all__ = ["Call", "Case", "Environment", "Episode", "Malformed", "Result", "Scenario", "Tool"]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON schema of type `object`."""

    def schema(self) -> Any:
        """In the form that chat templates and OpenAI-compatible servers take."""
        function = {"name": self.name, "description": self.description, "parameters": dict(self.parameters)}
        return {"type": "function", "function": function}


@dataclass(frozen=True, slots=True)
class Call:
    """What a model asked for. Neither the name nor the arguments have been checked."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Malformed:
    """A turn in which no call could be read. It still uses up the turn."""

    problem: str


@dataclass(frozen=True, slots=True)
class Scenario:
    """What the curriculum schedules. A seed makes it a case."""

    id: str
    tier: str = "default"


@dataclass(frozen=True, slots=True)
class Result:
    reward: float
    """What GRPO maximises. It may lie outside [0, 1]."""
    score: float
    """In [0, 1]: what the gate compares, and what `judge.accept_threshold` applies to."""
    solved: bool
    feedback: str | None = None
    """What went wrong, for a second try. It is shown only in training."""
    harmful: bool = False
    """Whether the agent did harm. Such an episode is never distilled, whatever its score."""


class Episode(Protocol):
    """One attempt at a case. If it has a `close()`, that is called once, after `result()`."""

    @property
    def prompt(self) -> str:
        """What the agent is told first."""

    @property
    def done(self) -> bool: ...

    def step(self, call: Call | Malformed) -> str:
        """What the agent sees next. A bad call gets a message, never an exception."""

    def result(self) -> Result:
        """May be asked before `done`, when the agent has run out of turns or tokens."""


class Environment(Protocol):
    """A world. It may also have `close()`, and `side_by_side`: the most episodes that may be stepped at once."""

    @property
    def instructions(self) -> str:
        """The system prompt, without the tools."""

    @property
    def tools(self) -> Sequence[Tool]: ...

    @property
    def weights(self) -> Mapping[str, float]:
        """Each tier's share of the training draws."""

    def scenarios(self) -> Sequence[Scenario]:
        """The training pool."""

    def eval_cases(self, variants: int) -> Sequence[tuple[Scenario, Case]]:
        """Cases that training can never draw, with `variants` reserved seeds of each scenario."""

    def start(self, case: Case, max_turns: int) -> Episode:
        """The same case and calls must give the same episode."""

    def demonstrate(self, case: Case, max_turns: int) -> Sequence[Call]:
        """A good way to play the case, or nothing."""


def close(world: object) -> None:
    """Close an environment or an episode, if it has anything to close."""
    if hasattr(world, "close"):
        world.close()


@contextmanager
def closing(world: T) -> Iterator[T]:
    try:
        yield world
    finally:
        close(world)
