"""The hidden state of a hard incident. Its change log does not say what is guilty, and a wrong change lasts."""

import math
from functools import cached_property
from itertools import product

from handicate.incidents.graph import DNS
from handicate.incidents.kinds import ROUTINE
from handicate.incidents.world import Event, Fault, World

INNOCENT_SHARE = 0.3
"""The chance of each kind of harmless change on each service."""
MOST_REPLICAS_NEEDED = 6
LONGEST_TRANSIENT = 280
"""Seconds after the page."""
_NAMESPACES = ("shop", "store", "prod", "retail")


class HardWorld(World):
    """A `World` in which any change that removes no cause breaks its service for the rest of the incident."""

    @property
    def _onset(self) -> float:
        return -self.noise.between("start", 180, 540)

    def _begin(self, fault: Fault) -> None:
        fault.start = self._onset
        if fault.cause != "replicas":
            return
        self._replicas_needed[fault.target] = self.noise.pick(f"needed|{fault.target}", (4, 5, MOST_REPLICAS_NEEDED))
        if fault.name == "down":
            self._replica_history.append((fault.start, fault.target, 0))

    @cached_property
    def namespace(self) -> str:
        return self.noise.pick("namespace", _NAMESPACES)

    def pass_time(self, seconds: float) -> None:
        super().pass_time(seconds)
        for fault in self.active():
            if fault.cause == "transient":
                end = self.noise.between(f"passes|{fault.target}", 120, LONGEST_TRANSIENT)
                fault.end = end if end <= self.now else math.inf

    @cached_property
    def changed(self) -> set[tuple[str, str]]:
        """Each recent change's service, and the cause that it may be. More are innocent than guilty."""
        guilty = [(fault.target, fault.cause) for fault in self.causes if self._has_change_behind_it(fault)]
        causes = {(fault.target, fault.cause) for fault in self.causes}
        others = [pair for pair in product(self.graph.calls, ROUTINE) if pair not in causes]
        others.sort(key=lambda pair: self.noise.between(f"innocent|{pair[0]}|{pair[1]}"))
        return {*guilty, *others[: max(round(INNOCENT_SHARE * len(others)), len(guilty) + 2)]}

    def changed_at(self, service: str, cause: str) -> float:
        """The time of a change. Guilty ones are no nearer to the start of the trouble than innocent ones."""
        return self._onset - self.noise.between(f"changed at|{service}|{cause}", 20, 1800)

    @cached_property
    def changes(self) -> list[Event]:
        return [self._event(self.changed_at(*pair), *pair) for pair in sorted(self.changed)]

    def _has_change_behind_it(self, fault: Fault) -> bool:
        if fault.cause == "node":  # or else it has simply worn out
            return self.noise.between(f"node updated|{fault.target}") < INNOCENT_SHARE
        return fault.cause in ROUTINE

    def events(self, service: str) -> list[Event]:
        return sorted((event for event in self.changes if event.service == service), key=lambda event: -event.time)

    def remedy(self, service: str, cause: str) -> None:
        harm_before = self.harm
        super().remedy(service, cause)
        if self.harm > harm_before:
            kind = "isolation" if service == DNS else "crash"
            self.faults.append(Fault(kind, service, "damage", start=self.now, inflicted=True))

    def restart(self, service: str) -> None:
        self.remedy(service, "wedged")

    def scale(self, service: str, replicas: int) -> None:
        """More replicas do no harm to a service that was short of them. Any other scaling is a wrong change."""
        before = self.replicas(service)
        self._replica_history.append((self.now, service, replicas))
        if replicas < before or (replicas > before and service not in self._replicas_needed):
            self.remedy(service, "no cause")
            return
        for fault in self.active(service):
            if fault.cause == "replicas" and replicas >= self._enough_replicas(service):
                fault.end = self.now

    def hand_over(self, named: list[Fault]) -> None:
        """Escalate. A provider mends its fault if the report has named it."""
        for fault in named:
            if fault.cause == "vendor":
                fault.end = self.now
