"""What a cluster shows, and what can be asked of it. Every age is in seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

Labels = Mapping[str, str]
Action = Literal["undo", "restart", "scale", "drain", "delete_policy", "reset_dns", "expand_volume", "silence"]


@dataclass(slots=True)
class Deployment:
    """The workload behind a service, whose name it has."""

    name: str
    labels: Labels
    """Those that select its pods."""
    desired: int
    updated: int
    available: int
    age: float
    image: str
    revision: int


@dataclass(slots=True)
class Pod:
    name: str
    labels: Labels
    service: str
    """Empty if no deployment owns it."""
    ready: int
    containers: int
    status: str
    restarts: int
    age: float
    node: str


@dataclass(slots=True)
class Service:
    name: str
    labels: Labels
    type: str
    address: str
    ports: str
    age: float


@dataclass(slots=True)
class Node:
    name: str
    labels: Labels
    status: str
    age: float
    version: str


@dataclass(slots=True)
class NetworkPolicy:
    name: str
    labels: Labels
    """Those of the pods that it applies to."""
    age: float


@dataclass(slots=True)
class Event:
    service: str
    age: float
    type: str
    reason: str
    subject: str
    message: str


@dataclass(slots=True)
class Revision:
    number: int
    age: float
    image: str


@dataclass(slots=True)
class LogLine:
    stamp: str
    text: str


@dataclass(slots=True)
class Alert:
    severity: str
    service: str
    name: str
    value: str
    """Empty unless it is about a service level."""
    silenced: bool


@dataclass(slots=True)
class Series:
    labels: Labels
    """With the metric's name under `__name__`, if it still has one."""
    points: Sequence[tuple[float, float]]
    """Each is a Unix time and a value."""


@dataclass(slots=True)
class Span:
    service: str
    operation: str
    seconds: float
    error: str
    """Empty if it succeeded."""
    children: list["Span"]


@dataclass(slots=True)
class Trace:
    id: str
    root: Span


@dataclass(frozen=True, slots=True)
class Change:
    action: Action
    target: str
    """A service, except for `drain` and `delete_policy`."""
    replicas: int = 0


class Backend(Protocol):
    """One namespace of a cluster, and its monitoring. Any method may raise ToolError."""

    @property
    def namespace(self) -> str: ...

    def service_names(self) -> Sequence[str]: ...

    def deployments(self, service: str | None = None) -> Sequence[Deployment]: ...

    def pods(self, service: str | None = None) -> Sequence[Pod]: ...

    def services(self) -> Sequence[Service]: ...

    def policies(self) -> Sequence[NetworkPolicy]: ...

    def events(self) -> Sequence[Event]: ...

    def logs(self, pod: Pod, lines: int) -> Sequence[LogLine]:
        """The last lines, oldest first."""

    def alerts(self) -> Sequence[Alert]: ...

    def query(self, query: str, minutes: int | None = None) -> Sequence[Series]:
        """Each series now, or over the last `minutes`."""

    def traces(self, service: str) -> Sequence[Trace]: ...

    def change(self, change: Change) -> None: ...

    def wait(self, seconds: int) -> None: ...


class Platform(Protocol):
    """What lies outside the namespace: the nodes, Argo CD and the cloud's monitoring."""

    def nodes(self) -> Sequence[Node]: ...

    def revisions(self, service: str) -> Sequence[Revision]:
        """Oldest first."""

    def node_metric(self, name: str) -> Sequence[Series]: ...
