"""How errors, delay and wrong results spread from a faulty service to its callers."""

from dataclasses import dataclass

from handicate.incidents.graph import Graph
from handicate.incidents.world import Fault

MAX_ERRORS = 0.02
"""The share of a service's requests that may fail, or be wrong."""
MAX_DELAY = 0.5
"""The seconds that may be added to a service's requests."""
CALL_SHARE = 0.6
"""The share of a service's requests that need any one of its dependencies."""


@dataclass(slots=True)
class Level:
    """How a service's requests fare, with all that it depends on. `delay` is in seconds, and the rest are shares."""

    errors: float = 0.0
    delay: float = 0.0
    wrong: float = 0.0
    optional_errors: float = 0.0
    """The worst error rate among its optional calls."""


def delay_of(fault: Fault) -> float:
    """The seconds that a fault adds to a request."""
    return 0.8 + 2.4 * fault.severity if fault.kind.slow else 0.0


def levels(graph: Graph, faults: list[Fault]) -> dict[str, Level]:
    """Each service's level under these faults."""
    level_of = {service: Level() for service in graph.calls}
    if not faults:
        return level_of
    for fault in faults:
        if fault.kind.hits == "requests":
            _add_fault(level_of[fault.target], fault)
        elif fault.kind.hits == "inbound" and fault.target == graph.entry:
            level_of[fault.target].errors = 1.0  # as the load balancer sees it
    _spread_to_callers(graph, faults, level_of)
    return level_of


def _add_fault(level: Level, fault: Fault) -> None:
    """Add a fault's direct effect to its target's level."""
    level.errors = max(level.errors, fault.kind.errors * fault.severity)
    level.delay += delay_of(fault)
    if fault.kind.wrong:
        level.wrong = max(level.wrong, fault.severity / 2)


def _spread_to_callers(graph: Graph, faults: list[Fault], level_of: dict[str, Level]) -> None:
    """Add to each service's level the effect of the calls that it makes."""
    network_faults = [fault for fault in faults if fault.kind.hits != "requests"]
    for caller in graph.callees_first:
        level = level_of[caller]
        slowest = 0.0
        for callee in graph.calls[caller]:
            response = level_of[callee]
            if network_faults and any(fault.breaks(caller, callee) for fault in network_faults):
                response = Level(errors=1.0)
            slowest = max(slowest, response.delay)
            level.wrong = max(level.wrong, response.wrong * CALL_SHARE)
            if (caller, callee) in graph.optional:
                level.optional_errors = max(level.optional_errors, response.errors)
            else:
                level.errors = 1 - (1 - level.errors) * (1 - CALL_SHARE * response.errors)
        level.delay += slowest
