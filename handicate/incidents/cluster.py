"""The simulated cluster: a method for each tool. What is abnormal comes first, and what is healthy is summarised."""

from collections.abc import Sequence

from handicate.incidents import alerts, logs, promql, signals, traces
from handicate.incidents.graph import DNS
from handicate.incidents.tools import Arguments, ToolError, unknown
from handicate.incidents.world import Event, World

MAX_LINES = 8
MAX_SERIES_IN_FULL = 5
"""With more series than this, a query gives the normal ones as a range."""
MAX_SERIES_OVER_TIME = 3
WAIT_SECONDS = 60
_POD_STATES = {"crash": "CrashLoopBackOff", "oom": "OOMKilled", "down": "scaled down"}
"""The kinds of fault that show in a list of pods, and how."""


def _listing(items: Sequence[object], empty: str = "", limit: int = MAX_LINES) -> str:
    """A line for each item up to the limit, and a count of the rest. With no items, the text `empty`."""
    lines = [str(item) for item in items[:limit]]
    if len(items) > limit:
        lines.append(f"and {len(items) - limit} more")
    return "\n".join(lines) or empty


def _figure(value: float) -> str:
    decimals = 2 if value < 10 else 0
    return f"{round(value, decimals):g}"


class SimulatedCluster:
    """A `Cluster` that answers from a world's hidden state, and records there the evidence that it has shown."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._shown_traces: dict[int, traces.Trace] = {}
        self.paged = alerts.paged(world)

    def page(self) -> str:
        return _listing(self.paged)

    def run(self, tool: str, arguments: Arguments) -> str:
        if "service" in arguments:
            self._check_service(arguments["service"])
        output: str = getattr(self, tool)(**arguments)
        return output

    def _check_service(self, name: str) -> None:
        if name not in self._world.graph.calls:
            raise unknown("service", name, [*self._world.graph.services, DNS])

    def _ago(self, event: Event) -> str:
        return f"{(self._world.now - event.time) // 60:.0f}m ago"

    def jaeger_search(self, service: str) -> str:
        found = traces.search(self._world, service)
        for trace in found[:MAX_LINES]:
            self._shown_traces[trace.id] = trace
            self._world.reveal(trace.fault, "place")
        return _listing(found, empty="no failing or slow traces")

    def jaeger_get_trace(self, id: int) -> str:
        if id not in self._shown_traces:
            raise ToolError(f"no trace {id}. jaeger_search gives ids")
        spans = traces.spans(self._world, self._shown_traces[id])
        return _listing(spans[-MAX_LINES:])

    def kubectl_logs(self, service: str) -> str:
        world = self._world
        for fault in world.active(service):
            world.reveal(fault, "symptom")
        if any(decoy.target == service for decoy in world.decoys):
            world.decoy_checked = True
        return _listing(logs.lines_of(world, service))

    def kubectl_describe(self, service: str) -> str:
        world = self._world
        events = world.events(service)
        for event in events:
            world.reveal(event.fault, "cause")
        heading = f"{service}: {self._readiness(service)} on {world.nodes[service]}"
        lines = [f"{self._ago(event)}: {event.text}" for event in events] or ["no recent events"]
        return _listing([heading, *lines])

    def _readiness(self, service: str) -> str:
        """How many of a service's pods are ready, such as "2/3 ready"."""
        replicas = self._world.replicas(service)
        restarting = any("restarts" in fault.kind.metrics for fault in self._world.active(service))
        ready = max(0, replicas - 1) if restarting else replicas
        return f"{ready}/{replicas} ready"

    def kubectl_get(self, kind: str) -> str:
        if kind == "nodes":
            nodes = [f"{node} Ready {service}" for service, node in sorted(self._world.nodes.items())]
            return _listing(nodes, limit=16)
        if kind == "networkpolicies":
            policies = [f"{name} on {service}" for name, service in self._world.policies().items()]
            return _listing(policies, empty="none")
        return self._pods()

    def _pods(self) -> str:
        """A line for each service with unhealthy pods, and a count of the others."""
        world = self._world
        unhealthy = {}
        for fault in world.active():
            if fault.name in _POD_STATES:
                world.reveal(fault, "place")
                unhealthy[fault.target] = _POD_STATES[fault.name]
        lines = [f"{service} {self._readiness(service)}, {state}" for service, state in unhealthy.items()]
        lines.append(f"{len(world.graph.calls) - len(unhealthy)} services fully ready")
        return _listing(lines)

    def promql_query(self, query: str) -> str:
        metric, series = self._evaluate(query)
        return self._metric_table(metric, series, labels={})

    def promql_query_range(self, query: str, minutes: int = 15) -> str:
        metric, series = self._evaluate(query)
        self._reveal_metric(metric, list(series)[:MAX_SERIES_OVER_TIME])
        interval = minutes * 60 // 4
        times = [self._world.now - interval * steps_back for steps_back in (4, 3, 2, 1, 0)]
        history = [signals.metric(self._world, metric, time) for time in times]
        rows = []
        for service in series:
            figures = " ".join(_figure(values[service]) for values in history)
            rows.append(f"{service} {figures}")
        return _listing(rows, empty="no series", limit=MAX_SERIES_OVER_TIME)

    def cloud_monitoring_query(self, metric: str) -> str:
        if metric not in signals.NODE_METRICS:
            raise unknown("node metric", metric, list(signals.NODE_METRICS))
        values = signals.metric(self._world, metric, self._world.now)
        highest_first = sorted(values, key=lambda service: -values[service])
        series = {service: values[service] for service in highest_first}
        labels = {service: f"{node} ({service})" for service, node in self._world.nodes.items()}
        return self._metric_table(metric, series, labels)

    def _evaluate(self, text: str) -> tuple[str, dict[str, float]]:
        """A PromQL query's metric, and its value now on each service that the query selects, highest first."""
        query = promql.parse(text)
        for service in query.services:
            self._check_service(service)
        values = signals.metric(self._world, query.metric, self._world.now)
        return query.metric, {service: values[service] for service in query.select(values)}

    def _metric_table(self, metric: str, series: dict[str, float], labels: dict[str, str]) -> str:
        """A line for each service's value. Past a handful of series, the normal ones are given as a range."""
        listed = []
        normal = []
        for service, value in series.items():
            if len(series) <= MAX_SERIES_IN_FULL or signals.is_abnormal(metric, value):
                listed.append(service)
            else:
                normal.append(value)
        self._reveal_metric(metric, listed[:MAX_LINES])

        parts = []
        if listed:
            rows = [f"{labels.get(service, service)} {_figure(series[service])}" for service in listed]
            parts.append(_listing(rows))
        if normal:
            parts.append(f"{len(normal)} normal, {_figure(min(normal))} to {_figure(max(normal))}")
        return "\n".join(parts) or "no series"

    def _reveal_metric(self, metric: str, services: Sequence[str]) -> None:
        """Record the evidence in a metric that the agent has been shown for these services."""
        world = self._world
        for fault in world.active():
            value = signals.driven_value(fault, metric)
            if fault.target in services and value is not None and signals.is_abnormal(metric, value):
                world.reveal(fault, "place")
                world.reveal(fault, "symptom")
        if any(decoy.target in services and metric in decoy.kind.metrics for decoy in world.decoys):
            world.decoy_checked = True

    def alertmanager_list_alerts(self) -> str:
        return self._alert_listing(alerts.firing(self._world), empty="no alerts", limit=MAX_LINES)

    def wait(self, seconds: int = WAIT_SECONDS) -> str:
        self._world.pass_time(seconds)
        breaches = alerts.breaches(self._world, self._world.now)
        return self._alert_listing(breaches, empty="service levels are met", limit=2)

    def _alert_listing(self, firing: list[alerts.Alert], empty: str, limit: int) -> str:
        """The alerts that are not silenced, and a count of those that are."""
        shown = [alert for alert in firing if alert.service not in self._world.silenced]
        silenced = len(firing) - len(shown)
        if silenced:
            return _listing(shown, "no alerts", limit) + f"\n{silenced} silenced"
        return _listing(shown, empty, limit)

    def argocd_app_history(self, service: str) -> str:
        world = self._world
        days = world.noise.pick(f"age|{service}", range(2, 9))
        ages = [f"{days}d ago", f"{days + 3}d ago", f"{days + 9}d ago"]
        rollouts = [event for event in world.events(service) if event.cause == "revision"]
        if rollouts:
            world.reveal(rollouts[0].fault, "cause")
            ages[0] = self._ago(rollouts[0])
        newest = world.revision(service)
        running = newest - world.rollbacks.get(service, 0)
        lines = [f"revision {newest - index}, {age}" for index, age in enumerate(ages)]
        return _listing([f"running revision {running}", *lines])

    def gcloud_logs_read(self, filter: str = "") -> str:
        world = self._world
        words = filter.split()
        events = []
        for service in world.graph.calls:
            for event in world.events(service):
                text = f"{service} {event.text}".lower()
                if all(word in text for word in words):
                    events.append(event)
        events.sort(key=lambda event: -event.time)
        for event in events[:MAX_LINES]:
            world.reveal(event.fault, "cause")
        lines = [f"{self._ago(event)} {event.service}: {event.text}" for event in events]
        return _listing(lines, empty="no entries")

    def argocd_rollback(self, service: str) -> str:
        world = self._world
        if world.rollbacks.get(service, 0) + 1 >= world.revision(service):
            raise ToolError(f"{service} has no earlier revision")
        world.roll_back(service)
        return f"{service} rolled back"

    def kubectl_rollout(self, action: str, service: str) -> str:
        if action == "undo":
            return self.argocd_rollback(service)
        self._world.restart(service)
        return f"{service} restarted"

    def kubectl_scale(self, service: str, replicas: int) -> str:
        self._world.scale(service, replicas)
        return f"{service} scaled to {replicas}"

    def kubectl_drain(self, node: str) -> str:
        service_on = {host: service for service, host in self._world.nodes.items()}
        service = service_on.get(node)
        if service is None:
            raise ToolError(f"no pods run on {node[:40]!a}. kubectl_describe gives a service's node")
        self._world.drain(service)
        return f"{node} drained, {service} moved"

    def kubectl_delete_policy(self, name: str) -> str:
        if name not in self._world.policies():
            raise ToolError(f"no policy {name[:40]!a}. kubectl_get lists networkpolicies")
        self._world.delete_policy(name)
        return f"{name} deleted"

    def kubectl_reset_dns(self, service: str) -> str:
        self._world.remedy(service, "dns")
        return f"{service} DNS config reset"

    def kubectl_expand_volume(self, service: str) -> str:
        self._world.remedy(service, "volume")
        return f"{service} volume expanded"

    def alertmanager_silence(self, service: str) -> str:
        self._world.silence(service)
        return f"{service} silenced"
