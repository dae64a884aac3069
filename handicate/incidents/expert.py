"""A runbook as an agent. It is sent the page and each tool's output, as text, and nothing else.

Follow a bad trace to its end. Read logs there, and back along the trace, until a service shows a symptom of its own.
Of that service's events, take the one that can explain the symptom, and undo it. Wait, and go round again if need be.
"""

import re
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from handicate.environment import Call
from handicate.incidents.kinds import CAUSES, KINDS, Kind

T = TypeVar("T")
Turns = Generator[Call, str, T]
"""A generator that yields tool calls, is sent each one's output, and returns a T."""
Agent = Callable[[str], Turns[None]]
"""A function from the page to the turns that are taken."""

_ALERT = re.compile(r"^(?:critical|warning) (\S+) (\w+)( \S+)?$", re.MULTILINE)
_TRACE = re.compile(r"\d+: (\S+(?: > \S+)*)")
_BAD_CALLEE = re.compile(r"WARN calls to (\S+)")
_EVENT_OF_CAUSE = {
    "revision": r"rolled out",
    "replicas": r"wants (?P<replicas>\d+)",
    "wedged": r"pod stuck",
    "policy": r"policy (?P<policy>\S+) applied",
    "dns": r"DNS config",
    "node": r"(?P<node>node-\d+) \w+ updated",
    "volume": r"volume full",
}
_REMEDY_FOR_CAUSE: dict[str, Callable[[str, re.Match[str]], Call]] = {
    "revision": lambda service, event: Call("argocd_rollback", {"service": service}),
    "replicas": lambda service, event: Call("kubectl_scale", {"service": service, "replicas": int(event["replicas"])}),
    "wedged": lambda service, event: Call("kubectl_rollout", {"action": "restart", "service": service}),
    "policy": lambda service, event: Call("kubectl_delete_policy", {"name": event["policy"]}),
    "dns": lambda service, event: Call("kubectl_reset_dns", {"service": service}),
    "node": lambda service, event: Call("kubectl_drain", {"node": event["node"]}),
    "volume": lambda service, event: Call("kubectl_expand_volume", {"service": service}),
}


class AlertLine(NamedTuple):
    """An alert as an agent reads it. Only one on a service level has a figure."""

    service: str
    name: str
    figure: str


@dataclass(frozen=True, slots=True)
class Finding:
    """A fault that the expert has fixed: its service, the words in its logs, and its cause."""

    service: str
    sign: str
    cause: str


def alerts_in(text: str) -> list[AlertLine]:
    """The alerts in a page, or in a tool's output."""
    return [AlertLine(*fields) for fields in _ALERT.findall(text)]


def expert(page: str) -> Turns[None]:
    """Fix one fault after another, until service levels are met or nothing new is found. Then report."""
    paged = list(dict.fromkeys(alert.service for alert in alerts_in(page)))
    breached = breached_services(page)
    if not breached:  # a false alarm is still checked before it is dismissed
        yield Call("kubectl_logs", {"service": paged[0]})
    findings: list[Finding] = []
    while breached:
        finding = yield from _find_and_fix(breached[0])
        if finding is None or finding in findings:
            break
        findings.append(finding)
        status = yield Call("wait")
        breached = breached_services(status)
    yield _report(paged, findings, resolved=not breached)


def breached_services(text: str) -> list[str]:
    return [alert.service for alert in alerts_in(text) if alert.figure]


def _find_and_fix(alerted: str) -> Turns[Finding | None]:
    """Read logs back along a service's first bad trace, and fix the first service with a symptom of its own."""
    traces = yield Call("jaeger_search", {"service": alerted})
    first_trace = _TRACE.match(traces)
    suspects = first_trace[1].split(" > ") if first_trace else [alerted]
    visited = set()
    while suspects:
        service = suspects.pop()
        if service in visited:
            continue
        visited.add(service)
        logs = yield Call("kubectl_logs", {"service": service})
        for kind in KINDS.values():
            if kind.sign in logs:
                return (yield from _remove_cause(service, kind))
        bad_callee = _BAD_CALLEE.search(logs)
        if bad_callee:
            suspects.append(bad_callee[1])
    return None


def _remove_cause(service: str, kind: Kind) -> Turns[Finding | None]:
    """Find the event on a service that can explain this kind of fault, and undo it."""
    description = yield Call("kubectl_describe", {"service": service})
    for cause in kind.causes:
        event = re.search(_EVENT_OF_CAUSE[cause], description)
        if event:
            yield _REMEDY_FOR_CAUSE[cause](service, event)
            return Finding(service, kind.sign, cause)
    return None


def _report(paged: list[str], findings: list[Finding], resolved: bool) -> Call:
    """The closing report. It dismisses each service on the page that had no fault, and leaves out empty fields."""
    if findings:
        outcome = "resolved" if resolved else "partial"
        root_cause = ", ".join(f"{finding.service} {CAUSES[finding.cause].label}" for finding in findings)
        postmortem = f"fixed {root_cause}"
    elif resolved:
        outcome = "resolved"
        root_cause = "false alarm"
        postmortem = "false alarm"
    else:
        outcome = "escalated"
        root_cause = "unknown"
        postmortem = ""
    faulty = {finding.service for finding in findings}
    fields = {
        "outcome": outcome,
        "root_cause": root_cause,
        "evidence": ", ".join(finding.sign for finding in findings),
        "dismissed": ", ".join(service for service in paged if service not in faulty),
        "postmortem": postmortem,
    }
    return Call("report", {key: value for key, value in fields.items() if value})
