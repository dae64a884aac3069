"""The shape of a scenario file."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]*$", max_length=30)]
# Bounded, since YAML's aliases let a small file repeat a long list many times.
Names = Annotated[tuple[Name, ...], Field(max_length=200)]
SetName = Literal["training", "eval", "leaderboard", "unseen"]


class Spec(BaseModel):
    """A part of a scenario file. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ServiceSpec(Spec):
    """The services that one service calls. An `optional` call may fail without failing the request."""

    calls: Names = ()
    optional: Names = ()


class GraphSpec(Spec):
    """The services, and the one at which users' requests enter."""

    entry: Name
    services: Annotated[dict[Name, ServiceSpec | None], Field(min_length=1, max_length=200)]


class FaultSpec(Spec):
    """A fault as it is in the canonical instance, and what its variants may draw from."""

    kind: str
    target: str
    cause: str | None = None
    peers: Names = ()
    severity: Annotated[float, Field(ge=0.2, le=1)] = 0.6
    targets: str | Names = "any"
    """Where variants may put it: a group of the graph, or a list."""
    causes: Names = ()
    """What may cause it in variants. By default, anything that can."""


class DecoySpec(Spec):
    """A harmless anomaly that raises an alert."""

    kind: str
    target: str


class ScenarioSpec(Spec):
    """One scenario: its faults, its decoys and the sets that it belongs to."""

    id: Annotated[str, Field(max_length=80)]
    summary: Annotated[str, Field(max_length=200)] = ""
    sets: Annotated[tuple[SetName, ...], Field(max_length=4)] = ("training", "eval")
    faults: Annotated[list[FaultSpec], Field(min_length=1, max_length=6)]
    decoys: Annotated[list[DecoySpec], Field(max_length=4)] = []


class FileSpec(Spec):
    """A whole scenario file."""

    builtin: bool = True
    """Whether the built-in scenarios are kept beside these."""
    graph: GraphSpec | None = None
    scenarios: Annotated[list[ScenarioSpec], Field(max_length=1000)] = []


def tier_of(scenario_id: str) -> str:
    """The tier in an id, such as `cascade` in `cascade/cs-001`."""
    return scenario_id.partition("/")[0]
