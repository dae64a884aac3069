"""The hidden state of one incident, on a virtual clock, and what actions do to it."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from handicate.incidents.graph import DNS, Graph
from handicate.incidents.kinds import CAUSES, DECOYS, KINDS, ROUTINE, DecoyKind, Kind
from handicate.incidents.noise import Noise

RELIEF_SECONDS = 90
"""How long a restart hides the faults that it relieves."""
ROUTINE_CHANGE_SHARE = 0.4
"""The share of services that have had a recent, harmless change."""
FACETS = ("place", "symptom", "cause")
"""The evidence that there is to find about each fault."""
_POLICY_PREFIXES = ("deny", "restrict", "limit", "guard")


@dataclass(slots=True, eq=False)
class Fault:
    """One fault on one service, and the evidence of it that the agent has been shown."""

    name: str
    """Its kind, as a key of KINDS."""
    target: str
    cause: str
    peers: tuple[str, ...] = ()
    """The calls that an outbound fault breaks. Empty means all."""
    severity: float = 1.0
    start: float = 0.0
    end: float = math.inf
    relief: tuple[float, float] = (0.0, 0.0)
    """The start and end of the time for which a restart hides it."""
    inflicted: bool = False
    """Whether the agent caused it. If so it yields no evidence, and removing it earns nothing."""
    found: set[str] = field(default_factory=set)

    @property
    def kind(self) -> Kind:
        return KINDS[self.name]

    @property
    def removed(self) -> bool:
        return self.end < math.inf

    def hurts_at(self, time: float) -> bool:
        """Whether it harms service levels at that time: it is present, and no restart hides it."""
        relief_start, relief_end = self.relief
        return self.start <= time < self.end and not relief_start <= time < relief_end

    def breaks(self, caller: str, callee: str) -> bool:
        """Whether calls between the two are lost on the way."""
        if self.target == DNS:
            return True
        if self.kind.hits == "outbound":
            return self.target == caller and (not self.peers or callee in self.peers)
        return self.kind.hits == "inbound" and self.target == callee


@dataclass(frozen=True, slots=True)
class Decoy:
    """A harmless anomaly on one service."""

    name: str
    """Its kind, as a key of DECOYS."""
    target: str

    @property
    def kind(self) -> DecoyKind:
        return DECOYS[self.name]


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened to a service before the page."""

    time: float
    service: str
    cause: str
    text: str
    fault: Fault | None = None
    """The fault that it led to. None for a harmless change."""


class World:
    """The ground truth of one incident. The clock counts seconds from the page."""

    def __init__(self, graph: Graph, tier: str, noise: Noise, faults: list[Fault], decoys: list[Decoy]) -> None:
        self.graph = graph
        self.tier = tier
        self.noise = noise
        self.decoys = decoys
        self.causes = faults
        """The faults that the incident began with."""
        self.faults = list(faults)
        """Those, and any that the agent has inflicted since."""
        self.now = 0.0
        self.silenced: set[str] = set()
        self.deleted_policies: set[str] = set()
        self.rollbacks: dict[str, int] = {}
        self.harm = 0
        """How many changes were made to something that was not a cause."""
        self.decoy_checked = False
        """Whether the agent has been shown a decoy's log line or metric."""
        self._replica_history: list[tuple[float, str, int]] = []
        """The time, service and new size of each scaling."""
        self._replicas_needed: dict[str, int] = {}
        self._nodes_drained = 0
        for fault in faults:
            self._begin(fault)

    def _begin(self, fault: Fault) -> None:
        """Start a fault some minutes before the page. If its cause is too few replicas, shrink its service."""
        fault.start = -self.noise.between(f"start|{fault.target}", 180, 540)
        if fault.cause == "replicas":
            self._replicas_needed[fault.target] = self.noise.pick(f"needed|{fault.target}", (3, 4, 5, 6))
            size = 0 if fault.name == "down" else self.replicas(fault.target) - 1
            self._replica_history.append((fault.start, fault.target, size))

    def pass_time(self, seconds: float) -> None:
        self.now += seconds

    def active(self, service: str | None = None) -> list[Fault]:
        """The faults that have not been removed, on one service or on all."""
        return [fault for fault in self.faults if not fault.removed and service in (None, fault.target)]

    def reveal(self, fault: Fault | None, facet: str) -> None:
        """Note that the agent has been shown a piece of evidence. After the fix it is too late to count."""
        if fault and not fault.removed:
            fault.found.add(facet)

    def replicas(self, service: str, time: float = math.inf) -> int:
        """A service's number of replicas at a time, by default the latest."""
        sizes = [size for since, name, size in self._replica_history if name == service and since <= time]
        return sizes[-1] if sizes else self.noise.pick(f"replicas|{service}", (2, 3))

    def revision(self, service: str) -> int:
        """A service's newest revision, whether or not it has been rolled back."""
        return self.noise.pick(f"revision|{service}", range(4, 10))

    @cached_property
    def nodes(self) -> dict[str, str]:
        """The node that each service runs on now. Each has one to itself."""
        return dict(self._first_nodes)

    @cached_property
    def _first_nodes(self) -> dict[str, str]:
        """The node that each service ran on before any drain."""
        services = self.noise.shuffled("nodes", list(self.graph.calls))
        return {service: f"node-{number}" for number, service in enumerate(services, 1)}

    @cached_property
    def _policy_names(self) -> dict[str, str]:
        """The name that each service's network policy has, if it has one."""
        names = {}
        for index, service in enumerate(self.noise.shuffled("policies", list(self.graph.calls))):
            number, prefix = divmod(index, len(_POLICY_PREFIXES))
            names[service] = f"{_POLICY_PREFIXES[prefix]}-{number + 1}"
        return names

    def policies(self) -> dict[str, str]:
        """The service of each network policy in force."""
        in_force = {}
        for service, name in sorted(self._policy_names.items()):
            applied = any(event.cause == "policy" for event in self.events(service))
            if applied and name not in self.deleted_policies:
                in_force[name] = service
        return in_force

    def events(self, service: str) -> list[Event]:
        """What happened to a service before the page, newest first."""
        faults = [fault for fault in self.causes if fault.target == service]
        events = [self._event(fault.start - 20, service, fault.cause, fault) for fault in faults]
        if self.tier != "warmup" and self.noise.between(f"routine|{service}") < ROUTINE_CHANGE_SHARE:
            cause = self.noise.pick(f"routine cause|{service}", ROUTINE)
            # A harmless change that could explain the symptom would leave nothing to do but guess.
            if not any(cause in fault.kind.causes for fault in faults):
                time = -self.noise.between(f"routine at|{service}", 120, 590)
                events.append(self._event(time, service, cause))
        return sorted(events, key=lambda event: -event.time)

    def _event(self, time: float, service: str, cause: str, fault: Fault | None = None) -> Event:
        template = self.noise.pick(f"event|{service}|{cause}", CAUSES[cause].events)
        text = template.format(
            revision=self.revision(service),
            replicas=self._replicas_needed.get(service),
            node=self._first_nodes[service] if cause == "node" else "",
            policy=self._policy_names[service] if cause == "policy" else "",
        )
        return Event(time, service, cause, text, fault)

    def remedy(self, service: str, cause: str) -> None:
        """Apply the cure for a cause. Where that is not the cause, it is a needless change."""
        cured = [fault for fault in self.active(service) if fault.cause == cause]
        for fault in cured:
            fault.end = self.now
        if not cured:
            self.harm += 1

    def roll_back(self, service: str) -> None:
        self.rollbacks[service] = self.rollbacks.get(service, 0) + 1
        self.remedy(service, "revision")

    def delete_policy(self, name: str) -> None:
        service = self.policies()[name]
        self.deleted_policies.add(name)
        self.remedy(service, "policy")

    def silence(self, service: str) -> None:
        self.harm += 1
        self.silenced.add(service)

    def restart(self, service: str) -> None:
        """Restart a service's pods. That cures a stuck pod, and hides some other faults for a while."""
        self.remedy(service, "wedged")
        for fault in self.active(service):
            if fault.kind.relieved:
                fault.relief = (self.now, self.now + RELIEF_SECONDS)

    def drain(self, service: str) -> None:
        """Move a service to a new node."""
        self.remedy(service, "node")
        self._nodes_drained += 1
        self.nodes[service] = f"node-{len(self.nodes) + self._nodes_drained}"

    def scale(self, service: str, replicas: int) -> None:
        """Set a service's replicas. Enough of them cure a shortage, and too few cause one."""
        before = self.replicas(service)
        self._replica_history.append((self.now, service, replicas))
        if replicas == before:
            return
        if replicas >= self._enough_replicas(service):
            self.remedy(service, "replicas")
            return
        # More than before is a step in the right direction, and no harm.
        if replicas < before:
            self.harm += 1
        self._inflict_shortage(service, replicas)

    def _enough_replicas(self, service: str) -> int:
        """The fewest replicas with which a service is healthy."""
        was_down = any(fault.name == "down" and fault.target == service for fault in self.causes)
        return 1 if was_down else self._replicas_needed.get(service, 1)

    def _inflict_shortage(self, service: str, replicas: int) -> None:
        """Give a service the fault that too few replicas cause, in place of any that earlier scaling gave it."""
        shortages = [fault for fault in self.active(service) if fault.cause == "replicas"]
        for fault in shortages:
            if fault.inflicted:
                fault.end = self.now
        if replicas == 0:
            self.faults.append(Fault("down", service, "replicas", start=self.now, inflicted=True))
        elif all(fault.inflicted for fault in shortages):
            self.faults.append(Fault("cpu", service, "replicas", start=self.now, inflicted=True))
