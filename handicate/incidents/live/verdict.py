"""Whether an incident is over, by what the cluster shows. The agent has no say in it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from handicate.incidents.console.backend import Deployment
from handicate.incidents.live.cluster import POLL_SECONDS, LiveCluster
from handicate.incidents.live.monitoring import is_trouble
from handicate.incidents.tools import ToolError


@dataclass(frozen=True, slots=True)
class Verdict:
    resolved: bool | None
    """None if the cluster cannot tell."""
    reasons: list[str]


def settled_verdict(cluster: LiveCluster, at_start: Sequence[Deployment], seconds: float) -> Verdict:
    """Give the cluster so long to recover. Once it looks well, it must stay so for as long again."""
    deadline = time.monotonic() + seconds
    while not (verdict := _verdict(cluster, at_start)).resolved and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    deadline = time.monotonic() + seconds
    while verdict.resolved and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        verdict = _verdict(cluster, at_start)
    return verdict


def _verdict(cluster: LiveCluster, at_start: Sequence[Deployment]) -> Verdict:
    try:
        problems = _ill_deployments(cluster.deployments(), at_start) + _alerts(cluster)
    except ToolError as error:
        return Verdict(None, [str(error)])
    if problems:
        return Verdict(False, problems)
    if not (cluster.alertmanager or cluster.prometheus):
        return Verdict(None, ["every deployment is available, but there are no alerts to read"])
    return Verdict(True, ["every deployment is available, and no alert fires"])


def _ill_deployments(now: Sequence[Deployment], at_start: Sequence[Deployment]) -> list[str]:
    """Stopping a service can end its alerts, so that is no cure."""
    running = {one.name for one in now if one.desired}
    stopped = [f"{one.name} no longer runs" for one in at_start if one.desired and one.name not in running]
    lagging = [one for one in now if min(one.available, one.updated) < one.desired]
    return stopped + [f"{one.name} has {min(one.available, one.updated)} of {one.desired} pods" for one in lagging]


def _alerts(cluster: LiveCluster) -> list[str]:
    """Alertmanager's, silenced or not, and those that are firing or pending in Prometheus."""
    names = {alert.name for alert in cluster.alerts()} if cluster.alertmanager else set()
    if cluster.prometheus:
        active = cluster.query(f'ALERTS{{namespace="{cluster.namespace}"}}')
        names |= {series.labels.get("alertname", "an alert") for series in active if is_trouble(series.labels)}
    return [f"{name} is active" for name in sorted(names)]
