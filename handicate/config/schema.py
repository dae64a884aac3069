"""Every setting, with its default and range. docs/configuration.md explains them."""

import re
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import SplitResult, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from handicate import registry
from handicate.records import Metric, Requirement

Name = Annotated[str, Field(min_length=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0)]
Seconds = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]
KubernetesName = Annotated[str, Field(max_length=63, pattern=r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$")]
Dtype = Literal["auto", "bf16", "fp32"]
Quantize = Literal["auto", "none", "4bit"]


def _server_url(url: str, example: str, advice: str = "") -> SplitResult:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"must look like {example}")
    if parts.username or parts.password or parts.query:
        raise ValueError(f"must hold no credentials or query{advice}")
    return parts


def api_root(url: str) -> str:
    advice = ". Put the key in HANDICATE_JUDGE_API_KEY or HANDICATE_POLICY_API_KEY"
    has_path = _server_url(url, "http://host:8000/v1", advice).path.strip("/")
    return url.rstrip("/") + ("" if has_path else "/v1")


def server_address(url: str) -> str:
    if _server_url(url, "http://host:8000").fragment:
        raise ValueError("must hold no credentials or query, and no #fragment")
    return url.rstrip("/")


_FUNCTION = ".+:[^:/ ]+"


def is_function(name: str) -> bool:
    """Whether a name points to the user's code, as `file.py:name` or `module:name`."""
    return re.fullmatch(_FUNCTION, name) is not None


def _function(name: str) -> str:
    if not is_function(name):
        raise ValueError(f"expected file.py:name or module:name, not {name!r:.60}")
    return name


def _metric_names() -> list[str]:
    return [*get_args(Metric), *registry.scorers_for_metrics()]


def _metric(name: str) -> str:
    if name not in _metric_names() and not is_function(name):
        raise ValueError(f"expected {', '.join(_metric_names())}, file.py:name or module:name, not {name!r:.60}")
    return name


ApiRoot = Annotated[Name, AfterValidator(api_root)]
# The patterns are for the CRD, so that Kubernetes refuses what the validators would.
FunctionName = Annotated[str, AfterValidator(_function), Field(json_schema_extra={"pattern": f"^{_FUNCTION}$"})]
MetricName = Annotated[
    str,
    AfterValidator(_metric),
    Field(json_schema_extra={"pattern": f"^({'|'.join(_metric_names())}|{_FUNCTION})$"}),
]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _no_stray_booleans(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[info.field_name or ""].annotation is not bool:
            raise ValueError("expected a number or text, but YAML reads this as true or false. Quote it if it is text")
        return value


class PolicyConfig(Section):
    model: Name = "Qwen/Qwen2.5-3B-Instruct"
    system_prompt: str | None = None
    trust_remote_code: bool = False
    max_new_tokens: Size = 256
    max_prompt_tokens: Size = 2048
    engine: Literal["auto", "transformers", "vllm"] = "auto"
    fast_paths: bool = True
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    dtype: Dtype = "auto"
    quantize: Quantize = "auto"
    memory_gb: Rate | None = None
    url: ApiRoot | None = None
    adapter_dir: Name | None = None
    patience: Seconds = 600.0


class JudgeConfig(Section):
    enabled: bool = True
    model: Name = "Qwen/Qwen2.5-7B-Instruct"
    trust_remote_code: bool = False
    dtype: Dtype = "auto"
    quantize: Quantize = "auto"
    url: ApiRoot | None = None
    accept_threshold: Share = 0.7
    reference_weight: Share = 0.5
    rubrics: Name | None = None
    max_new_tokens: Size = 160
    max_unscored: Annotated[float, Field(ge=0, lt=1)] = 0.2
    concurrency: Annotated[int, Field(ge=1, le=1024)] = 16
    timeout: Rate = 120.0
    retries: Annotated[int, Field(ge=0, le=10)] = 2
    patience: Seconds = 600.0
    api_key_env: Name = "HANDICATE_JUDGE_API_KEY"
    extra_body: dict[str, Any] = {}


class RewardConfig(Section):
    function: FunctionName | None = None
    max_unscored: Annotated[float, Field(ge=0, lt=1)] = 0.2


class AuditConfig(Section):
    on_failure: Literal["stop", "continue"] = "stop"
    tasks: Count = 64
    pairs: Name | None = None


class SourceConfig(Section):
    source: Name | None = None
    config: Name | None = None
    split: Name = "train"


class CorpusConfig(SourceConfig):
    text_column: Name | None = None
    inbox: bool = False


class QuestionColumns(Section):
    prompt_column: Name | None = None
    answer_column: Name | None = None
    metric: MetricName = "f1"

    @property
    def reference_metric(self) -> Metric | None:
        """The metric, if it is one of those that compare an answer with a reference."""
        return next((metric for metric in get_args(Metric) if metric == self.metric), None)


class PromptsConfig(SourceConfig, QuestionColumns):
    per_round: Size = 200


class EnvironmentConfig(Section):
    name: Name | None = None
    url: Annotated[Name, AfterValidator(server_address)] | None = None
    level: Literal["standard", "hard"] | None = None
    outputs: Literal["full", "brief"] | None = None
    options: dict[str, Any] = {}
    scenarios: Name | None = None
    tiers: Annotated[tuple[Name, ...], Field(min_length=1)] | None = None
    share: Share = 0.5
    episodes: Size = 200
    demonstrations: Count = 400
    demonstration_pool: Annotated[int, Field(ge=0, le=100_000)] = 0
    turn_draws: Annotated[int, Field(ge=0, le=256)] = 0
    grpo_cases: Annotated[int, Field(ge=0, le=100_000)] = 0
    eval_variants: Annotated[int, Field(ge=0, le=1000)] = 4
    max_turns: Size = 20
    max_tokens: Size = 4096
    turn_tokens: Size = 128


class CurateConfig(Section):
    documents: Size = 200
    style: Literal["closed-book", "open-book"] = "closed-book"
    min_chars: Size = 40
    chunk_chars: Annotated[int, Field(ge=100, le=100_000)] = 3000
    passage_chars: Size = 600
    passages: Size | None = None
    questions: Count = 3
    notes: Count = 4
    grounding: Share = 1.0
    answers: Literal["auto", "short", "sentences"] = "auto"
    wordings: Count = 16
    least_wordings: Count = 0
    restudy: Size = 3
    reviews: Count = 1000
    review_wordings: Count = 4


class TrainConfig(Section):
    generations: Annotated[int, Field(ge=2, le=256)] = 8
    sampled_tasks: Size = 800
    temperature: Rate = 1.0
    revisions: Count = 2
    frozen_depth: Annotated[float, Field(ge=0, lt=1)] = 0.0
    distill_epochs: Count = 2
    distill_learning_rate: Rate = 2e-4
    distill_boost: Annotated[float, Field(ge=1, le=100)] = 1.0
    review_rate: Annotated[float, Field(gt=0, le=1)] = 1.0
    blend: Annotated[float, Field(ge=0, lt=1)] = 0.0
    distill_batch: Size = 16
    teacher: bool = False
    steps: Count = 200
    prompts_per_step: Size = 8
    learning_rate: Rate = 1e-5
    cut_off_penalty: Share = 0.0
    schedule: Literal["constant", "linear"] = "constant"
    lora_r: Size = 16
    lora_alpha: Size = 32
    gpus: Annotated[int, Field(ge=1, le=16)] = 1
    nodes: Annotated[int, Field(ge=1, le=64)] = 1
    runtime: KubernetesName = "torch-distributed"
    queue: KubernetesName | None = None
    checkpoint_seconds: Seconds = 120.0
    watch: bool = True
    report_to: tuple[Literal["tensorboard", "mlflow", "wandb"], ...] = ()
    log_dir: Name | None = None

    @property
    def world_size(self) -> int:
        """How many processes share each step."""
        return self.gpus * self.nodes


class ReplayConfig(Section):
    fraction: Annotated[float, Field(ge=0, le=0.9)] = 0.15
    max_items: Count = 512
    source: Name | None = None


class ChatConfig(Section):
    weight: Annotated[float, Field(ge=0)] = 0.5
    prompts: Size = 240
    batch: Size = 2
    every: Size = 1
    trim: Annotated[float, Field(ge=0, le=100)] = 0.0
    guard_prompts: Annotated[int, Field(ge=2, le=48)] = 48


class EvalConfig(QuestionColumns):
    source: Name | None = "data/eval_heldout.jsonl"
    tolerance: Annotated[float, Field(ge=0)] = 0.0
    require: Requirement = "no-regression"
    sealed: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    by_stage: bool = False
    allow_unreviewed: bool = False
    guards: tuple[Literal["contains", "chat"], ...] = ("contains", "chat")


class PublishConfig(Section):
    repo: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+$")] | None = None
    private: bool = True


class Config(Section):
    store: Name
    preset: Literal["cpu", "tiny"] | None = None
    rounds: Size = 5
    seed: Count = 42
    discard_raw: bool = True
    patience: Seconds = 600.0
    policy: PolicyConfig = PolicyConfig()
    judge: JudgeConfig = JudgeConfig()
    reward: RewardConfig = RewardConfig()
    audit: AuditConfig = AuditConfig()
    corpus: CorpusConfig = CorpusConfig()
    prompts: PromptsConfig = PromptsConfig()
    environment: EnvironmentConfig = EnvironmentConfig()
    curate: CurateConfig = CurateConfig()
    train: TrainConfig = TrainConfig()
    replay: ReplayConfig = ReplayConfig()
    chat: ChatConfig = ChatConfig()
    eval: EvalConfig = EvalConfig()
    publish: PublishConfig = PublishConfig()

    _given_keys: frozenset[str] | None = PrivateAttr(default=None)
    """The keys that the user set, while the preset has yet to be fitted to the data."""

    @property
    def needs_judge(self) -> bool:
        """Whether a judge model is used. An environment scores its own episodes."""
        return self.judge.enabled and bool(self.corpus.source or self.prompts.source)

    @property
    def trims(self) -> bool:
        """Whether distillation ends by trimming and mending. A `chat.weight` of 0 turns all chat protection off."""
        return bool(self.chat.trim and self.chat.weight)

    @property
    def teaches_facts(self) -> bool:
        """Whether the policy is to know the corpus by heart."""
        return bool(self.corpus.source) and self.curate.style == "closed-book"

    @model_validator(mode="after")
    def _can_learn(self) -> Self:
        if not (self.corpus.source or self.prompts.source or self.environment.name):
            raise ValueError("there is nothing to learn from. Set corpus.source, prompts.source or environment.name")
        if not (self.eval.source or self.environment.name):
            raise ValueError("there is no eval to gate on. Set eval.source")
        if self.corpus.source and not self.judge.enabled:
            raise ValueError(
                "judge.enabled is false, but it is the judge that writes tasks from a corpus. "
                "Train on prompts.source or environment.name alone, or enable the judge"
            )
        if self.reward.function and not (self.corpus.source or self.prompts.source):
            raise ValueError(
                "reward.function scores answers to prompts, and an environment scores its own episodes. "
                "Set prompts.source, or unset reward.function"
            )
        if self.train.steps == 0 and self.train.distill_epochs == 0:
            raise ValueError("train.steps and train.distill_epochs are both 0, so nothing would train. Raise one")
        if self.policy.url and self.policy.engine == "transformers":
            raise ValueError("policy.url names a vLLM server, but policy.engine is transformers. Unset one")
        if not self.policy.fast_paths and (self.policy.url or self.policy.engine == "vllm"):
            raise ValueError("policy.fast_paths is false, which rules out vLLM. Unset policy.url and policy.engine")
        if self.train.prompts_per_step % self.train.world_size:
            raise ValueError(
                "train.prompts_per_step must be a multiple of train.gpus times train.nodes, "
                "as each GPU takes whole groups"
            )
        if self.curate.min_chars > self.curate.chunk_chars // 2:
            raise ValueError("curate.min_chars is over half of curate.chunk_chars, which would drop chunks. Lower it")
        return self
