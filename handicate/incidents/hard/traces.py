"""The spans of a request that a fault hit, with the fault's clue if that is a span."""

from itertools import pairwise

from handicate.incidents import traces
from handicate.incidents.console.backend import Span, Trace
from handicate.incidents.hard.causes import CLUES
from handicate.incidents.hard.world import HardWorld
from handicate.incidents.service_levels import delay_of

_OPERATIONS = ("Get", "List", "Update", "Check")


def with_spans(world: HardWorld, trace: traces.Trace) -> Trace:
    fault = trace.fault
    seconds = delay_of(fault) + world.noise.between(f"seconds|{trace.id}", 0.05, 0.2)
    error = "" if fault.kind.status == "slow" else fault.kind.status.replace("error", "internal")
    chain = [
        Span(service, world.noise.pick(f"operation|{service}", _OPERATIONS), seconds * 0.95**depth, error, [])
        for depth, service in enumerate(trace.path)
    ]
    for parent, child in pairwise(chain):
        parent.children = [*_healthy_calls(world, parent.service, child.service), child]

    clue = None if fault.inflicted else CLUES[fault.cause]
    if clue and clue.channel == "trace":
        # Cluster DNS is on no path, so its clue hangs from the first service.
        parent = next((span for span in chain if span.service == fault.target), chain[0])
        wording = world.noise.pick(f"clue|{fault.target}", clue.wordings)
        parent.children.append(Span(fault.target, clue.operation, seconds / 4, wording, []))
    number = world.noise.pick(f"trace id|{trace.path}|{fault.target}", range(1 << 44, 1 << 48))
    return Trace(f"{number:x}", chain[0])


def _healthy_calls(world: HardWorld, caller: str, on_path: str) -> list[Span]:
    callees = [callee for callee in world.graph.calls[caller] if callee != on_path and not world.active(callee)]
    return [Span(callee, "Get", world.noise.between(f"span|{callee}", 0.01, 0.03), "", []) for callee in callees[:2]]
