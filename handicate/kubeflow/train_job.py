"""The Kubeflow Trainer TrainJob that runs a train step on several nodes, and what its status means. No I/O."""

from collections.abc import Mapping
from typing import Any

from handicate.config import Config
from handicate.kubeflow.contract import DATA, FILES, RUN_LABEL, SECRETS, STEP_LABEL, Placement
from handicate.records import digest

GROUP = "trainer.kubeflow.org"
VERSION = "v1alpha1"
PLURAL = "trainjobs"
STORE_LABEL = "handicate.io/store"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
NODE = "node"
"""The name of the job and of the container in Trainer's torch runtimes."""
Object = Mapping[str, Any]


def store_label(config: Config, place: Placement) -> str:
    """The same for every TrainJob that writes to one store. Folders of one name on two volumes are two stores."""
    return digest(config.store, place.volume)[:16]


def manifest(config: Config, place: Placement, arguments: list[str], parent: Object | None) -> dict[str, Any]:
    """`parent` is the pod of the train step. The nodes run as it does, and are deleted with it."""
    labels = {STORE_LABEL: store_label(config, place)}
    if config.train.queue:
        labels[QUEUE_LABEL] = config.train.queue
    metadata: dict[str, Any] = {"generateName": "handicate-train-", "labels": labels}
    if parent:
        owner = {name: parent["metadata"][name] for name in ("name", "uid")}
        metadata["ownerReferences"] = [{"apiVersion": "v1", "kind": "Pod", **owner}]

    trainer = {
        "image": place.image,
        "command": ["python3", "-m", "handicate.kubeflow.node"],
        # Kubernetes would replace $(NAME) with a variable's value.
        "args": [argument.replace("$", "$$") for argument in (str(place.gpus), *arguments)],
        "numNodes": config.train.nodes,
        "numProcPerNode": config.train.gpus,
        "resourcesPerNode": {
            "requests": {"cpu": str(place.cpus), "memory": place.memory},
            "limits": {place.gpu_type: str(place.gpus)} if place.gpus else {},
        },
    }
    nodes = {"name": NODE, "template": {"spec": {"template": _pod(place, parent)}}}
    patch = {
        "manager": "handicate.io/train",
        "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [nodes]}}},
    }
    return {
        "apiVersion": f"{GROUP}/{VERSION}",
        "kind": "TrainJob",
        "metadata": metadata,
        "spec": {"runtimeRef": {"name": config.train.runtime}, "trainer": trainer, "runtimePatches": [patch]},
    }


def _pod(place: Placement, parent: Object | None) -> dict[str, Any]:
    """What a step's pod has, and the `restricted` Pod Security level asks for."""
    volumes: dict[str, dict[str, Any]] = {}
    if place.volume:
        volumes[DATA] = {"name": "handicate-data", "persistentVolumeClaim": {"claimName": place.volume}}
    volumes[FILES] = {"name": "handicate-files", "configMap": {"name": place.files, "optional": True}}
    volumes[SECRETS] = {"name": "handicate-secrets", "secret": {"secretName": place.secret, "optional": True}}
    volumes["/dev/shm"] = {"name": "handicate-shm", "emptyDir": {"medium": "Memory"}}
    container = {
        "name": NODE,
        "volumeMounts": [{"name": volume["name"], "mountPath": path} for path, volume in volumes.items()],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "containers": [container],
        "volumes": list(volumes.values()),
        "nodeSelector": place.node_selector,
        "tolerations": place.tolerations,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    }
    labels = {STEP_LABEL: "train", "sidecar.istio.io/inject": "false"}
    if parent:
        spec["serviceAccountName"] = parent["spec"]["serviceAccountName"]
        # By this label the operator finds the pods, and says why one is waiting.
        labels |= {name: value for name, value in parent["metadata"].get("labels", {}).items() if name == RUN_LABEL}
    return {"metadata": {"labels": labels}, "spec": spec}


def condition(job: Object, kind: str) -> str | None:
    """The reason and message of the job's condition, if that is true."""
    for found in job.get("status", {}).get("conditions", ()):
        if (found["type"], found["status"]) == (kind, "True"):
            return f"{found['reason']}: {found['message']}".rstrip(". ")
    return None
