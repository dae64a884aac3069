"""The RefinementRun object. The CRD is generated from these models, so a field here is a promise to users."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from handicate.kubeflow.contract import MAX_HISTORY
from handicate.records import Outcome

GROUP, VERSION, KIND, PLURAL = "handicate.io", "v1alpha1", "RefinementRun", "refinementruns"
FINALIZER = f"{GROUP}/cancel-run"

Text = Annotated[str, Field(min_length=1, max_length=1024)]
# These become the names of a pod's volumes, which may hold no dots.
Label = Annotated[str, Field(max_length=63, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")]
Phase = Literal["Pending", "Running", "Suspended", "Complete", "Failed"]


class Model(BaseModel):
    # Unknown fields are ignored, since the cluster's one CRD can be newer than this operator.
    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, validate_by_name=True, use_attribute_docstrings=True
    )

    def document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Toleration(Model):
    key: str | None = None
    operator: Literal["Equal", "Exists"] | None = None
    value: str | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    toleration_seconds: int | None = None


class Placement(Model):
    image: Text | None = None
    """Image of the steps that load a model."""
    cpu_image: Text | None = None
    """Image of the steps that load none, and of every step when gpus is 0 and this object names no image."""
    gpu_type: Text | None = None
    """The GPU's resource name, such as nvidia.com/gpu."""
    gpus: Annotated[int, Field(ge=0, le=64)] | None = None
    """GPUs for each step that loads a model. 0 runs on CPUs."""
    cpus: Annotated[int, Field(ge=1, le=1024)] | None = None
    """Cores for each step that loads a model."""
    memory: Annotated[str, Field(max_length=20, pattern=r"^[0-9]+(\.[0-9]+)?[MGT]i?$")] | None = None
    """Memory for each step that loads a model, such as 32Gi."""
    node_selector: dict[str, str] | None = None
    """Node labels for the steps that load a model. With a volume, for every step."""
    tolerations: tuple[Toleration, ...] | None = None
    """Tolerations for the steps that load a model. With a volume, for every step."""


class Spec(Model):
    config: dict[str, Any]
    """What handicate.yaml holds, in nested form. Relative paths start at /data."""
    suspend: bool = False
    """Start no more Kubeflow runs. One that has started may finish."""
    backoff_limit: Annotated[int, Field(ge=0, le=100)] = 3
    """How many times a failed or lost round is submitted again. The default is 3."""
    round_deadline_seconds: Annotated[int, Field(ge=1, le=365 * 86400)] | None = None
    """How long one attempt at a round may take, waiting included. It is then terminated, and counts as failed."""
    schedule: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """A cron schedule. At each tick, up to config.rounds more rounds run if there is anything to learn."""
    time_zone: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    """The schedule's time zone, such as Europe/Paris. The default is UTC."""
    volume_claim_name: Label | None = None
    """A PersistentVolumeClaim to mount at /data. Required unless the store is on S3."""
    files_config_map_name: Label | None = None
    """A ConfigMap to mount at /data/files, such as for the eval. The default is handicate-files, if it exists."""
    secret_name: Label | None = None
    """A Secret whose keys become environment variables. The default is handicate-secrets, if it exists."""
    placement: Placement = Placement()
    """Where the steps run. A field left out takes the operator's default."""


class Step(Model):
    name: str
    pod: str
    since: datetime
    """When its pod was created."""
    reason: str | None = None
    """Why the pod has not started, such as Unschedulable or ImagePullBackOff. Absent once it runs."""
    message: str | None = None


class Attempt(Model):
    round: int
    serial: int
    """Counts every attempt of this object, from 1."""
    name: str
    """The Kubeflow run's display name, and the owner of the store's lease."""
    generation: int
    """The generation of the spec that was submitted."""
    tick: int = 0
    """How many ticks of the schedule came before it."""
    retry: int
    """How many attempts at this round, with this generation and tick, failed before this one."""
    state: Literal["Submitting", "Running", "Canceling", "Succeeded", "Exhausted", "Failed"]
    since: datetime
    """When it entered this state."""
    run_id: str | None = None
    """The Kubeflow run's ID."""
    reason: str | None = None
    message: str | None = None
    step: Step | None = None
    """The step that it is at, while it runs."""

    @property
    def active(self) -> bool:
        return self.state in ("Submitting", "Running", "Canceling")


class Round(Model):
    round: int
    outcome: Outcome
    reason: str
    score: float | None = None
    delta: float | None = None
    """The change from the champion that the round began with."""
    interval: tuple[float, ...] | None = None
    """The 95% interval of delta."""
    finished: str
    commit: str | None = None
    """The adapter's commit on the Hub."""


class Champion(Model):
    round: int
    """0 is the base model."""
    score: float | None = None
    adapter: str | None = None
    """The adapter's content hash, which names its folder in the store."""
    commit: str | None = None
    """The adapter's commit on the Hub."""


class Condition(Model):
    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str
    observed_generation: int
    last_transition_time: datetime


class Columns(Model):
    round: str | None = None
    score: str | None = None
    delta: str | None = None


class Ticks(Model):
    since: datetime
    """When the latest tick was taken up, or before the first when the schedule was set."""
    next: datetime | None = None
    """It lies in the past while a tick waits for the run to be idle."""
    count: int = 0
    after_round: int = 0
    """How many rounds the store held at the latest tick."""


class Status(Model):
    observed_generation: int = -1
    phase: Phase | None = None
    conditions: tuple[Condition, ...] = ()
    """Ready, Reconciling, Stalled, Complete, Failed and Suspended."""
    completed_rounds: int = 0
    """How many rounds the store held when a run last reported."""
    baseline: float | None = None
    """The base model's score."""
    champion: Champion | None = None
    """The model that the next round starts from."""
    last_attempt: Attempt | None = None
    """The latest Kubeflow run, finished or not."""
    history: Annotated[tuple[Round, ...], Field(max_length=MAX_HISTORY)] = ()
    """The latest finished rounds, oldest first."""
    ticks: Ticks | None = None
    """The state of spec.schedule."""
    columns: Columns | None = None
    """Rounded text for kubectl get. Programs should read the other fields."""


class Metadata(Model):
    name: str
    namespace: str
    uid: str
    generation: int
    resource_version: str = ""
    finalizers: tuple[str, ...] = ()
    deletion_timestamp: datetime | None = None


class RefinementRun(Model):
    metadata: Metadata
    spec: Spec
    status: Status = Status()

    @property
    def prefix(self) -> str:
        """Starts the name of all that is made for this object, and tells it from an earlier one of the same name."""
        return f"{self.metadata.name}-{self.metadata.uid[:8]}"

    @property
    def summary_name(self) -> str:
        return f"{self.prefix}-summary"

    def with_status(self, **changes: object) -> "RefinementRun":
        return self.model_copy(update={"status": self.status.model_copy(update=changes)})
