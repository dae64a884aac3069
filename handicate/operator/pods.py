"""Which step an attempt is at, and what holds it up, from its pods. No I/O."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from handicate.kubeflow.contract import MAX_MESSAGE, STEP_LABEL
from handicate.operator.resource import Step

DRIVER = "driver"
"""Kubeflow runs a pod of its own before each of ours."""
Pod = Mapping[str, Any]


def current_step(pods: Sequence[Pod]) -> Step | None:
    """Of the pods that have not ended, the one that has waited longest, or else the one that has run longest."""
    steps = [_step(pod) for pod in pods if pod["status"].get("phase") not in ("Succeeded", "Failed")]
    return min(steps, key=lambda step: (step.reason is None, step.since, step.pod), default=None)


def describe(step: Step, now: datetime) -> str:
    if step.reason is None:
        return f"Its step {step.name} began at {step.since:%Y-%m-%d %H:%M:%S} UTC."
    minutes = int((now - step.since).total_seconds() // 60)
    waited = f"{minutes} min" if minutes > 0 else "under a minute"
    cause = ": ".join(filter(None, [step.reason, step.message])).rstrip(". ")
    return f"Its step {step.name} has waited {waited} for the pod {step.pod} to start ({cause})."


def _step(pod: Pod) -> Step:
    metadata = pod["metadata"]
    is_waiting = pod["status"].get("phase", "Pending") == "Pending"
    hindrance = _hindrance(pod["status"]) if is_waiting else {}
    return Step(
        name=metadata.get("labels", {}).get(STEP_LABEL, DRIVER),
        pod=metadata["name"],
        since=metadata["creationTimestamp"],
        reason=hindrance.get("reason"),
        message=hindrance.get("message", "")[:MAX_MESSAGE] or None,
    )


def _hindrance(status: Mapping[str, Any]) -> Mapping[str, str]:
    """The `reason` and `message` of the first thing that keeps a pod from starting."""
    for condition in status.get("conditions", ()):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            return {"reason": "Unschedulable", **condition}
    containers = [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
    waiting = [container["state"]["waiting"] for container in containers if "waiting" in container.get("state", {})]
    # A container that only waits its turn gives no message.
    return {"reason": "Pending", **max(waiting, key=lambda state: "message" in state, default={})}
