"""The alerts that fire, derived from the hidden state when they are asked for."""

from dataclasses import dataclass

from handicate.incidents.service_levels import MAX_DELAY, MAX_ERRORS, levels
from handicate.incidents.world import World

WINDOW_SECONDS = 120
"""How long service levels must hold. It outlasts the relief that a restart gives."""


@dataclass(frozen=True, slots=True)
class Alert:
    """A firing alert. Only one on a service level has a value."""

    severity: str
    service: str
    name: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.severity} {self.service} {self.name} {self.value}".rstrip()


def breaches(world: World, time: float) -> list[Alert]:
    """An alert for each service level that is broken at a time, critical ones first."""
    hurting = [fault for fault in world.faults if fault.hurts_at(time)]
    level_of = levels(world.graph, hurting)
    alerts = []
    for service in _watched_services(world):
        level = level_of[service]
        if level.errors > MAX_ERRORS:
            alerts.append(Alert("critical", service, "HighErrorRate", f"{level.errors:.0%}"))
        if level.delay > MAX_DELAY:
            alerts.append(Alert("critical", service, "HighLatency", f"{level.delay:.1f}s"))
        if level.wrong > MAX_ERRORS:
            alerts.append(Alert("critical", service, "WrongResults", f"{level.wrong:.0%}"))
        if level.optional_errors > MAX_ERRORS:
            alerts.append(Alert("warning", service, "DependencyErrors", f"{level.optional_errors:.0%}"))
    return _critical_first(alerts)


def _watched_services(world: World) -> list[str]:
    """The services that have service levels: those that call others, nearest to the user first.

    A warmup watches every service, deepest first, so that its page names the faulty one.
    """
    graph = world.graph
    if world.tier == "warmup":
        return sorted(graph.services, key=lambda service: -graph.depth[service])
    return sorted(graph.groups["callers"] or graph.services, key=lambda service: graph.depth[service])


def service_levels_hold(world: World) -> bool:
    """Whether service levels are met now and would be after the window, whatever is silenced."""
    return not breaches(world, world.now) and not breaches(world, world.now + WINDOW_SECONDS)


def paged(world: World) -> list[Alert]:
    """The alerts on the page: the first decoy's, and the first breaches."""
    count = 1 if world.tier == "warmup" else 2
    return _critical_first(decoy_alerts(world)[:1] + breaches(world, 0)[:count])


def firing(world: World) -> list[Alert]:
    """Every alert that fires now, silenced or not."""
    full_disks = [fault.target for fault in world.active() if "disk" in fault.kind.metrics]
    disk_alerts = [Alert("warning", service, "DiskFull") for service in full_disks]
    return _critical_first(breaches(world, world.now) + decoy_alerts(world) + disk_alerts)


def decoy_alerts(world: World) -> list[Alert]:
    return [Alert(decoy.kind.severity, decoy.target, decoy.kind.alert) for decoy in world.decoys]


def _critical_first(alerts: list[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: alert.severity != "critical")
