"""Resources, logs and changes, printed as kubectl prints them. What is unhealthy comes first."""

import re
from collections.abc import Sequence

from handicate.incidents.console.backend import (
    Action,
    Deployment,
    Event,
    LogLine,
    NetworkPolicy,
    Node,
    Pod,
    Revision,
    Service,
)
from handicate.incidents.console.layout import Detail, age, table
from handicate.incidents.console.selectors import as_selector

CHANGED: dict[Action, str] = {
    "undo": "deployment.apps/{} rolled back",
    "restart": "deployment.apps/{} restarted",
    "scale": "deployment.apps/{} scaled",
    "drain": "node/{} drained",
    "delete_policy": 'networkpolicy.networking.k8s.io "{}" deleted',
    "reset_dns": "deployment.apps/{} patched",
    "expand_volume": "persistentvolumeclaim of {} patched",
    "silence": "alerts of {} silenced",
}
_TROUBLE = re.compile(r"error|warn|fatal|panic|exception", re.IGNORECASE)


def nothing_in(namespace: str) -> str:
    return f"No resources found in {namespace} namespace."


def worst_first(pods: Sequence[Pod]) -> list[Pod]:
    return sorted(pods, key=lambda pod: (pod.ready == pod.containers, -pod.restarts, pod.name))


def pods(found: Sequence[Pod], detail: Detail) -> str:
    rows = [
        (pod.name, f"{pod.ready}/{pod.containers}", pod.status, pod.restarts, age(pod.age), pod.node)
        for pod in worst_first(found)
    ]
    return table(("NAME", "READY", "STATUS", "RESTARTS", "AGE", "NODE"), rows, detail.rows)


def deployments(found: Sequence[Deployment], detail: Detail) -> str:
    ordered = sorted(found, key=lambda one: (0 < one.desired <= one.available, one.name))
    rows = [(one.name, f"{one.available}/{one.desired}", one.updated, one.available, age(one.age)) for one in ordered]
    return table(("NAME", "READY", "UP-TO-DATE", "AVAILABLE", "AGE"), rows, detail.rows)


def services(found: Sequence[Service], detail: Detail) -> str:
    rows = [(one.name, one.type, one.address, one.ports, age(one.age)) for one in found]
    return table(("NAME", "TYPE", "CLUSTER-IP", "PORT(S)", "AGE"), rows, detail.rows)


def nodes(found: Sequence[Node], detail: Detail) -> str:
    rows = [(node.name, node.status, age(node.age), node.version) for node in found]
    return table(("NAME", "STATUS", "AGE", "VERSION"), rows, detail.rows)


def policies(found: Sequence[NetworkPolicy], detail: Detail) -> str:
    rows = [(policy.name, as_selector(policy.labels), age(policy.age)) for policy in found]
    return table(("NAME", "POD-SELECTOR", "AGE"), rows, detail.rows)


def events(found: Sequence[Event], detail: Detail) -> str:
    rows = [(age(one.age), one.type, one.reason, one.subject, one.message) for one in _newest_first(found)]
    return table(("LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"), rows, detail.rows)


def revisions(found: Sequence[Revision], detail: Detail) -> str:
    rows = [(revision.number, age(revision.age), revision.image) for revision in found[-detail.rows :]]
    return table(("ID", "AGE", "REVISION"), rows, detail.rows)


def _newest_first(found: Sequence[Event]) -> list[Event]:
    return sorted(found, key=lambda event: event.age)


def describe_deployment(
    deployment: Deployment, namespace: str, its_pods: Sequence[Pod], its_events: Sequence[Event], detail: Detail
) -> str:
    fields = {
        "Name": deployment.name,
        "Replicas": f"{deployment.desired} desired | {deployment.available} available",
        "Node": ", ".join(sorted({pod.node for pod in its_pods})) or "<none>",
    }
    further = {
        "Namespace": namespace,
        "Selector": as_selector(deployment.labels),
        "Annotations": f"deployment.kubernetes.io/revision: {deployment.revision}",
        "Image": deployment.image,
    }
    return _description(fields, further, its_events, detail)


def describe_pod(pod: Pod, namespace: str, its_events: Sequence[Event], detail: Detail) -> str:
    fields = {"Name": pod.name, "Status": pod.status, "Node": pod.node}
    further = {
        "Namespace": namespace,
        "Labels": as_selector(pod.labels),
        "Ready": str(pod.ready == pod.containers),
        "Restart Count": str(pod.restarts),
    }
    return _description(fields, further, its_events, detail)


def _description(fields: dict[str, str], further: dict[str, str], its_events: Sequence[Event], detail: Detail) -> str:
    shown = fields if detail.is_brief else fields | further
    width = max(map(len, shown)) + 3
    lines = [f"{name + ':':<{width}}{value}" for name, value in shown.items()]
    if not its_events:
        return "\n".join([*lines, f"{'Events:':<{width}}<none>"])
    rows = [(event.type, event.reason, age(event.age), event.message) for event in _newest_first(its_events)]
    listed = table(("Type", "Reason", "Age", "Message"), rows, detail.rows)
    return "\n".join([*lines, "Events:", *(f"  {line}" for line in listed.splitlines())])


def log(lines: Sequence[LogLine], detail: Detail) -> str:
    """As many of the last lines as fit. A brief log has only the distinct ones that speak of trouble, if any do."""
    if detail.is_brief:
        latest_first = dict.fromkeys(line.text for line in reversed(lines) if _TROUBLE.search(line.text))
        texts = list(latest_first)[: detail.rows][::-1] or [line.text for line in lines[-1:]]
    else:
        texts = [f"{line.stamp} {line.text}" for line in lines]
    while len(texts) > 1 and sum(map(len, texts)) + len(texts) > detail.chars:
        del texts[0]
    return "\n".join(texts) or "The log is empty."
