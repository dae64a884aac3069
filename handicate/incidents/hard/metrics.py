"""The series that the simulated Prometheus holds."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from handicate.incidents import signals
from handicate.incidents.hard.causes import CLUES
from handicate.incidents.hard.promql import Key, Vector
from handicate.incidents.hard.world import HardWorld
from handicate.incidents.tools import unknown

UPTIME = 86_400
"""How long before the page the counters began."""
_BOUNDS = ("0.1", "0.25", "0.5", "1", "2.5", "5", "10", "+Inf")
_MEMORY_LIMIT = 1 << 29
_RESOURCES = {clue.mark: cause for cause, clue in CLUES.items() if clue.channel == "metric"}
Values = Iterator[tuple[str, dict[str, str], float]]
"""Each series' service, its further labels, and its value."""


class Metrics:
    """Every metric at any time. A counter is the sum of a rate that changes only when a fault starts or ends."""

    def __init__(self, world: HardWorld) -> None:
        self._world = world
        self._gauges: dict[str, Callable[[float], Values]] = {
            "saturation": self._saturation,
            "container_memory_working_set_bytes": lambda time: self._scaled("memory", time, _MEMORY_LIMIT),
            "kube_deployment_spec_replicas": lambda time: self._scaled("replicas", time),
            "kube_pod_container_status_restarts_total": lambda time: self._scaled("restarts", time),
        }
        self._rates: dict[str, Callable[[float], Values]] = {
            "http_requests_total": self._requests,
            "http_request_duration_seconds_bucket": self._buckets,
            "container_cpu_usage_seconds_total": lambda time: self._scaled("cpu", time),
        }

    def at(self, name: str, time: float) -> Vector:
        if name in signals.METRICS:
            return self._vector(name, self._scaled(name, time))
        if name in self._gauges:
            return self._vector(name, self._gauges[name](time))
        if name not in self._rates:
            raise unknown("metric", name, [*self._gauges, *self._rates, *signals.METRICS])
        turns = {moment for fault in self._world.faults for moment in (fault.start, fault.end) if moment < time}
        totals: Vector = {}
        for start, end in pairwise([min(-UPTIME, time), *sorted(turns), time]):
            for key, rate in self._vector(name, self._rates[name](start)).items():
                totals[key] = totals.get(key, 0.0) + rate * (end - start)
        return totals

    def _vector(self, name: str, values: Values) -> Vector:
        vector: dict[Key, float] = {}
        for service, further, value in values:
            labels = {"__name__": name, "namespace": self._world.namespace, "service": service} | further
            vector[tuple(sorted(labels.items()))] = value
        return vector

    def _scaled(self, signal: str, time: float, factor: float = 1.0) -> Values:
        for service, value in signals.metric(self._world, signal, time).items():
            yield service, {}, value * factor

    def _requests(self, time: float) -> Values:
        errors = signals.metric(self._world, "error_rate", time)
        for service, rate in signals.metric(self._world, "request_rate", time).items():
            yield service, {"code": "200"}, rate * (1 - errors[service])
            yield service, {"code": "500"}, rate * errors[service]

    def _buckets(self, time: float) -> Values:
        """Durations are spread evenly from half the mean to one and a half times it."""
        latency = signals.metric(self._world, "latency_seconds", time)
        for service, rate in signals.metric(self._world, "request_rate", time).items():
            for bound in _BOUNDS:
                share = min(1.0, max(0.0, float(bound) / latency[service] - 0.5))
                yield service, {"le": bound}, rate * share

    def _saturation(self, time: float) -> Values:
        """How full each service's threads, host and storage are. A batch job fills threads too, and does no harm."""
        world = self._world
        present = {(fault.target, fault.cause) for fault in world.causes if fault.start <= time < fault.end}
        faulty = {fault.target for fault in world.causes}
        busy = {(decoy.target, "replicas") for decoy in world.decoys if decoy.name == "batch"}
        full = present | {pair for pair in busy if pair[0] not in faulty}
        for service in world.graph.calls:
            for resource, cause in _RESOURCES.items():
                low, high = (0.95, 1.0) if (service, cause) in full else (0.1, 0.8)
                yield service, {"resource": resource}, world.noise.between(f"{resource}|{service}", low, high)
