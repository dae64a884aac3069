"""Kubernetes objects, as the records that the console prints."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from time import time

from handicate.incidents.console.backend import Deployment, Event, LogLine, NetworkPolicy, Pod, Service
from handicate.incidents.live.api import Object

REVISION = "deployment.kubernetes.io/revision"


def age_of(stamp: str) -> float:
    return time() - datetime.fromisoformat(stamp).timestamp()


def _age(found: Object) -> float:
    return age_of(found["metadata"]["creationTimestamp"])


def name_of(found: Object) -> str:
    return str(found["metadata"]["name"])


def revision_of(found: Object) -> int:
    revision = found["metadata"].get("annotations", {}).get(REVISION, "")
    return int(revision) if revision.isdecimal() else 0


def owner_of(found: Object, kind: str) -> str:
    """The name of the object's owner of this kind, or nothing."""
    return next((owner["name"] for owner in found["metadata"].get("ownerReferences", ()) if owner["kind"] == kind), "")


def service_of_each(replica_sets: Sequence[Object], pods: Sequence[Object]) -> dict[str, str]:
    """The deployment behind each replica set and pod, by names such as `pod/cart-1`."""
    services = {f"replicaset/{name_of(one)}": owner_of(one, "Deployment") for one in replica_sets}
    return services | {
        f"pod/{name_of(pod)}": services.get(f"replicaset/{owner_of(pod, 'ReplicaSet')}", "") for pod in pods
    }


def deployment(found: Object) -> Deployment:
    spec = found["spec"]
    return Deployment(
        name=name_of(found),
        labels=spec["selector"].get("matchLabels", {}),
        desired=spec["replicas"],
        updated=found["status"].get("updatedReplicas", 0),
        available=found["status"].get("availableReplicas", 0),
        age=_age(found),
        image=", ".join(container["image"] for container in spec["template"]["spec"]["containers"]),
        revision=revision_of(found),
    )


def pod(found: Object, service: str) -> Pod:
    statuses = found["status"].get("containerStatuses", ())
    return Pod(
        name=name_of(found),
        labels=found["metadata"].get("labels", {}),
        service=service,
        ready=sum(status["ready"] for status in statuses),
        containers=len(found["spec"]["containers"]),
        status=_pod_status(found),
        restarts=sum(status["restartCount"] for status in statuses),
        age=_age(found),
        node=found["spec"].get("nodeName", "<none>"),
    )


def _pod_status(found: Object) -> str:
    if "deletionTimestamp" in found["metadata"]:
        return "Terminating"
    status = found["status"]
    starting = [("Init:", one) for one in status.get("initContainerStatuses", ()) if not one["ready"]]
    for prefix, container in starting + [("", one) for one in status.get("containerStatuses", ())]:
        for state in container.get("state", {}).values():
            if "reason" in state:
                return f"{prefix}{state['reason']}"
    return str(status.get("reason") or status.get("phase", "Unknown"))


def service(found: Object) -> Service:
    spec = found["spec"]
    ports = ",".join(f"{port['port']}/{port['protocol']}" for port in spec.get("ports", ())) or "<none>"
    labels = found["metadata"].get("labels", {})
    return Service(name_of(found), labels, spec["type"], spec.get("clusterIP", "<none>"), ports, _age(found))


def policy(found: Object) -> NetworkPolicy:
    return NetworkPolicy(name_of(found), found["spec"].get("podSelector", {}).get("matchLabels", {}), _age(found))


def event(found: Object, services: Mapping[str, str]) -> Event:
    about = found["involvedObject"]
    subject = f"{about.get('kind', '').lower()}/{about.get('name', '')}"
    return Event(
        service=about["name"] if about.get("kind") == "Deployment" else services.get(subject, ""),
        age=age_of(found.get("lastTimestamp") or found.get("eventTime") or found["metadata"]["creationTimestamp"]),
        type=found.get("type") or "Normal",
        reason=found.get("reason", ""),
        subject=subject,
        message=" ".join(found.get("message", "").split()),
    )


def log_lines(text: str) -> list[LogLine]:
    """A log whose lines start with the kubelet's timestamps, which are cut to whole seconds."""
    pairs = (line.partition(" ") for line in text.split("\n") if line)
    return [LogLine(f"{stamp[:19]}Z", rest) for stamp, _, rest in pairs]
