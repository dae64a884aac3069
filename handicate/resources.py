"""The models and the environment of a run. Each loads when first needed, once a process."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from handicate import user_code
from handicate.agents.loading import environment_files, load_environment
from handicate.config import Config
from handicate.config.schema import is_function
from handicate.environment import Environment
from handicate.inputs import Inputs, files_at
from handicate.models.hub import ModelRef, resolve
from handicate.records import derive_seed, digest
from handicate.rewards.choice import Scorers
from handicate.rewards.judge.backend import Backend
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.rubrics import Rubrics, rubric_texts
from handicate.rewards.judge.scorer import JudgeScorer
from handicate.rewards.scorer import Scorer
from handicate.store.ledger import Ledger

if TYPE_CHECKING:
    from handicate.agents.play import Agent
    from handicate.models.hardware import Hardware
    from handicate.models.policy import Policy


class Resources:
    """What task kinds and stages work with. It reads the ledger's pinned revisions and audit, and writes nothing."""

    def __init__(self, config: Config, read_ledger: Callable[[], Ledger] = Ledger) -> None:
        self.config = config
        self.scorers = Scorers(config)
        self._read_ledger = read_ledger

    @cached_property
    def hardware(self) -> "Hardware":
        from handicate.models.hardware import detect

        return detect()

    @cached_property
    def policy_ref(self) -> ModelRef:
        config = self.config.policy
        pinned = self._read_ledger().policy
        return resolve(config.model, pinned.revision if pinned else None, "policy.model", config.trust_remote_code)

    @cached_property
    def policy(self) -> "Policy":
        from handicate.models.policy import Policy

        config = self.config
        return Policy(
            self.policy_ref,
            config.policy,
            self.hardware,
            rank=config.train.lora_r,
            alpha=config.train.lora_alpha,
            seed=derive_seed(config.seed, "lora"),
        )

    def engine_name(self) -> str:
        """What generates for the policy. The model is loaded only if that takes asking a vLLM server."""
        from handicate.models.engines.choose import engine_name

        return engine_name(self.config.policy, self.hardware, lambda: self.policy.engine)

    @cached_property
    def environment(self) -> Environment:
        return load_environment(self.config.environment)

    @cached_property
    def agent(self) -> "Agent":
        """The policy in the environment."""
        from handicate.agents.play import Agent

        return Agent(self.policy, self.environment, self.config.environment)

    @cached_property
    def rubrics(self) -> Rubrics:
        return Rubrics(self.config.judge.rubrics)

    @cached_property
    def judge_ref(self) -> ModelRef:
        config = self.config.judge
        pinned = self._read_ledger().judge_revisions
        return resolve(config.model, pinned.get(config.model), "judge.model", config.trust_remote_code)

    @cached_property
    def judge_backend(self) -> Backend:
        """The judge model, once it has given one real verdict."""
        config = self.config.judge
        backend: Backend
        if config.url:
            from handicate.rewards.judge.server import ServerJudge

            is_known = self._read_ledger().judge_server == digest(config.url)
            backend = ServerJudge(config, os.environ.get(config.api_key_env), is_known=is_known)
        else:
            from handicate.rewards.judge.local import LocalJudge

            backend = LocalJudge(self.judge_ref, self.hardware)
        Judge(backend, self.rubrics, config).probe()
        return backend

    def new_judge(self, *, remember: bool = False) -> Judge:
        return Judge(self.judge_backend, self.rubrics, self.config.judge, remember=remember)

    def new_reward(self, *, judge: Judge | None = None, expected_samples: int = 0) -> Scorer:
        """The training reward, with the judge calibrated by its audit in the ledger."""

        def make_judge() -> Scorer:
            chosen = judge or self.new_judge()
            audit = self._read_ledger().audit
            is_audited = audit is not None and audit.judge == chosen.digest
            return JudgeScorer(chosen, audit.calibration if audit and is_audited else None)

        return self.scorers.for_training(make_judge, expected_samples)

    def unload(self) -> None:
        """Let go of the models. They load again when next needed."""
        for name in ("agent", "policy", "judge_backend"):
            vars(self).pop(name, None)


def policy_inputs(config: Config) -> Inputs:
    """What decides the policy's answers, besides its adapter."""
    return Inputs.of(
        "policy.model",
        "policy.system_prompt",
        "policy.max_new_tokens",
        "policy.max_prompt_tokens",
        files=files_at(config.policy.model),
    )


def environment_inputs(config: Config) -> Inputs:
    """What decides the environment's scenarios and their results."""
    return Inputs.of(
        "environment.name",
        "environment.scenarios",
        "environment.tiers",
        files=environment_files(config.environment),
    )


def rubric_inputs(config: Config, *names: str) -> Inputs:
    texts = rubric_texts(config.judge.rubrics)
    return Inputs.of(values=[texts[name] for name in names])


def judge_inputs(config: Config) -> Inputs:
    """What decides the judge's reply to a prompt."""
    weights = [] if config.judge.url else files_at(config.judge.model)
    return Inputs.of("judge.model", "judge.url", "judge.extra_body", files=weights)


def metric_inputs(name: str | None) -> Inputs:
    """The user's code behind a metric or a reward function, if there is any."""
    return Inputs.of(files=user_code.source_files(name) if name and is_function(name) else [])


def reward_inputs(config: Config) -> Inputs:
    """What decides the training reward."""
    inputs = Inputs.of("reward.function", "judge.enabled")
    inputs |= metric_inputs(config.reward.function or config.prompts.metric)
    if config.needs_judge:
        inputs |= Inputs.of("judge.reference_weight") | judge_inputs(config) | rubric_inputs(config, "score")
    return inputs
