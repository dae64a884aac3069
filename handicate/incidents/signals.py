"""Metrics and alerts, derived from the hidden state when they are asked for."""

from dataclasses import dataclass

from handicate.incidents.graph import DNS
from handicate.incidents.kinds import DECOYS
from handicate.incidents.world import Fault, World

MAX_ERRORS = 0.02
MAX_DELAY = 0.5
WINDOW_SECONDS = 120
"""How long service levels must hold. It outlasts the relief that a restart gives."""
CALL_SHARE = 0.6
"""The share of a service's requests that need any one of its dependencies."""
SERVICE_LEVEL_ALERTS = ("HighErrorRate", "HighLatency", "WrongResults", "DependencyErrors")
# Each metric's range on a healthy service, and the value past which it is abnormal.
METRICS = {
    "error_rate": (0.0, 0.004, MAX_ERRORS),
    "latency_seconds": (0.02, 0.15, MAX_DELAY),
    "wrong_results": (0.0, 0.0, MAX_ERRORS),
    "request_rate": (40.0, 120.0, 300.0),
    "cpu": (0.15, 0.5, 0.8),
    "memory": (0.3, 0.6, 0.8),
    "disk": (0.2, 0.6, 0.9),
    "restarts": (0.0, 0.0, 0.5),
    "replicas": (0.0, 0.0, float("inf")),
}
NODE_METRICS = {
    "packet_loss": (0.0, 0.002, 0.02),
    "corrupt_packets": (0.0, 0.0, 0.02),
    "duplicate_packets": (0.0, 0.002, 0.02),
    "clock_offset_seconds": (0.0, 0.02, 5.0),
}
_RANGES = METRICS | NODE_METRICS
_BY_SEVERITY = {
    ("loss", "packet_loss"): 1.0,
    ("corrupt", "corrupt_packets"): 1.0,
    ("clock", "clock_offset_seconds"): 1200.0,
}


@dataclass(slots=True)
class Level:
    """How a service's requests fare, with all that it depends on."""

    errors: float = 0.0
    delay: float = 0.0
    wrong: float = 0.0
    optional_errors: float = 0.0


@dataclass(frozen=True, slots=True)
class Alert:
    severity: str
    service: str
    name: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.severity} {self.service} {self.name} {self.value}".rstrip()


def delay_of(fault: Fault) -> float:
    return 0.8 + 2.4 * fault.severity if fault.kind.slow else 0.0


def levels(world: World, biting: list[Fault]) -> dict[str, Level]:
    graph = world.graph
    cuts = [fault for fault in biting if fault.kind.hits != "requests"]
    result = {name: Level() for name in graph.calls}
    for fault in biting:
        level = result[fault.target]
        if fault.kind.hits == "requests":
            level.errors = max(level.errors, fault.kind.errors * fault.severity)
            level.delay += delay_of(fault)
            level.wrong = max(level.wrong, fault.severity / 2 if fault.kind.wrong else 0.0)
        elif fault.kind.hits == "inbound" and fault.target == graph.entry:
            level.errors = 1.0  # as the load balancer sees it
    for name in graph.upward if biting else ():
        level, slowest = result[name], 0.0
        for callee in graph.calls[name]:
            lost = bool(cuts) and any(fault.breaks(name, callee) for fault in cuts)
            below = Level(errors=1.0) if lost else result[callee]
            slowest, level.wrong = max(slowest, below.delay), max(level.wrong, below.wrong * CALL_SHARE)
            if (name, callee) in graph.optional:
                level.optional_errors = max(level.optional_errors, below.errors)
            else:
                level.errors = 1 - (1 - level.errors) * (1 - CALL_SHARE * below.errors)
        level.delay += slowest
    return result


def breaches(world: World, time: float) -> list[Alert]:
    """Broken service levels, nearest to the user first. The service at the end of a chain has none of its own."""
    graph, now = world.graph, levels(world, [fault for fault in world.faults if fault.bites(time)])
    watched = sorted(graph.groups["callers"] or graph.services, key=graph.depth.__getitem__)
    if world.tier == "warmup":
        watched = sorted(graph.services, key=lambda name: -graph.depth[name])
    alerts = []
    for name in watched:
        level = now[name]
        if level.errors > MAX_ERRORS:
            alerts.append(Alert("critical", name, "HighErrorRate", f"{level.errors:.0%}"))
        if level.delay > MAX_DELAY:
            alerts.append(Alert("critical", name, "HighLatency", f"{level.delay:.1f}s"))
        if level.wrong > MAX_ERRORS:
            alerts.append(Alert("critical", name, "WrongResults", f"{level.wrong:.0%}"))
        if level.optional_errors > MAX_ERRORS:
            alerts.append(Alert("warning", name, "DependencyErrors", f"{level.optional_errors:.0%}"))
    return sorted(alerts, key=lambda alert: alert.severity)


def holds(world: World) -> bool:
    """Whether service levels are met now and would be after the window, whatever is silenced."""
    return not breaches(world, world.now) and not breaches(world, world.now + WINDOW_SECONDS)


def decoy_alerts(world: World) -> list[Alert]:
    return [Alert(DECOYS[one.name].severity, one.target, DECOYS[one.name].alert) for one in world.decoys]


def all_alerts(world: World) -> list[Alert]:
    disks = [Alert("warning", fault.target, "DiskFull") for fault in world.active() if "disk" in fault.kind.metrics]
    return sorted([*breaches(world, world.now), *decoy_alerts(world), *disks], key=lambda alert: alert.severity)


def shown_by(fault: Fault, name: str) -> float | None:
    """The value to which a fault drives a metric of its target's resources, if it does."""
    factor = _BY_SEVERITY.get((fault.name, name))
    return factor * fault.severity if factor else fault.kind.metrics.get(name)


def is_abnormal(name: str, value: float) -> bool:
    return value > _RANGES[name][2] or (value == 0 and name in ("request_rate", "replicas"))


def callers_lost(world: World, service: str, faults: list[Fault]) -> list[str]:
    return [caller for caller in world.graph.callers[service] if any(one.breaks(caller, service) for one in faults)]


def metric(world: World, name: str, time: float) -> dict[str, float]:
    """One value for each service."""
    low, high, _ = _RANGES[name]
    # A restart relieves service levels alone, so that the evidence on offer does not depend on when a call is made.
    present = [fault for fault in world.faults if fault.start <= time < fault.end]
    now = levels(world, [fault for fault in present if fault.bites(time)])
    values = {}
    for service in (*world.graph.services, DNS):
        value = world.noise.between(f"{name}|{service}", low, high)
        value *= world.noise.between(f"{name}|{service}|{time // 15:.0f}", 0.95, 1.05)
        if name == "error_rate":
            value = max(value, now[service].errors)
        elif name == "latency_seconds":
            value += now[service].delay
        elif name == "wrong_results":
            value = now[service].wrong
        elif name == "replicas":
            value = world.replicas(service, time)
        for decoy in world.decoys:
            if decoy.target == service:
                value = DECOYS[decoy.name].metrics.get(name, value)
        for fault in present:
            if fault.target == service and (driven := shown_by(fault, name)) is not None:
                value = driven
        if name == "request_rate" and (callers := world.graph.callers[service]):
            value *= 1 - len(callers_lost(world, service, present)) / len(callers)
        values[service] = value
    return values
