"""Metrics, derived from the hidden state when they are asked for."""

import math
from typing import NamedTuple

from handicate.incidents.graph import DNS
from handicate.incidents.service_levels import MAX_DELAY, MAX_ERRORS, Level, levels
from handicate.incidents.world import Fault, World


class MetricRange(NamedTuple):
    """A metric's range on a healthy service, and the threshold past which it is abnormal."""

    low: float
    high: float
    threshold: float


METRICS = {
    "error_rate": MetricRange(0.0, 0.004, MAX_ERRORS),
    "latency_seconds": MetricRange(0.02, 0.15, MAX_DELAY),
    "wrong_results": MetricRange(0.0, 0.0, MAX_ERRORS),
    "request_rate": MetricRange(40.0, 120.0, 300.0),
    "cpu": MetricRange(0.15, 0.5, 0.8),
    "memory": MetricRange(0.3, 0.6, 0.8),
    "disk": MetricRange(0.2, 0.6, 0.9),
    "restarts": MetricRange(0.0, 0.0, 0.5),
    "replicas": MetricRange(0.0, 0.0, math.inf),
}
NODE_METRICS = {
    "packet_loss": MetricRange(0.0, 0.002, 0.02),
    "corrupt_packets": MetricRange(0.0, 0.0, 0.02),
    "duplicate_packets": MetricRange(0.0, 0.002, 0.02),
    "clock_offset_seconds": MetricRange(0.0, 0.02, 5.0),
}
_RANGES = METRICS | NODE_METRICS
_AT_FULL_SEVERITY = {
    ("loss", "packet_loss"): 1.0,
    ("corrupt", "corrupt_packets"): 1.0,
    ("clock", "clock_offset_seconds"): 1200.0,
}
"""The node metrics that grow with a fault's severity, by kind of fault and metric."""


def driven_value(fault: Fault, name: str) -> float | None:
    """The value to which a fault drives a metric of its target's resources, if it does."""
    peak = _AT_FULL_SEVERITY.get((fault.name, name))
    return peak * fault.severity if peak else fault.kind.metrics.get(name)


def is_abnormal(name: str, value: float) -> bool:
    if value == 0:
        return name in ("request_rate", "replicas")
    return value > _RANGES[name].threshold


def callers_lost(world: World, service: str, faults: list[Fault]) -> list[str]:
    """The callers whose requests do not reach a service."""
    lost = []
    for caller in world.graph.callers[service]:
        if any(fault.breaks(caller, service) for fault in faults):
            lost.append(caller)
    return lost


def metric(world: World, name: str, time: float) -> dict[str, float]:
    """A metric's value on each service at a time."""
    # A restart relieves service levels alone, so that the evidence on offer does not depend on when a call is made.
    present = [fault for fault in world.faults if fault.start <= time < fault.end]
    level_of = levels(world.graph, [fault for fault in present if fault.hurts_at(time)])
    driven = _driven_values(world, name, present)
    values = {}
    for service in (*world.graph.services, DNS):
        value = driven.get(service)
        if value is None:
            value = _undriven_value(world, name, service, time, level_of[service])
        callers = world.graph.callers[service]
        if name == "request_rate" and callers:
            value *= 1 - len(callers_lost(world, service, present)) / len(callers)
        values[service] = value
    return values


def _driven_values(world: World, name: str, faults: list[Fault]) -> dict[str, float]:
    """A metric's value on each service where a decoy or a fault sets it. A fault overrides a decoy."""
    values = {}
    for decoy in world.decoys:
        if name in decoy.kind.metrics:
            values[decoy.target] = decoy.kind.metrics[name]
    for fault in faults:
        value = driven_value(fault, name)
        if value is not None:
            values[fault.target] = value
    return values


def _undriven_value(world: World, name: str, service: str, time: float, level: Level) -> float:
    """A metric's value where nothing sets it directly: noise, and the effect of failing or slow requests."""
    if name == "wrong_results":
        return level.wrong
    if name == "replicas":
        return world.replicas(service, time)
    low, high, _ = _RANGES[name]
    baseline = world.noise.between(f"{name}|{service}", low, high)
    jitter = world.noise.between(f"{name}|{service}|{time // 15:.0f}", 0.95, 1.05)
    healthy = baseline * jitter
    if name == "error_rate":
        return max(healthy, level.errors)
    if name == "latency_seconds":
        return healthy + level.delay
    return healthy
