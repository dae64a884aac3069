"""The simulated cluster: a method for each tool. What is abnormal comes first, and what is healthy is summarised."""

from collections.abc import Sequence

from handicate.incidents import promql, signals, traces
from handicate.incidents.graph import DNS
from handicate.incidents.kinds import DECOYS
from handicate.incidents.tools import Arguments, ToolError, unknown
from handicate.incidents.world import Event, World

MAX_LINES = 8
WAIT_SECONDS = 60


def _lines(lines: Sequence[object], empty: str, limit: int = MAX_LINES) -> str:
    more = [f"and {len(lines) - limit} more"] if len(lines) > limit else []
    return "\n".join([*map(str, lines[:limit]), *more]) or empty


def _figure(value: float) -> str:
    return f"{round(value, 2 if value < 10 else 0):g}"


class SimulatedCluster:
    def __init__(self, world: World) -> None:
        self._world = world
        self._traces: dict[int, traces.Trace] = {}
        breaches = signals.breaches(world, 0)[: 1 if world.tier == "warmup" else 2]
        self.paged = sorted([*signals.decoy_alerts(world)[:1], *breaches], key=lambda alert: alert.severity)

    def page(self) -> str:
        return _lines(self.paged, "")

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
            self._traces[trace.id] = trace
            self._world.reveal(trace.fault, "place")
        return _lines(found, "no failing or slow traces")

    def jaeger_get_trace(self, id: int) -> str:
        if id not in self._traces:
            raise ToolError(f"no trace {id}. jaeger_search gives ids")
        return _lines(traces.spans(self._world, self._traces[id])[-MAX_LINES:], "")

    def kubectl_logs(self, service: str) -> str:
        world, lines = self._world, []
        active = world.active()
        for fault in world.active(service):
            line = world.noise.pick(f"log|{service}", fault.kind.logs)
            lines.append("ERROR " + line.format(peers=", ".join(fault.peers[:3]) or "every service"))
            world.reveal(fault, "symptom")
        if any(fault.target == DNS for fault in active) and world.graph.calls[service]:
            lines.append(f"WARN calls to {DNS} fail")
        elif world.graph.calls[service]:
            lines += self._troubled_calls(service)
        for decoy in world.decoys:
            if decoy.target == service:
                lines.append(f"INFO {DECOYS[decoy.name].log}")
                world.decoy_checked = True
        if any(not line.startswith("INFO") for line in lines):
            return _lines(lines, "")
        lost = signals.callers_lost(world, service, active)
        return _lines([f"no errors, no requests from {', '.join(lost[:3])}" if lost else "no errors", *lines], "")

    def _troubled_calls(self, service: str) -> list[str]:
        world, lines = self._world, []
        others = [fault for fault in world.active() if fault.target != service]
        now = signals.levels(world, others)
        for callee in world.graph.calls[service]:
            if now[callee].errors > signals.MAX_ERRORS or any(fault.breaks(service, callee) for fault in others):
                lines.append(f"WARN calls to {callee} fail")
            elif now[callee].delay > signals.MAX_DELAY:
                lines.append(f"WARN calls to {callee} are slow")
        return lines[:2]

    def _ready(self, service: str) -> str:
        replicas = self._world.replicas(service)
        dying = any("restarts" in fault.kind.metrics for fault in self._world.active(service))
        return f"{max(0, replicas - dying)}/{replicas} ready"

    def kubectl_describe(self, service: str) -> str:
        world = self._world
        events = world.events(service)
        for event in events:
            world.reveal(event.fault, "cause")
        lines = [f"{self._ago(event)}: {event.text}" for event in events] or ["no recent events"]
        return _lines([f"{service}: {self._ready(service)} on {world.nodes[service]}", *lines], "")

    def kubectl_get(self, kind: str) -> str:
        world = self._world
        if kind == "nodes":
            return _lines([f"{node} Ready {name}" for name, node in sorted(world.nodes.items())], "", 16)
        if kind == "networkpolicies":
            return _lines([f"{name} on {service}" for name, service in world.policies().items()], "none")
        unwell = [fault for fault in world.active() if "restarts" in fault.kind.metrics or fault.name == "down"]
        for fault in unwell:
            world.reveal(fault, "place")
        states = {"crash": "CrashLoopBackOff", "oom": "OOMKilled", "down": "scaled down"}
        lines = {fault.target: f"{fault.target} {self._ready(fault.target)}, {states[fault.name]}" for fault in unwell}
        return _lines([*lines.values(), f"{len(world.graph.calls) - len(lines)} services fully ready"], "")

    def _select(self, text: str) -> tuple[promql.Query, list[str], dict[str, float]]:
        query = promql.parse(text)
        for name in query.names:
            self._check_service(name)
        values = signals.metric(self._world, query.metric, self._world.now)
        return query, query.select(values), values

    def _reveal_metric(self, name: str, shown: Sequence[str]) -> None:
        for fault in self._world.active():
            value = signals.shown_by(fault, name)
            if fault.target in shown and value is not None and signals.is_abnormal(name, value):
                self._world.reveal(fault, "place")
                self._world.reveal(fault, "symptom")
        self._world.decoy_checked |= any(
            decoy.target in shown and name in DECOYS[decoy.name].metrics for decoy in self._world.decoys
        )

    def _table(self, name: str, shown: list[str], values: dict[str, float], labels: dict[str, str]) -> str:
        """Past a handful of series, the normal ones are given as a range."""
        odd = [one for one in shown if len(shown) <= 5 or signals.is_abnormal(name, values[one])]
        rest = [values[one] for one in shown if one not in odd]
        self._reveal_metric(name, odd[:MAX_LINES])
        lines = _lines([f"{labels.get(one, one)} {_figure(values[one])}" for one in odd], "")
        summary = f"{len(rest)} normal, {_figure(min(rest))} to {_figure(max(rest))}" if rest else ""
        return "\n".join(filter(None, [lines, summary])) or "no series"

    def promql_query(self, query: str) -> str:
        parsed, shown, values = self._select(query)
        return self._table(parsed.metric, shown, values, {})

    def promql_query_range(self, query: str, minutes: int = 15) -> str:
        parsed, shown, _ = self._select(query)
        times = [self._world.now - minutes * 15 * back for back in (4, 3, 2, 1, 0)]
        history = [signals.metric(self._world, parsed.metric, time) for time in times]
        self._reveal_metric(parsed.metric, shown[:3])
        rows = [f"{name} {' '.join(_figure(values[name]) for values in history)}" for name in shown]
        return _lines(rows, "no series", 3)

    def cloud_monitoring_query(self, metric: str) -> str:
        if metric not in signals.NODE_METRICS:
            raise unknown("node metric", metric, list(signals.NODE_METRICS))
        values = signals.metric(self._world, metric, self._world.now)
        labels = {name: f"{node} ({name})" for name, node in self._world.nodes.items()}
        return self._table(metric, sorted(values, key=lambda name: -values[name]), values, labels)

    def _unsilenced(self, alerts: list[signals.Alert], empty: str, limit: int) -> str:
        shown = [alert for alert in alerts if alert.service not in self._world.silenced]
        hidden = len(alerts) - len(shown)
        return _lines(shown, empty, limit) if not hidden else f"{_lines(shown, 'no alerts', limit)}\n{hidden} silenced"

    def alertmanager_list_alerts(self) -> str:
        return self._unsilenced(signals.all_alerts(self._world), "no alerts", MAX_LINES)

    def wait(self, seconds: int = WAIT_SECONDS) -> str:
        self._world.now += seconds
        return self._unsilenced(signals.breaches(self._world, self._world.now), "service levels are met", 2)

    def argocd_app_history(self, service: str) -> str:
        world = self._world
        newest, back = world.revision(service), world.rollbacks.get(service, 0)
        recent = next((event for event in world.events(service) if event.cause == "revision"), None)
        world.reveal(recent.fault if recent else None, "cause")
        days = world.noise.pick(f"age|{service}", range(2, 9))
        ages = [self._ago(recent) if recent else f"{days}d ago", f"{days + 3}d ago", f"{days + 9}d ago"]
        lines = [f"revision {newest - n}, {age}" for n, age in enumerate(ages)]
        return _lines([f"running revision {newest - back}", *lines], "")

    def gcloud_logs_read(self, filter: str = "") -> str:
        world = self._world
        events = [event for name in world.graph.calls for event in world.events(name)]
        events = [one for one in events if all(word in f"{one.service} {one.text}".lower() for word in filter.split())]
        events.sort(key=lambda event: -event.time)
        for event in events[:MAX_LINES]:
            world.reveal(event.fault, "cause")
        return _lines([f"{self._ago(event)} {event.service}: {event.text}" for event in events], "no entries")

    def argocd_rollback(self, service: str) -> str:
        world = self._world
        back = world.rollbacks.get(service, 0) + 1
        if back >= world.revision(service):
            raise ToolError(f"{service} has no earlier revision")
        world.rollbacks[service] = back
        world.remedy(service, "revision")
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
        service = next((name for name, where in self._world.nodes.items() if where == node), None)
        if service is None:
            raise ToolError(f"no pods run on {node[:40]!a}. kubectl_describe gives a service's node")
        self._world.drain(service)
        return f"{node} drained, {service} moved"

    def kubectl_delete_policy(self, name: str) -> str:
        policies = self._world.policies()
        if name not in policies:
            raise ToolError(f"no policy {name[:40]!a}. kubectl_get lists networkpolicies")
        self._world.deleted_policies.add(name)
        self._world.remedy(policies[name], "policy")
        return f"{name} deleted"

    def kubectl_reset_dns(self, service: str) -> str:
        self._world.remedy(service, "dns")
        return f"{service} DNS config reset"

    def kubectl_expand_volume(self, service: str) -> str:
        self._world.remedy(service, "volume")
        return f"{service} volume expanded"

    def alertmanager_silence(self, service: str) -> str:
        self._world.harm += 1
        self._world.silenced.add(service)
        return f"{service} silenced"
