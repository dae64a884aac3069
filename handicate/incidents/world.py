"""The hidden state of one incident, on a virtual clock, and what actions do to it."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from handicate.incidents.graph import DNS, Graph
from handicate.incidents.kinds import CAUSES, KINDS, ROUTINE, Kind
from handicate.incidents.noise import Noise

RELIEF_SECONDS = 90
FACETS = ("place", "symptom", "cause")
"""The evidence that there is to find about each fault."""
_POLICIES = ("deny", "restrict", "limit", "guard")


@dataclass(slots=True, eq=False)
class Fault:
    name: str
    target: str
    cause: str
    peers: tuple[str, ...] = ()
    """The calls that an outbound fault breaks. Empty means all."""
    severity: float = 1.0
    start: float = 0.0
    end: float = math.inf
    relief: tuple[float, float] = (0.0, 0.0)
    inflicted: bool = False
    """The agent's own doing. It yields no evidence, and removing it earns nothing."""
    found: set[str] = field(default_factory=set)

    @property
    def kind(self) -> Kind:
        return KINDS[self.name]

    def bites(self, time: float) -> bool:
        return self.start <= time < self.end and not self.relief[0] <= time < self.relief[1]

    def breaks(self, caller: str, callee: str) -> bool:
        """Whether calls between the two are lost on the way."""
        if self.target == DNS:
            return True
        if self.kind.hits == "outbound":
            return self.target == caller and (not self.peers or callee in self.peers)
        return self.kind.hits == "inbound" and self.target == callee


@dataclass(frozen=True, slots=True)
class Decoy:
    name: str
    target: str


@dataclass(frozen=True, slots=True)
class Event:
    time: float
    service: str
    cause: str
    text: str
    fault: Fault | None = None


class World:
    def __init__(self, graph: Graph, tier: str, noise: Noise, faults: list[Fault], decoys: list[Decoy]) -> None:
        self.graph, self.tier, self.noise, self.decoys = graph, tier, noise, decoys
        self.causes = faults
        """The faults that the incident began with."""
        self.faults = list(faults)
        self.now = 0.0
        self.silenced: set[str] = set()
        self.deleted_policies: set[str] = set()
        self.rollbacks: dict[str, int] = {}
        self.harm = 0
        """How many changes were made to something that was not a cause."""
        self.decoy_checked = False
        self._sizes: list[tuple[float, str, int]] = []
        self._needed: dict[str, int] = {}
        self._drained = 0
        for fault in faults:
            fault.start = -noise.between(f"start|{fault.target}", 180, 540)
            if fault.cause == "replicas":
                self._needed[fault.target] = noise.pick(f"needed|{fault.target}", (3, 4, 5, 6))
                size = 0 if fault.name == "down" else self.replicas(fault.target) - 1
                self._sizes.append((fault.start, fault.target, size))

    def active(self, service: str | None = None) -> list[Fault]:
        return [one for one in self.faults if one.end == math.inf and service in (None, one.target)]

    def reveal(self, fault: Fault | None, facet: str) -> None:
        """Note that the agent has been shown a piece of evidence. After the fix it is too late to count."""
        if fault and fault.end == math.inf:
            fault.found.add(facet)

    def replicas(self, service: str, time: float = math.inf) -> int:
        sizes = [size for since, name, size in self._sizes if name == service and since <= time]
        return sizes[-1] if sizes else self.noise.pick(f"replicas|{service}", (2, 3))

    def revision(self, service: str) -> int:
        """The newest, whether or not it has been rolled back."""
        return self.noise.pick(f"revision|{service}", range(4, 10))

    @cached_property
    def nodes(self) -> dict[str, str]:
        """Each service has a node to itself."""
        return dict(self._first_nodes)

    @cached_property
    def _first_nodes(self) -> dict[str, str]:
        return {name: f"node-{n}" for n, name in enumerate(self.noise.shuffled("nodes", list(self.graph.calls)), 1)}

    @cached_property
    def _policy_names(self) -> dict[str, str]:
        order = self.noise.shuffled("policies", list(self.graph.calls))
        return {name: f"{_POLICIES[n % 4]}-{n // 4 + 1}" for n, name in enumerate(order)}

    def policies(self) -> dict[str, str]:
        """The service of each network policy in force."""
        return {
            name: service
            for service, name in sorted(self._policy_names.items())
            if name not in self.deleted_policies and any(event.cause == "policy" for event in self.events(service))
        }

    def events(self, service: str) -> list[Event]:
        """What happened to a service before the page, newest first."""
        own = [fault for fault in self.causes if fault.target == service]
        events = [self._event(fault.start - 20, service, fault.cause, fault) for fault in own]
        if self.tier != "warmup" and self.noise.between(f"routine|{service}") < 0.4:
            cause = self.noise.pick(f"routine cause|{service}", ROUTINE)
            # A harmless change that could explain the symptom would leave nothing to do but guess.
            if not any(cause in fault.kind.causes for fault in own):
                events.append(self._event(-self.noise.between(f"routine at|{service}", 120, 590), service, cause))
        return sorted(events, key=lambda event: -event.time)

    def _event(self, time: float, service: str, cause: str, fault: Fault | None = None) -> Event:
        text = self.noise.pick(f"event|{service}|{cause}", CAUSES[cause].events).format(
            revision=self.revision(service),
            replicas=self._needed.get(service),
            node=self._first_nodes[service] if cause == "node" else "",
            policy=self._policy_names[service] if cause == "policy" else "",
        )
        return Event(time, service, cause, text, fault)

    def remedy(self, service: str, cause: str) -> None:
        """Apply the cure for a cause. Where that is not the cause, it is a needless change."""
        cured = [fault for fault in self.active(service) if fault.cause == cause]
        for fault in cured:
            fault.end = self.now
        self.harm += not cured

    def restart(self, service: str) -> None:
        self.remedy(service, "wedged")
        for fault in self.active(service):
            if fault.kind.relieved:
                fault.relief = (self.now, self.now + RELIEF_SECONDS)

    def drain(self, service: str) -> None:
        self.remedy(service, "node")
        self._drained += 1
        self.nodes[service] = f"node-{len(self.nodes) + self._drained}"

    def scale(self, service: str, replicas: int) -> None:
        before = self.replicas(service)
        was_down = any(fault.name == "down" and fault.target == service for fault in self.causes)
        needed = 1 if was_down else self._needed.get(service, 1)
        self._sizes.append((self.now, service, replicas))
        short = [fault for fault in self.active(service) if fault.cause == "replicas"]
        if replicas == before:
            return
        if replicas >= needed:
            self.remedy(service, "replicas")
            return
        # Too few are still running. More than before is a step in the right direction, and no harm.
        self.harm += replicas < before
        for fault in short:
            if fault.inflicted:
                fault.end = self.now
        if not replicas or all(fault.inflicted for fault in short):
            name = "cpu" if replicas else "down"
            self.faults.append(Fault(name, service, "replicas", start=self.now, inflicted=True))
