"""Every setting, with its default and range. docs/configuration.md explains them."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from handicate.records import Metric, Requirement

Name = Annotated[str, Field(min_length=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]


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
    max_new_tokens: Size = 256
    max_prompt_tokens: Size = 2048


class JudgeConfig(Section):
    model: Name = "Qwen/Qwen2.5-7B-Instruct"
    url: Name | None = None
    accept_threshold: Share = 0.7
    reference_weight: Share = 0.5
    rubrics: Name | None = None
    max_new_tokens: Size = 160
    max_unscored: Annotated[float, Field(ge=0, lt=1)] = 0.2
    concurrency: Annotated[int, Field(ge=1, le=1024)] = 16
    timeout: Rate = 120.0
    retries: Annotated[int, Field(ge=0, le=10)] = 2
    api_key_env: Name = "HANDICATE_JUDGE_API_KEY"
    extra_body: dict[str, Any] = {}

    @field_validator("url")
    @classmethod
    def _api_root(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must look like http://host:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("must hold no credentials or query. Put the key in HANDICATE_JUDGE_API_KEY")
        return url.rstrip("/") + ("" if parts.path.strip("/") else "/v1")


class SourceConfig(Section):
    source: Name | None = None
    config: Name | None = None
    split: Name = "train"


class CorpusConfig(SourceConfig):
    text_column: Name | None = None


class QuestionColumns(Section):
    prompt_column: Name | None = None
    answer_column: Name | None = None
    metric: Metric = "f1"


class PromptsConfig(SourceConfig, QuestionColumns):
    per_round: Size = 200


class EnvironmentConfig(Section):
    name: Name | None = None
    share: Share = 0.5
    max_turns: Size = 20

    @field_validator("name")
    @classmethod
    def _unset(cls, name: str | None) -> None:
        if name is not None:
            raise ValueError("this version has no environments. Use corpus.source or prompts.source")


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


class TrainConfig(Section):
    generations: Annotated[int, Field(ge=2, le=256)] = 8
    sampled_tasks: Size = 800
    temperature: Rate = 1.0
    revisions: Count = 2
    distill_epochs: Count = 2
    distill_learning_rate: Rate = 2e-4
    distill_batch: Size = 16
    steps: Count = 200
    prompts_per_step: Size = 8
    learning_rate: Rate = 1e-5
    cut_off_penalty: Share = 0.0
    lora_r: Size = 16
    lora_alpha: Size = 32


class ReplayConfig(Section):
    fraction: Annotated[float, Field(ge=0, le=0.9)] = 0.15
    max_items: Count = 512
    source: Name | None = None


class EvalConfig(QuestionColumns):
    source: Name = "data/eval_heldout.jsonl"
    tolerance: Annotated[float, Field(ge=0)] = 0.0
    require: Requirement = "no-regression"
    by_stage: bool = False


class PublishConfig(Section):
    repo: Name | None = None
    private: bool = True

    @field_validator("repo")
    @classmethod
    def _unset(cls, repo: str | None) -> None:
        if repo is not None:
            raise ValueError("this version cannot push to the Hub. Use `handicate export`, then `hf upload`")


class Config(Section):
    store: Name
    preset: Literal["cpu", "tiny"] | None = None
    rounds: Size = 5
    seed: Count = 42
    discard_raw: bool = True
    policy: PolicyConfig = PolicyConfig()
    judge: JudgeConfig = JudgeConfig()
    corpus: CorpusConfig = CorpusConfig()
    prompts: PromptsConfig = PromptsConfig()
    environment: EnvironmentConfig = EnvironmentConfig()
    curate: CurateConfig = CurateConfig()
    train: TrainConfig = TrainConfig()
    replay: ReplayConfig = ReplayConfig()
    eval: EvalConfig = EvalConfig()
    publish: PublishConfig = PublishConfig()

    @model_validator(mode="after")
    def _can_learn(self) -> Self:
        if self.corpus.source is None and self.prompts.source is None:
            raise ValueError("there is nothing to learn from. Set corpus.source or prompts.source")
        if self.train.steps == 0 and self.train.distill_epochs == 0:
            raise ValueError("train.steps and train.distill_epochs are both 0, so nothing would train. Raise one")
        if self.curate.min_chars > self.curate.chunk_chars // 2:
            raise ValueError("curate.min_chars is over half of curate.chunk_chars, which would drop chunks. Lower it")
        return self
