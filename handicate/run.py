"""What a step works with: the config, the store, and models that load when first needed, once a process."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from handicate.config import Config
from handicate.data.contamination import EvalGuard
from handicate.data.questions import read_eval
from handicate.judges.backend import Backend
from handicate.judges.judge import Judge
from handicate.judges.rubrics import Rubrics
from handicate.models.hub import ModelRef, resolve
from handicate.records import Adapter, EvalItem, derive_seed
from handicate.store.store import Store
from handicate.store.writer import Writer

if TYPE_CHECKING:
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
        """The store's frozen copy, or before the first round the user's file."""
        return self.store.eval_items(self.store.ledger()) or read_eval(self.config.eval)

    @cached_property
    def guard(self) -> EvalGuard:
        return EvalGuard(self.eval_items)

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
            from handicate.judges.server import ServerJudge

            backend = ServerJudge(config, os.environ.get(config.api_key_env))
        else:
            from handicate.judges.local import LocalJudge

            backend = LocalJudge(self.judge_ref, self.hardware)
        Judge(backend, self.rubrics, config).probe()
        return backend

    def judge(self) -> Judge:
        return Judge(self.backend, self.rubrics, self.config.judge)
