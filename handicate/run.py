"""What a step works with: the config, the store, and models that load when first needed, once a process."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from handicate.agents.loading import eval_cases, load_environment
from handicate.config import Config
from handicate.data.contamination import EvalGuard
from handicate.data.questions import read_eval
from handicate.environment import Environment
from handicate.errors import InputError
from handicate.models.hub import ModelRef, resolve
from handicate.records import Adapter, EvalItem, derive_seed
from handicate.rewards.judge.backend import Backend
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.rubrics import Rubrics
from handicate.store.store import Store
from handicate.store.writer import Writer
from handicate.tasks.curriculum import Curriculum, CurriculumState

if TYPE_CHECKING:
    from handicate.agents.play import Agent
    from handicate.models.hardware import Hardware
    from handicate.models.policy import Policy


class Run:
    writer: Writer
    """Set while the store's lease is held."""

    def __init__(self, config: Config) -> None:
        self.config, self.store = config, Store(config.store)

    def seed(self, *purpose: object) -> int:
        """A seed that depends on nothing that ran before, so a resumed round repeats an unbroken one."""
        return derive_seed(self.config.seed, *purpose)

    def champion(self) -> Adapter | None:
        ledger = self.store.ledger()
        return self.store.round_adapter(ledger, ledger.champion)

    @cached_property
    def eval_items(self) -> list[EvalItem]:
        """The store's frozen copy, or before the first round what the config names."""
        return self.store.eval_items(self.store.ledger()) or self.configured_eval()

    def configured_eval(self) -> list[EvalItem]:
        config = self.config
        items = read_eval(config.eval) if config.eval.source else []
        cases = eval_cases(self.environment, config.environment) if config.environment.name else []
        if clash := {item.id for item in items} & {item.id for item in cases}:
            raise InputError(f"{config.eval.source}: the id {min(clash)!r} is one of the environment's. Change it.")
        return items + cases

    @cached_property
    def environment(self) -> Environment:
        return load_environment(self.config.environment)

    @cached_property
    def agent(self) -> "Agent":
        from handicate.agents.play import Agent

        return Agent(self.policy, self.environment, self.config.environment)

    def curriculum(self, name: str, states: Mapping[str, CurriculumState]) -> Curriculum:
        return Curriculum(states.get(name, CurriculumState()), self.seed("curriculum", name))

    def unload(self) -> None:
        """Let go of the models. They load again when next needed."""
        for name in ("agent", "policy", "backend"):
            vars(self).pop(name, None)

    @cached_property
    def guard(self) -> EvalGuard:
        return EvalGuard([item for item in self.eval_items if not item.case])

    @cached_property
    def rubrics(self) -> Rubrics:
        return Rubrics(self.config.judge.rubrics)

    @cached_property
    def policy_ref(self) -> ModelRef:
        config, pinned = self.config.policy, self.store.ledger().policy
        return resolve(config.model, pinned.revision if pinned else None, "policy.model", config.trust_remote_code)

    @cached_property
    def judge_ref(self) -> ModelRef:
        config, pinned = self.config.judge, self.store.ledger().judge_revisions
        return resolve(config.model, pinned.get(config.model), "judge.model", config.trust_remote_code)

    @cached_property
    def hardware(self) -> "Hardware":
        from handicate.models.hardware import detect

        return detect()

    @cached_property
    def policy(self) -> "Policy":
        from handicate.models.policy import Policy

        train = self.config.train
        return Policy(
            self.policy_ref,
            self.config.policy,
            self.hardware,
            rank=train.lora_r,
            alpha=train.lora_alpha,
            seed=self.seed("lora"),
        )

    @cached_property
    def backend(self) -> Backend:
        config = self.config.judge
        backend: Backend
        if config.url:
            from handicate.rewards.judge.server import ServerJudge

            backend = ServerJudge(config, os.environ.get(config.api_key_env))
        else:
            from handicate.rewards.judge.local import LocalJudge

            backend = LocalJudge(self.judge_ref, self.hardware)
        Judge(backend, self.rubrics, config).probe()
        return backend

    def judge(self) -> Judge:
        return Judge(self.backend, self.rubrics, self.config.judge, self.store.ledger().audit)
