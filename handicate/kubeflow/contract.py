"""What the pipelines and the operator agree on: names, parameters, and the summary of a round."""

import json
from collections.abc import Mapping
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from handicate.records import Outcome, Record

REGISTRY = "name-your-registry.invalid"
"""No images are published. This host can never exist, so nobody else's code can run beside the user's Secret."""
VERSION = version("handicate")
DATA = "/data"
"""Where the volume is mounted. A relative path in a config starts here, with or without a volume."""
FILES = f"{DATA}/files"
SECRETS = "/etc/handicate/secrets"

SUMMARY_LABELS = {"app.kubernetes.io/name": "handicate", "app.kubernetes.io/component": "summary"}
RUN_LABEL = "pipeline/runid"
"""Kubeflow puts it on every pod of a run."""
STEP_LABEL = "handicate.io/step"
ATTEMPT = r"^[A-Za-z0-9][-A-Za-z0-9_.]{0,199}$"
MAX_MESSAGE, MAX_HISTORY = 1000, 20
LIGHT = {"gpus": "0", "cpus": "1", "memory": "2Gi"}
"""What a step that loads no model asks for."""
SIZE = ("image", *LIGHT)
PLACE = (*SIZE, "node_selector", "tolerations")


def step_rules(summary: str) -> list[dict[str, list[str]]]:
    """What the steps' ServiceAccount needs to report to a ConfigMap that exists."""
    return [{"apiGroups": [""], "resources": ["configmaps"], "resourceNames": [summary], "verbs": ["get", "patch"]}]


def pipeline_name(kind: Literal["round", "refine"], *, volume: bool = True) -> str:
    """Kubeflow fails a task whose claim has an empty name, so each pipeline has a twin that mounts none."""
    return f"handicate-{kind}" + ("" if volume else "-no-volume")


def round_spec(*, volume: bool) -> dict[str, Any]:
    """The compiled `round` pipeline, as a run's `pipeline_spec`."""
    file = files("handicate.kubeflow") / "compiled" / f"{pipeline_name('round', volume=volume)}.json"
    spec: dict[str, Any] = json.loads(file.read_bytes())
    return spec


class Placement(Record):
    """Where the steps run. The descriptions are those of the Kubeflow UI's form."""

    image: str = Field(f"{REGISTRY}/handicate-cuda:{VERSION}", description="Image of the steps that load a model.")
    cpu_image: str = Field(f"{REGISTRY}/handicate-cpu:{VERSION}", description="Image of the steps that load none.")
    gpu_type: str = Field("nvidia.com/gpu", description="The GPU's resource name.")
    gpus: int = Field(1, description="GPUs for each step that loads a model. 0 runs on CPUs.")
    cpus: int = Field(4, description="Cores requested by each step that loads a model.")
    memory: str = Field("32Gi", description="Memory requested by each step that loads a model.")
    node_selector: dict[str, str] = Field(
        {}, description="Node labels for the steps that load a model. With a volume, for every step."
    )
    tolerations: list[dict[str, str | int]] = Field(
        [], description="Tolerations for the steps that load a model. With a volume, for every step."
    )
    volume: str = Field("handicate-data", description=f"PersistentVolumeClaim to mount at {DATA}.")
    files: str = Field("handicate-files", description=f"ConfigMap to mount at {FILES}. It need not exist.")
    secret: str = Field(
        "handicate-secrets",
        description="Secret whose keys become environment variables, such as HF_TOKEN. It need not exist.",
    )


class RefineParameters(Placement):
    config: str = Field(description=f"The text of handicate.yaml. Relative paths start at {DATA}.")
    attempt: str = Field("", description="Owner of the store's lease. Leave it empty to use the run's ID.")
    summary: str = Field("", description="ConfigMap that receives each round's summary. Leave it empty for none.")
    keep_failed: bool = Field(
        False, description="Keep a failed round's raw data and checkpoints, so that the next attempt resumes it."
    )

    def arguments(self) -> dict[str, object]:
        """A run's `runtime_config.parameters`. With an empty `volume` they suit the pipeline that mounts none."""
        return self.model_dump(exclude=None if self.volume else {"volume"})


class RoundParameters(RefineParameters):
    number: int = Field(1, description="The round to run, from 1. One that the store holds is only reported.")


class _Lenient(BaseModel):
    """Ignores unknown fields, so that the steps' image can be newer than the operator's."""

    model_config = ConfigDict(frozen=True)


class Result(_Lenient):
    round: int
    outcome: Outcome
    reason: str
    score: float | None = None
    delta: float | None = None
    interval: tuple[float, float] | None = None
    finished: str
    commit: str | None = None
    """On the Hub."""


class Failure(_Lenient):
    step: str | None = None
    """None when no step could report, as after an eviction."""
    message: Annotated[str, Field(max_length=MAX_MESSAGE)]
    bad_input: bool = False
    """The same config and files would fail again."""


class Summary(_Lenient):
    """How one attempt at a round ended, and the ledger's figures at that time.

    A failure is final only once the Kubeflow run has ended, since a retry of the step can replace it.
    """

    round: int
    attempt: str
    result: Result | None = None
    """Set if the ledger holds the round."""
    exhausted: bool = False
    """The corpus ran out before this round, which therefore does not exist."""
    failure: Failure | None = None
    """Beside a `result`, it means that the round is safe and something later failed, such as the push to the Hub."""
    rounds: int | None = None
    """How many the ledger holds. None if it could not be read, and then the fields below say nothing."""
    history: tuple[Result, ...] = ()
    """The last MAX_HISTORY rounds, oldest first."""
    baseline: float | None = None
    champion: int = 0
    champion_score: float | None = None
    champion_adapter: str | None = None
    champion_commit: str | None = None


def summary_key(number: int, attempt: str) -> str:
    """Each attempt has a key of its own in the ConfigMap, so a late one cannot overwrite its successor's."""
    return f"round-{number}.{attempt}.json"


def read_summary(data: Mapping[str, str] | None, number: int, attempt: str) -> Summary | None:
    """An attempt's summary from a ConfigMap's `data`, or None if it has left no usable one."""
    try:
        summary = Summary.model_validate_json((data or {}).get(summary_key(number, attempt), ""))
    except ValidationError:
        return None
    return summary if (summary.round, summary.attempt) == (number, attempt) else None
