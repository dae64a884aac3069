"""The models and the environment of a run. Each loads when first needed, once a process."""

import os
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeVar

from handicate.agents.loading import load_environment
from handicate.config import Config
from handicate.environment import Environment, close
from handicate.errors import HandicateError
from handicate.models.hub import ModelRef, resolve
from handicate.models.out_of_memory import CURE, is_out_of_memory
from handicate.progress import log
from handicate.records import Adapter, derive_seed, digest
from handicate.rewards.choice import Scorers
from handicate.rewards.judge.backend import Backend
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.rubrics import Rubrics
from handicate.rewards.judge.scorer import JudgeScorer
from handicate.rewards.scorer import Scorer
from handicate.store.ledger import Ledger

if TYPE_CHECKING:
    from handicate.agents.play import Agent
    from handicate.models.hardware import Hardware, Machine
    from handicate.models.memory.plan import Plan
    from handicate.models.policy import Policy

MOST_RETRIES = 3
Purpose = Literal["train", "answer", "judge"]
"""What the models are loaded for: a run needs both, answering only the policy, and drafting only the judge."""
T = TypeVar("T")


class Resources:
    """What task kinds and stages work with. It reads the ledger's pinned revisions and audit, and writes nothing."""

    def __init__(self, config: Config, read_ledger: Callable[[], Ledger] = Ledger, purpose: Purpose = "train") -> None:
        self.config = config
        self.scorers = Scorers(config)
        self._read_ledger = read_ledger
        self._purpose = purpose
        self._adapter_to_restore: Adapter | None = None
        self._close_environment: Callable[[], object] = lambda: None
        self.halvings = 0
        """How often the plan's batches have been halved, after running out of memory."""

    @property
    def loads_judge(self) -> bool:
        """Whether this process runs a judge model itself."""
        is_used = self._purpose == "judge" or (self._purpose == "train" and self.config.needs_judge)
        return is_used and not self.config.judge.url

    @cached_property
    def machine(self) -> "Machine":
        from handicate.models.hardware import this_machine

        return this_machine(self.config.policy)

    @cached_property
    def plan(self) -> "Plan":
        """How the models share the device. It is made before either is loaded."""
        from handicate.models.memory.plan import Wanted, make_plan
        from handicate.models.memory.shapes import read_shape
        from handicate.models.memory.workload import judge_workload, policy_workload

        config = self.config
        policy = judge = None
        if self.loads_judge:
            judge = Wanted(read_shape(self.judge_ref), judge_workload(config))
        if self._purpose != "judge":
            policy = Wanted(read_shape(self.policy_ref), policy_workload(config, trains=self._purpose == "train"))
        plan = make_plan(config, self.machine, policy, judge)
        for _ in range(self.halvings):
            plan = plan.halved()
        return plan

    @property
    def hardware(self) -> "Hardware":
        """The policy's setup."""
        assert self.plan.policy is not None
        return self.plan.policy.hardware

    @cached_property
    def policy_ref(self) -> ModelRef:
        config = self.config.policy
        pinned = self._read_ledger().policy
        return resolve(config.model, pinned.revision if pinned else None, "policy.model", config.trust_remote_code)

    @cached_property
    def policy(self) -> "Policy":
        from handicate.models.policy import Policy

        config = self.config
        if self.plan.take_turns:
            self._release_judge()
        policy = Policy(
            self.policy_ref,
            config.policy,
            self.hardware,
            rank=config.train.lora_r,
            alpha=config.train.lora_alpha,
            seed=derive_seed(config.seed, "lora"),
        )
        policy.freeze(config.train.frozen_depth)
        if self._adapter_to_restore:
            policy.use(self._adapter_to_restore)
        return policy

    def engine_name(self) -> str:
        """What generates for the policy. The model is loaded only if that takes asking a vLLM server."""
        from handicate.models.engines.choose import engine_name

        return engine_name(self.config.policy, self.hardware, lambda: self.policy.engine)

    @cached_property
    def environment(self) -> Environment:
        environment = load_environment(self.config.environment)
        self._close_environment = weakref.finalize(self, close, environment)
        return environment

    def close(self) -> None:
        """Close the environment now. Otherwise that is done when these resources are dropped."""
        self._close_environment()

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

            assert self.plan.judge is not None
            backend = LocalJudge(self.judge_ref, self.plan.judge.hardware, self._make_room_for_judge)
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
        vars(self).pop("judge_backend", None)
        self._release_policy()

    def within_memory(self, work: Callable[[], T]) -> T:
        """Do work that is safe to repeat. If memory runs out, do it again with smaller batches."""
        while True:
            try:
                return work()
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            # Outside the handler, where no traceback holds on to the tensors.
            if self.halvings == MOST_RETRIES:
                raise HandicateError(f"Memory ran out, also with batches {2**MOST_RETRIES} times smaller. {CURE}")
            log.warning("Memory ran out, so the work goes on with batches of half the size.")
            self.halvings += 1
            vars(self).pop("plan", None)
            self.unload()

    def _make_room_for_judge(self) -> None:
        if self.plan.take_turns:
            self._release_policy()

    def _release_policy(self) -> None:
        from handicate.models.hardware import return_freed_memory

        if "policy" in vars(self):
            self._adapter_to_restore = self.policy.adapter()
        for name in ("agent", "policy"):
            vars(self).pop(name, None)
        return_freed_memory()

    def _release_judge(self) -> None:
        from handicate.models.hardware import return_freed_memory

        release = getattr(vars(self).get("judge_backend"), "release", None)
        if release:
            release()
            return_freed_memory()
