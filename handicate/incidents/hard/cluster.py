"""The hard simulator as a backend for the console."""

from collections import defaultdict
from collections.abc import Sequence

from handicate.incidents import alerts, signals, traces
from handicate.incidents.console.backend import (
    Alert,
    Change,
    Deployment,
    Event,
    LogLine,
    NetworkPolicy,
    Node,
    Pod,
    Revision,
    Series,
    Service,
    Trace,
)
from handicate.incidents.hard import logs, promql
from handicate.incidents.hard.metrics import Metrics
from handicate.incidents.hard.traces import with_spans
from handicate.incidents.hard.world import HardWorld
from handicate.incidents.tools import ToolError, unknown
from handicate.incidents.world import Fault

DAY = 86_400
RANGE_POINTS = 5
_STATUSES = {"crash": "CrashLoopBackOff", "oom": "OOMKilled"}
_REASONS = {"revision": "RolledOut", "policy": "PolicyApplied", "dns": "Patched", "node": "NodeUpdated"}
_CURES = {"reset_dns": "dns", "expand_volume": "volume"}


class HardCluster:
    """A `Backend` and a `Platform` that answer from a world's hidden state."""

    def __init__(self, world: HardWorld) -> None:
        self._world = world
        self._metrics = Metrics(world)
        self.namespace = world.namespace
        self.last_log: str | None = None
        """The service whose log was read last."""
        self.traced: dict[str, Fault] = {}
        """The fault behind each trace that a search has found."""

    def service_names(self) -> Sequence[str]:
        return sorted(self._world.graph.calls)

    def _named(self, service: str | None) -> Sequence[str]:
        return [service] if service else self.service_names()

    def _age(self, name: str) -> float:
        return self._world.now + self._world.noise.between(f"age|{name}", 20, 200) * DAY

    def deployments(self, service: str | None = None) -> Sequence[Deployment]:
        found = []
        for name in self._named(service):
            pods = self.pods(name)
            running = self._running_revision(name)
            ready = sum(pod.ready for pod in pods)
            image = f"{name}:v{running}"
            found.append(Deployment(name, {"app": name}, len(pods), len(pods), ready, self._age(name), image, running))
        return found

    def _running_revision(self, service: str) -> int:
        return self._world.revision(service) - self._world.rollbacks.get(service, 0)

    def pods(self, service: str | None = None) -> Sequence[Pod]:
        return [pod for name in self._named(service) for pod in self._pods_of(name)]

    def _pods_of(self, service: str) -> list[Pod]:
        world = self._world
        kinds = [fault.name for fault in world.active(service)]
        status = next((_STATUSES[kind] for kind in kinds if kind in _STATUSES), "Running")
        has_restarted = any(decoy.target == service and decoy.name == "restart" for decoy in world.decoys)
        restarts = world.noise.pick(f"restarts|{service}", range(3, 12)) if status != "Running" else int(has_restarted)
        ready = int(status == "Running" and "down" not in kinds)
        age = self._since_rollout(service)
        pods = []
        for index in range(world.replicas(service)):
            suffix = world.noise.pick(f"pod|{service}|{index}", range(1 << 16, 1 << 20))
            name = f"{service}-{suffix:x}"
            pods.append(Pod(name, {"app": service}, service, ready, 1, status, restarts, age, world.nodes[service]))
        return pods

    def services(self) -> Sequence[Service]:
        return [
            Service(name, {"app": name}, "ClusterIP", f"10.96.0.{number}", "8080/TCP", self._age(name))
            for number, name in enumerate(self.service_names(), 10)
        ]

    def nodes(self) -> Sequence[Node]:
        names = sorted(self._world.nodes.values())
        return [Node(name, {"kubernetes.io/hostname": name}, "Ready", self._age(name), "v1.34.3") for name in names]

    def policies(self) -> Sequence[NetworkPolicy]:
        world = self._world
        return [
            NetworkPolicy(name, {"app": service}, world.now - world.changed_at(service, "policy"))
            for name, service in sorted(world.policies().items())
        ]

    def events(self) -> Sequence[Event]:
        now = self._world.now
        return [
            Event(one.service, now - one.time, "Normal", _REASONS[one.cause], f"deployment/{one.service}", one.text)
            for one in self._world.changes
        ]

    def _since_rollout(self, service: str) -> float:
        world = self._world
        if (service, "revision") in world.changed:
            return world.now - world.changed_at(service, "revision")
        return world.noise.pick(f"released|{service}", range(2, 9)) * DAY

    def revisions(self, service: str) -> Sequence[Revision]:
        world = self._world
        newest = self._since_rollout(service)
        ages = [newest + 9 * DAY, newest + 3 * DAY, newest]
        first = world.revision(service) - len(ages) + 1
        return [Revision(number, age, f"{service}:v{number}") for number, age in enumerate(ages, first)]

    def logs(self, pod: Pod, lines: int) -> Sequence[LogLine]:
        self.last_log = pod.service
        return logs.lines_of(self._world, pod.service, lines)

    def alerts(self) -> Sequence[Alert]:
        """The decoys', and those of the service nearest to the user, which inhibit the others."""
        world = self._world
        breaches = alerts.breaches(world, world.now)
        nearest = min((alert.service for alert in breaches), key=world.graph.depth.__getitem__, default=None)
        firing = [alert for alert in breaches if alert.service == nearest] + alerts.decoy_alerts(world)
        return [
            Alert(alert.severity, alert.service, alert.name, alert.value, alert.service in world.silenced)
            for alert in firing
        ]

    def query(self, query: str, minutes: int | None = None) -> Sequence[Series]:
        now = self._world.now
        steps_back = reversed(range(RANGE_POINTS if minutes else 1))
        points: defaultdict[promql.Key, list[tuple[float, float]]] = defaultdict(list)
        for time in (now - back * 60 * (minutes or 0) / (RANGE_POINTS - 1) for back in steps_back):
            for key, value in promql.evaluate(query, self._metrics.at, time).items():
                points[key].append((logs.PAGED_AT + time, value))
        return [Series(dict(key), values) for key, values in points.items()]

    def node_metric(self, name: str) -> Sequence[Series]:
        world = self._world
        if name not in signals.NODE_METRICS:
            raise unknown("node metric", name, list(signals.NODE_METRICS))
        return [
            Series({"__name__": name, "node": world.nodes[service]}, [(logs.PAGED_AT + world.now, value)])
            for service, value in signals.metric(world, name, world.now).items()
        ]

    def traces(self, service: str) -> Sequence[Trace]:
        found = []
        for outline in traces.search(self._world, service):
            trace = with_spans(self._world, outline)
            self.traced[trace.id] = outline.fault
            found.append(trace)
        return found

    def wait(self, seconds: int) -> None:
        self._world.pass_time(seconds)

    def change(self, change: Change) -> None:
        world = self._world
        target = change.target
        if change.action == "undo":
            if self._running_revision(target) == 1:
                raise ToolError(f"{target} has no earlier revision")
            world.roll_back(target)
        elif change.action == "restart":
            world.restart(target)
        elif change.action == "scale":
            world.scale(target, change.replicas)
        elif change.action == "drain":
            world.drain(next(service for service, node in world.nodes.items() if node == target))
        elif change.action == "delete_policy":
            world.delete_policy(target)
        elif change.action == "silence":
            world.silence(target)
        else:
            world.remedy(target, _CURES[change.action])
