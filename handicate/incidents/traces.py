"""The failing and slow traces that the faults leave. Like logs, they reach back past a restart's relief."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from handicate.incidents.graph import DNS
from handicate.incidents.service_levels import delay_of
from handicate.incidents.world import Fault, World

MAX_HOPS = 6
"""How many services of a path are shown, counted from its end."""


@dataclass(frozen=True, slots=True)
class Trace:
    """The chain of calls of one request that a fault hit."""

    id: int
    path: tuple[str, ...]
    fault: Fault

    def __str__(self) -> str:
        return f"{self.id}: {' > '.join(self.path[-MAX_HOPS:])} {self.fault.kind.status}"


def search(world: World, service: str) -> list[Trace]:
    """The bad traces that start at a service. Those of the agent's own damage come last."""
    active = world.active()
    masks = [fault for fault in active if _can_mask(fault)]
    traces = []
    for fault in active:
        path = (service,) if fault.target == DNS else world.graph.paths[service].get(fault.target)
        if path is None or any(_hides(mask, path) for mask in masks if mask is not fault):
            continue
        for full_path in _full_paths(world, fault, path):
            trace_id = world.noise.pick(f"trace|{full_path}|{fault.target}", range(100, 1000))
            traces.append(Trace(trace_id, full_path, fault))
    return sorted(traces, key=lambda trace: (trace.fault.inflicted, trace.id))


def _can_mask(fault: Fault) -> bool:
    """Whether a fault hides the traces of those behind it."""
    # The agent's own damage masks nothing, so that doing harm never changes which evidence a later call finds.
    return not fault.inflicted and (fault.kind.masks or fault.kind.hits == "outbound")


def _breaks_outbound_calls(fault: Fault) -> bool:
    return fault.target == DNS or fault.kind.hits == "outbound"


def _hides(mask: Fault, path: tuple[str, ...]) -> bool:
    """Whether a fault stops a trace short of the end of a path."""
    if _breaks_outbound_calls(mask):
        return any(mask.breaks(caller, callee) for caller, callee in pairwise(path))
    return mask.target in path[:-1]


def _full_paths(world: World, fault: Fault, path: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The paths of a fault's traces, each continued to a dependency that it blames, if there are any."""
    blamed = _blamed(world, fault, path[-1])
    if blamed:
        return [(*path, callee) for callee in blamed]
    if fault.target == DNS:  # a service that makes no calls looks up no names
        return []
    return [path]


def _blamed(world: World, fault: Fault, service: str) -> Sequence[str]:
    """The innocent dependencies of a service at which a fault's traces end."""
    if fault.peers:
        return fault.peers[:3]
    count = 2 if _breaks_outbound_calls(fault) else fault.kind.blames
    if count == 0:
        return ()
    return world.noise.shuffled("blamed", world.graph.calls[service])[:count]


def spans(world: World, trace: Trace) -> list[str]:
    """A line for each call. A client that waits far longer than its server worked shows where the time went."""
    fault = trace.fault
    lines = []
    for caller, callee in pairwise(("client", *trace.path)):
        worked = world.noise.between(f"span|{trace.id}|{callee}", 0.01, 0.04)
        waited = worked + delay_of(fault)
        if caller != "client" and fault.breaks(caller, callee):
            outcome = f"{fault.kind.status}, no server span"
        elif caller == fault.target:
            outcome = f"waited {waited:.2f}s, server ok in {worked:.2f}s"
        else:
            status = "error" if fault.kind.errors else fault.kind.status
            outcome = f"waited {waited:.2f}s, server {status}"
        lines.append(f"{caller} > {callee}: {outcome}")
    return lines
