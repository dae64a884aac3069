"""Which service calls which."""

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

DNS = "coredns"
"""Cluster DNS, which every graph has and every call depends on."""


class Graph:
    def __init__(self, entry: str, calls: Mapping[str, Sequence[str]], optional: Mapping[str, Sequence[str]]) -> None:
        """A failed `optional` call does not fail its caller's request, though a slow one delays it."""
        self.entry = entry
        self.upward = tuple(TopologicalSorter(calls).static_order())
        """Every service comes after those that it calls."""
        self.calls = {name: tuple(calls.get(name, ())) for name in self.upward} | {DNS: ()}
        self.optional = {(name, callee) for name, callees in optional.items() for callee in callees}
        self.services = tuple(sorted(self.upward))
        self.callers = {name: tuple(s for s in self.services if name in self.calls[s]) for name in self.calls}
        self.depth: dict[str, int] = {}
        for name in reversed(self.upward):
            self.depth[name] = max((self.depth[caller] + 1 for caller in self.callers[name]), default=0)
        self.paths = {name: self._paths_from(name) for name in self.calls}
        self.groups = {
            "any": self.services,
            "backends": tuple(name for name in self.services if name != entry),
            "callers": tuple(name for name in self.services if self.calls[name]),
            "leaves": tuple(name for name in self.services if not self.calls[name]),
        }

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
