"""One namespace of a live cluster, as a backend for the console."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from handicate.incidents.console.backend import (
    Alert,
    Change,
    Deployment,
    Event,
    LogLine,
    NetworkPolicy,
    Pod,
    Series,
    Service,
    Trace,
)
from handicate.incidents.live import objects
from handicate.incidents.live.api import Api
from handicate.incidents.live.changes import Proposal, propose
from handicate.incidents.live.monitoring import Alertmanager, Jaeger, Prometheus
from handicate.incidents.tools import ToolError

POLL_SECONDS = 1.0
Approve = Callable[[Proposal], bool]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class LiveCluster:
    """A `Backend`. Without `approve` it sends no write, not even as a dry run."""

    api: Api
    prometheus: Prometheus | None = None
    alertmanager: Alertmanager | None = None
    jaeger: Jaeger | None = None
    approve: Approve | None = None

    @property
    def namespace(self) -> str:
        return self.api.namespace

    def service_names(self) -> Sequence[str]:
        return [deployment.name for deployment in self.deployments()]

    def deployments(self, service: str | None = None) -> Sequence[Deployment]:
        found = map(objects.deployment, self.api.list("deployment"))
        return [deployment for deployment in found if service in (None, deployment.name)]

    def pods(self, service: str | None = None) -> Sequence[Pod]:
        listed = self.api.list("pod")
        services = objects.service_of_each(self.api.list("replica_set"), listed)
        found = [objects.pod(pod, services[f"pod/{objects.name_of(pod)}"]) for pod in listed]
        return [pod for pod in found if service in (None, pod.service)]

    def services(self) -> Sequence[Service]:
        return [objects.service(found) for found in self.api.list("service")]

    def policies(self) -> Sequence[NetworkPolicy]:
        return [objects.policy(found) for found in self.api.list("network_policy")]

    def events(self) -> Sequence[Event]:
        services = objects.service_of_each(self.api.list("replica_set"), self.api.list("pod"))
        return [objects.event(found, services) for found in self.api.list("event")]

    def logs(self, pod: Pod, lines: int) -> Sequence[LogLine]:
        for found in self.api.list("pod"):
            if objects.name_of(found) == pod.name:
                return objects.log_lines(self.api.log(found, lines))
        raise ToolError(f"{pod.name} has just gone")

    def alerts(self) -> Sequence[Alert]:
        return _configured(self.alertmanager).alerts()

    def query(self, query: str, minutes: int | None = None) -> Sequence[Series]:
        return _configured(self.prometheus).query(query, minutes)

    def traces(self, service: str) -> Sequence[Trace]:
        return _configured(self.jaeger).traces(service)

    def change(self, change: Change) -> None:
        if self.approve is None:
            raise ToolError("changes are not allowed")
        if change.action == "silence":
            proposal = _configured(self.alertmanager).propose_silence(change.target)
        else:
            proposal = propose(self.api, change)
        if not self.approve(proposal):
            raise ToolError("the person on call did not approve this change, and nothing was changed")
        proposal.carry_out()

    def wait(self, seconds: int) -> None:
        """Wait for the alerts to end, for so long at most."""
        deadline = time.monotonic() + seconds
        while self.alerts() and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)


def _configured(backend: T | None) -> T:
    if backend is None:
        raise ToolError("that is not configured")
    return backend
