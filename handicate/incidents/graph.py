"""Which service calls which."""

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

DNS = "coredns"
"""Cluster DNS, which every graph has and every call depends on."""


class Graph:
    """The call graph of a system's services. It has no cycles.

    A failed `optional` call does not fail its caller's request, though a slow one delays it.
    """

    def __init__(self, entry: str, calls: Mapping[str, Sequence[str]], optional: Mapping[str, Sequence[str]]) -> None:
        self.entry = entry
        self.callees_first = tuple(TopologicalSorter(calls).static_order())
        """The services, each after those that it calls."""
        self.services = tuple(sorted(self.callees_first))
        """The services in alphabetical order, without cluster DNS."""
        self.calls = {name: tuple(calls.get(name, ())) for name in self.callees_first}
        self.calls[DNS] = ()
        self.optional = {(name, callee) for name, callees in optional.items() for callee in callees}
        self.callers = {name: self._callers_of(name) for name in self.calls}
        self.depth = self._depths()
        self.paths = {name: self._paths_from(name) for name in self.calls}
        self.groups = {
            "any": self.services,
            "backends": tuple(name for name in self.services if name != entry),
            "callers": tuple(name for name in self.services if self.calls[name]),
            "leaves": tuple(name for name in self.services if not self.calls[name]),
        }
        """The groups that a scenario file may name as a fault's `targets`."""

    def _callers_of(self, callee: str) -> tuple[str, ...]:
        return tuple(name for name in self.services if callee in self.calls[name])

    def _depths(self) -> dict[str, int]:
        """The length of the longest chain of calls that leads to each service."""
        depths: dict[str, int] = {}
        for name in reversed(self.callees_first):
            depths[name] = max((depths[caller] + 1 for caller in self.callers[name]), default=0)
        return depths

    def _paths_from(self, start: str) -> dict[str, tuple[str, ...]]:
        """The shortest chain of calls to each service that `start` depends on."""
        paths: dict[str, tuple[str, ...]] = {start: (start,)}
        queue = [start]
        for name in queue:
            for callee in self.calls[name]:
                if callee not in paths:
                    paths[callee] = (*paths[name], callee)
                    queue.append(callee)
        return paths
