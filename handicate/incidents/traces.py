"""The failing and slow traces that the faults leave. Like logs, they reach back past a restart's relief."""

from dataclasses import dataclass

from handicate.incidents.graph import DNS
from handicate.incidents.signals import delay_of
from handicate.incidents.world import Fault, World

MAX_HOPS = 6


@dataclass(frozen=True, slots=True)
class Trace:
    id: int
    path: tuple[str, ...]
    fault: Fault

    def __str__(self) -> str:
        return f"{self.id}: {' > '.join(self.path[-MAX_HOPS:])} {self.fault.kind.status}"


def search(world: World, service: str) -> list[Trace]:
    paths, active = world.graph.paths[service], world.active()
    # The agent's own damage masks nothing, so that doing harm never changes which evidence a later call finds.
    masks = [one for one in active if not one.inflicted and (one.kind.masks or one.kind.hits == "outbound")]
    traces = []
    for fault in active:
        path = (service,) if fault.target == DNS else paths.get(fault.target)
        if path and not any(_hides(mask, path) for mask in masks if mask is not fault):
            for whole in [(*path, callee) for callee in _blamed(world, fault, path[-1])] or [path]:
                if fault.target != DNS or len(whole) > 1:
                    number = world.noise.pick(f"trace|{whole}|{fault.target}", range(100, 1000))
                    traces.append(Trace(number, whole, fault))
    return sorted(traces, key=lambda trace: (trace.fault.inflicted, trace.id))


def _hides(mask: Fault, path: tuple[str, ...]) -> bool:
    if mask.target == DNS or mask.kind.hits == "outbound":
        return any(map(mask.breaks, path, path[1:]))
    return mask.target in path[:-1]


def _blamed(world: World, fault: Fault, last: str) -> list[str]:
    """The innocent dependencies at which a fault's traces end."""
    count = 2 if fault.target == DNS or fault.kind.hits == "outbound" else fault.kind.blames
    return list(fault.peers[:3]) or (world.noise.shuffled("blamed", world.graph.calls[last])[:count] if count else [])


def spans(world: World, trace: Trace) -> list[str]:
    """A line for each call. A client that waits far longer than its server worked shows where the time went."""
    fault, lines = trace.fault, []
    for caller, callee in zip(("client", *trace.path), trace.path, strict=False):
        work = world.noise.between(f"span|{trace.id}|{callee}", 0.01, 0.04)
        waited = work + delay_of(fault)
        if caller != "client" and fault.breaks(caller, callee):
            lines.append(f"{caller} > {callee}: {fault.kind.status}, no server span")
        elif caller == fault.target:
            lines.append(f"{caller} > {callee}: waited {waited:.2f}s, server ok in {work:.2f}s")
        else:
            status = "error" if fault.kind.errors else fault.kind.status
            lines.append(f"{caller} > {callee}: waited {waited:.2f}s, server {status}")
    return lines
