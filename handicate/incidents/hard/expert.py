"""A runbook for the hard level. It is sent the page and each tool's output, as text, and nothing else.

Follow a bad trace, and read logs back along it until a service shows a symptom of its own. Look for the clue of each
cause that the symptom can have. Change nothing without one.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from handicate.environment import Call
from handicate.incidents.expert import Turns, alerts_in, breached_services
from handicate.incidents.hard.causes import CAUSES, CAUSES_OF, CLUES, SATURATED, Channel
from handicate.incidents.hard.logs import sign_of
from handicate.incidents.hard.report import NO_PODS
from handicate.incidents.kinds import KINDS

REPLICAS = 6
"""What the runbook scales a service to: twice its usual size or more."""
LONG_WAIT = 300
_TRACE = re.compile(r"^(\w+) +[\d.]+s +\w+ +(.+)$", re.MULTILINE)
_BAD_CALLEE = re.compile(r"calls to (\S+)")
_NODE = re.compile(r"^Node: +([\w.-]+)", re.MULTILINE)
_POLICY = re.compile(r"^(\S+) +\S+=", re.MULTILINE)


class Finding(NamedTuple):
    service: str
    cause: str
    clue: str


class Lead(NamedTuple):
    """A bad trace: its id, and the services along it."""

    id: str
    path: list[str]


def expert(page: str) -> Turns[None]:
    """Remove one cause after another, until service levels are met or nothing more can be done. Then report."""
    paged = list(dict.fromkeys(alert.service for alert in alerts_in(page)))
    breached = breached_services(page)
    if not paged:  # a page in someone's own words
        yield Call("report", {"outcome": "escalated", "root_cause": "unknown"})
        return
    if not breached:  # a false alarm is still checked before it is dismissed
        yield Call("kubectl_logs", {"service": paged[0]})
    findings: list[Finding] = []
    while breached:
        finding = yield from _diagnose(breached[0])
        if finding is None or finding in findings:  # unless it has ended by itself meanwhile, this is a dead end
            breached = _still_breached((yield Call("alertmanager_list_alerts")), breached)
            break
        findings.append(finding)
        status = yield from _cure(finding)
        if status is None:
            break
        breached = _still_breached(status, breached)
    yield _report(paged, findings, is_resolved=not breached)


def _still_breached(status: str, before: list[str]) -> list[str]:
    """A check that failed, or that shows only silenced alerts, is no sign of health."""
    is_blind = status.startswith("error:") or status.endswith(" silenced")
    return breached_services(status) or (before if is_blind else [])


def _leads(service: str) -> Turns[list[Lead]]:
    results = yield Call("jaeger_search", {"service": service})
    return [Lead(id, path.split(" > ")) for id, path in _TRACE.findall(results)]


def _diagnose(alerted: str) -> Turns[Finding | None]:
    leads = yield from _leads(alerted)
    suspects = [alerted, *(service for lead in reversed(leads) for service in lead.path)]
    visited = set()
    while suspects:
        service = suspects.pop()
        if service in visited:
            continue
        visited.add(service)
        log = yield Call("kubectl_logs", {"service": service})
        if NO_PODS in log.lower():
            return Finding(service, "replicas", NO_PODS)
        causes = [CAUSES_OF[name] for name, kind in KINDS.items() if sign_of(name, kind.sign) in log]
        finding = (yield from _find_cause(service, causes[0], log, leads)) if causes else None
        if finding:
            return finding
        suspects += reversed(_BAD_CALLEE.findall(log))
    return None


def _find_cause(service: str, causes: Sequence[str], log: str, leads: list[Lead]) -> Turns[Finding | None]:
    """Look in the log, then the metrics and then the traces, wherever one of these causes would show."""

    def found_in(channel: Channel, text: str) -> Finding | None:
        shown = [cause for cause in causes if CLUES[cause].channel == channel and CLUES[cause].mark in text]
        return Finding(service, shown[0], CLUES[shown[0]].mark) if shown else None

    channels = {CLUES[cause].channel for cause in causes}
    finding = found_in("log", log)
    if not finding and "metric" in channels:
        series = yield Call("promql_query", {"query": f"saturation{{service='{service}'}} > {SATURATED}"})
        finding = found_in("metric", " ".join(re.findall(r'resource="(\w+)"', series)))
    if not finding and "trace" in channels:
        for lead in sorted(leads, key=lambda lead: service not in lead.path):
            spans = yield Call("jaeger_get_trace", {"id": lead.id})
            finding = found_in("trace", " ".join(line for line in spans.splitlines() if f" {service}: " in line))
            if finding:
                break
    return finding


def _cure(finding: Finding) -> Turns[str | None]:
    """Remove a cause, and return what a wait then shows. None if there is nothing that the agent can do."""
    if finding.cause == "transient":
        return (yield Call("wait", {"seconds": LONG_WAIT}))
    change = yield from _change_for(finding)
    if change is None or (yield change).startswith("error:"):
        return None
    return (yield Call("wait"))


def _change_for(finding: Finding) -> Turns[Call | None]:
    service = finding.service
    if finding.cause == "vendor":
        return None
    if finding.cause == "node":
        node = _NODE.search((yield Call("kubectl_describe", {"service": service})))
        return Call("kubectl_drain", {"node": node[1]}) if node else None
    if finding.cause == "policy":
        listing = yield Call("kubectl_get", {"kind": "networkpolicies", "selector": f"app={service}"})
        policies = _POLICY.findall(listing)
        return Call("kubectl_delete_policy", {"name": policies[0]}) if len(policies) == 1 else None
    return cure_for(finding.cause, service)


def cure_for(cause: str, service: str) -> Call:
    """The change that removes a cause, where it takes no other name than the service's."""
    cures = {
        "revision": Call("kubectl_rollout", {"action": "undo", "service": service}),
        "wedged": Call("kubectl_rollout", {"action": "restart", "service": service}),
        "replicas": Call("kubectl_scale", {"service": service, "replicas": REPLICAS}),
        "dns": Call("kubectl_reset_dns", {"service": service}),
        "volume": Call("kubectl_expand_volume", {"service": service}),
    }
    return cures[cause]


def _report(paged: list[str], findings: list[Finding], *, is_resolved: bool) -> Call:
    root_cause = ", ".join(f"{finding.service} {CAUSES[finding.cause].label}" for finding in findings)
    if not findings:
        root_cause = "false alarm" if is_resolved else "unknown"
    faulty = {finding.service for finding in findings}
    fields = {
        "outcome": "resolved" if is_resolved else "escalated",
        "root_cause": root_cause,
        "evidence": ", ".join(finding.clue for finding in findings),
        "dismissed": ", ".join(service for service in paged if service not in faulty),
        "postmortem": root_cause,
    }
    return Call("report", {key: value for key, value in fields.items() if value})
