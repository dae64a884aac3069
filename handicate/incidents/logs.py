"""The log lines that faults and decoys leave on a service."""

from handicate.incidents.graph import DNS
from handicate.incidents.service_levels import MAX_DELAY, MAX_ERRORS, levels
from handicate.incidents.signals import callers_lost
from handicate.incidents.world import Fault, World


def lines_of(world: World, service: str) -> list[str]:
    """A service's log: its own errors, its failing or slow calls, and then what its decoys write."""
    problems = [error_line(world, fault) for fault in world.active(service)] + call_warnings(world, service)
    notices = [f"INFO {decoy.kind.log}" for decoy in world.decoys if decoy.target == service]
    if problems:
        return problems + notices
    lost = callers_lost(world, service, world.active())
    summary = f"no errors, no requests from {', '.join(lost[:3])}" if lost else "no errors"
    return [summary, *notices]


def error_line(world: World, fault: Fault) -> str:
    template = world.noise.pick(f"log|{fault.target}", fault.kind.logs)
    return "ERROR " + template.format(peers=", ".join(fault.peers[:3]) or "every service")


def call_warnings(world: World, service: str) -> list[str]:
    """Warnings of up to two calls that fail or are slow because of a fault on another service."""
    callees = world.graph.calls[service]
    if not callees:
        return []
    if world.active(DNS):
        return [f"WARN calls to {DNS} fail"]
    faults = [fault for fault in world.active() if fault.target != service]
    level_of = levels(world.graph, faults)
    lines = []
    for callee in callees:
        level = level_of[callee]
        if level.errors > MAX_ERRORS or any(fault.breaks(service, callee) for fault in faults):
            lines.append(f"WARN calls to {callee} fail")
        elif level.delay > MAX_DELAY:
            lines.append(f"WARN calls to {callee} are slow")
    return lines[:2]
