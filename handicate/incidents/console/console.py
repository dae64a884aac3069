"""A method for each tool: it finds what the arguments name, asks the backend, and prints the answer."""

from collections.abc import Callable, Sequence
from typing import Any

from handicate.incidents.console import kubectl, monitoring
from handicate.incidents.console.backend import Backend, Change, Platform, Pod, Trace
from handicate.incidents.console.layout import Detail, age, listing
from handicate.incidents.console.selectors import selects
from handicate.incidents.tools import Arguments, ToolError, unknown

LOG_LINES = 30
WAIT_SECONDS = 60
LEVELS_MET = "service levels are met"
_KINDS = {
    "pods": ("pod", "po"),
    "deployments": ("deployment", "deploy"),
    "services": ("service", "svc"),
    "nodes": ("node", "no"),
    "networkpolicies": ("networkpolicy", "netpol"),
    "events": ("event", "ev"),
}
_KIND_OF = {name: kind for kind, aliases in _KINDS.items() for name in (kind, *aliases)}


class Console:
    """A `Cluster` over a backend. Without a platform, nothing outside the namespace can be asked for."""

    def __init__(self, backend: Backend, detail: Detail, platform: Platform | None = None) -> None:
        self._backend = backend
        self._detail = detail
        self._optional_platform = platform
        self._shown_traces: dict[str, Trace] = {}

    @property
    def _platform(self) -> Platform:
        if self._optional_platform is None:
            raise ToolError(f"that is outside the namespace {self._backend.namespace}")
        return self._optional_platform

    def page(self) -> str:
        return self.alertmanager_list_alerts()

    def run(self, tool: str, arguments: Arguments) -> str:
        given = dict(arguments)
        own = self._backend.namespace
        if given.pop("namespace", own) != own:
            raise ToolError(f"Forbidden: you are on call for the namespace {own} alone")
        output: str = getattr(self, tool)(**given)
        return output[: self._detail.chars]

    def _service(self, name: str) -> str:
        """The service that a name stands for: its own, `deployment/NAME`, a pod's, or a selector."""
        known = self._backend.service_names()
        bare = _bare(name)
        if bare in known:
            return bare
        owners = {pod.service for pod in self._pods_called(name)} - {""}
        if len(owners) > 1:
            raise ToolError(f"{name[:40]!a} selects {len(owners)} services. Name one")
        if not owners:
            raise unknown("service", bare, list(known))
        return owners.pop()

    def _pods_called(self, name: str) -> list[Pod]:
        """The pod with this name, or those that it selects if it is a selector."""
        if any(sign in name for sign in "=("):
            return [pod for pod in self._backend.pods() if selects(name, pod.labels)]
        return [pod for pod in self._backend.pods() if pod.name == _bare(name)]

    def _pods(self, name: str) -> Sequence[Pod]:
        """The pods that a name stands for. A service may have none."""
        if _bare(name) in self._backend.service_names():
            return self._backend.pods(_bare(name))
        return self._pods_called(name) or self._backend.pods(self._service(name))

    def kubectl_logs(self, service: str = "", pod: str = "", selector: str = "", tail: int = LOG_LINES) -> str:
        pods = self._pods(_one_of(service, pod, selector))
        if not pods:
            return kubectl.nothing_in(self._backend.namespace)
        worst = kubectl.worst_first(pods)[0]
        return kubectl.log(self._backend.logs(worst, tail), self._detail)

    def kubectl_describe(self, service: str = "", pod: str = "", selector: str = "") -> str:
        backend = self._backend
        name = _one_of(service, pod, selector)
        for one in self._pods(name):
            if one.name == _bare(name):
                events = [event for event in backend.events() if event.subject == f"pod/{one.name}"]
                return kubectl.describe_pod(one, backend.namespace, events, self._detail)
        service = self._service(name)
        events = [event for event in backend.events() if event.service == service]
        for deployment in backend.deployments(service):
            pods = backend.pods(service)
            return kubectl.describe_deployment(deployment, backend.namespace, pods, events, self._detail)
        return kubectl.nothing_in(backend.namespace)

    def kubectl_get(self, kind: str, name: str = "", selector: str = "") -> str:
        backend = self._backend
        plural = _KIND_OF.get(kind.lower())
        if plural is None:
            raise unknown("resource type", kind, list(_KINDS))
        if plural == "events":
            events = [event for event in backend.events() if name in ("", event.service, _bare(event.subject))]
            return kubectl.events(events, self._detail) if events else kubectl.nothing_in(backend.namespace)
        sources: dict[str, tuple[Callable[[], Sequence[Any]], Callable[[Sequence[Any], Detail], str]]] = {
            "pods": (backend.pods, kubectl.pods),
            "deployments": (backend.deployments, kubectl.deployments),
            "services": (backend.services, kubectl.services),
            "nodes": (lambda: self._platform.nodes(), kubectl.nodes),
            "networkpolicies": (backend.policies, kubectl.policies),
        }
        read, show = sources[plural]
        named = [one for one in read() if name in ("", one.name)]
        found = [one for one in named if not selector or selects(selector, one.labels)]
        return show(found, self._detail) if found else kubectl.nothing_in(backend.namespace)

    def argocd_app_history(self, service: str) -> str:
        return kubectl.revisions(self._platform.revisions(self._service(service)), self._detail)

    def gcloud_logs_read(self, filter: str = "") -> str:
        newest_first = sorted(self._backend.events(), key=lambda event: event.age)
        lines = [f"{age(event.age)} ago {event.service}: {event.message}" for event in newest_first]
        wanted = [line for line in lines if all(word in line.lower() for word in filter.lower().split())]
        return "\n".join(listing(wanted, self._detail.rows)) or "no entries"

    def promql_query(self, query: str) -> str:
        return monitoring.series(self._backend.query(query), self._detail)

    def promql_query_range(self, query: str, minutes: int = 15) -> str:
        return monitoring.series(self._backend.query(query, minutes), self._detail)

    def cloud_monitoring_query(self, metric: str) -> str:
        return monitoring.series(self._platform.node_metric(metric), self._detail)

    def jaeger_search(self, service: str) -> str:
        traces = self._backend.traces(self._service(service))
        troubled = [trace for trace in traces if monitoring.has_trouble(trace.root)]
        self._shown_traces |= {monitoring.short_id(trace, self._detail): trace for trace in troubled}
        return monitoring.search_results(troubled, self._detail)

    def jaeger_get_trace(self, id: str) -> str:
        if id not in self._shown_traces:
            raise ToolError(f"no trace {id[:40]!a}. jaeger_search gives ids")
        return monitoring.waterfall(self._shown_traces[id], self._detail)

    def alertmanager_list_alerts(self) -> str:
        return monitoring.alerts(self._backend.alerts(), "no alerts", self._detail)

    def wait(self, seconds: int = WAIT_SECONDS) -> str:
        self._backend.wait(seconds)
        breaches = [alert for alert in self._backend.alerts() if alert.value]
        return monitoring.alerts(breaches, LEVELS_MET, self._detail)

    def _change(self, change: Change) -> str:
        self._backend.change(change)
        return kubectl.CHANGED[change.action].format(change.target)

    def argocd_rollback(self, service: str) -> str:
        return self.kubectl_rollout("undo", service)

    def kubectl_rollout(self, action: str, service: str) -> str:
        return self._change(Change("undo" if action == "undo" else "restart", self._service(service)))

    def kubectl_scale(self, service: str, replicas: int) -> str:
        return self._change(Change("scale", self._service(service), replicas))

    def kubectl_reset_dns(self, service: str) -> str:
        return self._change(Change("reset_dns", self._service(service)))

    def kubectl_expand_volume(self, service: str) -> str:
        return self._change(Change("expand_volume", self._service(service)))

    def alertmanager_silence(self, service: str) -> str:
        return self._change(Change("silence", self._service(service)))

    def kubectl_drain(self, node: str) -> str:
        return self._change(Change("drain", _among("node", node, self._platform.nodes())))

    def kubectl_delete_policy(self, name: str) -> str:
        return self._change(Change("delete_policy", _among("network policy", name, self._backend.policies())))


def _bare(name: str) -> str:
    """A name without its kind, as in `deployment/cart`."""
    return name.rpartition("/")[2].lower()


def _one_of(*names: str) -> str:
    given = [name for name in names if name]
    if len(given) != 1:
        raise ToolError("give one of service, pod and selector")
    return given[0]


def _among(what: str, name: str, resources: Sequence[Any]) -> str:
    known = [resource.name for resource in resources]
    if _bare(name) not in known:
        raise ToolError(f"no {what} {name[:40]!a}. kubectl_get lists them")
    return _bare(name)
