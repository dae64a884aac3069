"""A runbook as an agent. It is sent the page and each tool's output, as text, and nothing else.

Follow a bad trace to its end. Read logs there, and back along the trace, until a service shows a symptom of its own.
Of that service's events, take the one that can explain the symptom, and undo it. Wait, and go round again if need be.
"""

import re
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeVar

from handicate.environment import Call
from handicate.incidents.kinds import CAUSES, KINDS, Kind

T = TypeVar("T")
Turns = Generator[Call, str, T]
Agent = Callable[[str], Turns[None]]

_ALERT = re.compile(r"^(?:critical|warning) (\S+) (\w+)( \S+)?$", re.MULTILINE)
_TRACE = re.compile(r"\d+: (\S+(?: > \S+)*)")
_TROUBLED = re.compile(r"WARN calls to (\S+)")
_REMEDIES: dict[str, tuple[str, Callable[[str, re.Match[str]], Call]]] = {
    "revision": (r"rolled out", lambda service, _: Call("argocd_rollback", {"service": service})),
    "replicas": (
        r"wants (\d+)",
        lambda service, found: Call("kubectl_scale", {"service": service, "replicas": int(found[1])}),
    ),
    "wedged": (r"pod stuck", lambda service, _: Call("kubectl_rollout", {"action": "restart", "service": service})),
    "policy": (r"policy (\S+) applied", lambda _, found: Call("kubectl_delete_policy", {"name": found[1]})),
    "dns": (r"DNS config", lambda service, _: Call("kubectl_reset_dns", {"service": service})),
    "node": (r"(node-\d+) \w+ updated", lambda _, found: Call("kubectl_drain", {"node": found[1]})),
    "volume": (r"volume full", lambda service, _: Call("kubectl_expand_volume", {"service": service})),
}


@dataclass(frozen=True, slots=True)
class Finding:
    service: str
    sign: str
    cause: str


def alerts_in(text: str) -> list[tuple[str, str, str]]:
    """Each alert's service, name and figure. Only an alert on a service level has a figure."""
    return _ALERT.findall(text)


def expert(page: str) -> Turns[None]:
    paged = list(dict.fromkeys(service for service, _, _ in alerts_in(page)))
    findings: list[Finding] = []
    status = page
    while breached := [service for service, _, figure in alerts_in(status) if figure]:
        if (finding := (yield from _fix_one(breached[0]))) is None or finding in findings:
            break
        findings.append(finding)
        status = yield Call("wait")
    if not findings and not breached:
        yield Call("kubectl_logs", {"service": paged[0]})
    causes = ", ".join(f"{one.service} {CAUSES[one.cause].label}" for one in findings)
    report = {
        "outcome": "resolved" if not breached else "partial" if findings else "escalated",
        "root_cause": causes or ("unknown" if breached else "false alarm"),
        "evidence": ", ".join(one.sign for one in findings),
        "dismissed": ", ".join(name for name in paged if all(name != one.service for one in findings)),
        "postmortem": f"fixed {causes}" if causes else "" if breached else "false alarm",
    }
    yield Call("report", {key: value for key, value in report.items() if value})


def _fix_one(alerted: str) -> Turns[Finding | None]:
    trace = _TRACE.match((yield Call("jaeger_search", {"service": alerted})))
    suspects, read = trace[1].split(" > ") if trace else [alerted], set()
    while suspects:
        if (service := suspects.pop()) in read:
            continue
        read.add(service)
        logs = yield Call("kubectl_logs", {"service": service})
        if kind := next((kind for kind in KINDS.values() if kind.sign in logs), None):
            return (yield from _remove_cause(service, kind))
        suspects += _TROUBLED.findall(logs)[:1]
    return None


def _remove_cause(service: str, kind: Kind) -> Turns[Finding | None]:
    events = yield Call("kubectl_describe", {"service": service})
    for cause in kind.causes:
        pattern, remedy = _REMEDIES[cause]
        if found := re.search(pattern, events):
            yield remedy(service, found)
            return Finding(service, kind.sign, cause)
    return None
