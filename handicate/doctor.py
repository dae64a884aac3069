"""Whether this machine can run a config. Only the models' configs are downloaded, unless the engines are tried."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from transformers import AutoConfig

from handicate import preflight
from handicate.config import Config
from handicate.config.schema import JudgeConfig, PolicyConfig
from handicate.data.prompts import read_prompts
from handicate.data.sources import is_readable
from handicate.errors import HandicateError
from handicate.models.engines.vllm import connection
from handicate.models.hardware import GB, Machine
from handicate.models.hub import has_weights
from handicate.models.memory.estimate import Job, resting
from handicate.models.memory.plan import Plan, Wanted, make_plan
from handicate.models.memory.shapes import Shape, read_shape, shape_of
from handicate.models.memory.workload import judge_workload, policy_workload
from handicate.models.out_of_memory import CURE
from handicate.resources import Resources
from handicate.rewards.judge.local import LocalJudge
from handicate.store.store import Store

_QWEN_SIZES = ("num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads")
_DEFAULT_MODELS = {
    PolicyConfig().model: ((36, 2048, 11008, 16, 2), {"vocab_size": 151_936, "tie_word_embeddings": True}),
    JudgeConfig().model: ((28, 3584, 18944, 28, 4), {"vocab_size": 152_064}),
}
"""So that their plan can be made with no network."""


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


class Diagnosis(NamedTuple):
    checks: list[Check]
    plan: dict[str, Any] | None

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def diagnose(config: Config, gpu_gb: float | None = None) -> Diagnosis:
    """Run every check that the earlier ones leave possible. With `gpu_gb`, plan for such a card and load nothing."""
    doctor = _Doctor(config, gpu_gb)
    has_device = doctor.check("device", doctor.device)
    if has_device and doctor.check("memory", doctor.memory):
        doctor.check("dtype", doctor.dtype)
    if gpu_gb is None:
        can_load = doctor.check("models", doctor.models) and all(check.passed for check in doctor.checks)
        if doctor.check("servers", doctor.servers) and can_load:
            doctor.check("engines", doctor.engines)
    return Diagnosis(doctor.checks, doctor.summary)


class _Doctor:
    """Each check returns what it found, or raises what is wrong."""

    machine: Machine
    plan: Plan

    def __init__(self, config: Config, gpu_gb: float | None) -> None:
        self.config = config
        self.gpu_gb = gpu_gb
        self.resources = Resources(config, Store(config.store).ledger)
        self.checks: list[Check] = []
        self.summary: dict[str, Any] | None = None

    def check(self, name: str, examine: Callable[[], str]) -> bool:
        try:
            self.checks.append(Check(name, True, examine()))
        except HandicateError as error:
            self.checks.append(Check(name, False, str(error)))
        return self.checks[-1].passed

    def device(self) -> str:
        if self.gpu_gb is not None:
            self.machine = Machine("cuda", has_bf16=True, free=int(self.gpu_gb * GB))
            return f"A CUDA GPU with bf16 and {self.gpu_gb:g} GB free is assumed."
        self.machine = self.resources.machine
        preflight.check_machine(self.config.train)
        untried = "" if self.machine.device == "cpu" else " Handicate has not been tried on this kind of device."
        return f"{self.machine.device}, with {self.machine.free / GB:.1f} GB to use.{untried}"

    def memory(self) -> str:
        config = self.config
        policy = Wanted(self._shape(config.policy.model, "policy_ref"), policy_workload(config, trains=True))
        judge = None
        if self.resources.loads_judge:
            judge = Wanted(self._shape(config.judge.model, "judge_ref"), judge_workload(config))
        self.plan = _for_the_prompts(make_plan(config, self.machine, policy, judge), config)
        self.summary = _summary(self.plan)
        if not self.plan.fits:
            raise HandicateError(f"The smallest plan needs {self.plan}. {CURE}")
        return f"The run needs {self.plan}."

    def _shape(self, name: str, ref: str) -> Shape:
        if name not in _DEFAULT_MODELS:
            return read_shape(getattr(self.resources, ref))
        sizes, settings = _DEFAULT_MODELS[name]
        return shape_of(AutoConfig.for_model("qwen2", **dict(zip(_QWEN_SIZES, sizes, strict=True)), **settings))

    def dtype(self) -> str:
        if self.machine.has_bf16:
            return "The device has bf16."
        if any(job.hardware.dtype.itemsize == 2 for job in self.plan.jobs):
            return "The config asks for bf16, which this device only emulates. `auto` is several times faster here."
        return "The device has no bf16 that is known to be fast, so models run in fp32."

    def models(self) -> str:
        refs = [self.resources.policy_ref, *([self.resources.judge_ref] if self.resources.loads_judge else [])]
        return " ".join(f"{ref.name} {'is on disk' if has_weights(ref) else 'will be downloaded'}." for ref in refs)

    def servers(self) -> str:
        config = self.config
        found = []
        if config.needs_judge and config.judge.url:
            _ = self.resources.judge_backend
            found.append(f"The judge at {config.judge.url} gives a verdict.")
        if config.policy.url:
            version = connection.client_for(config.policy).check_serves(self.resources.policy_ref.name)
            found.append(f"vLLM {version} at {config.policy.url} serves the policy.")
        return " ".join(found) or "None is needed."

    def engines(self) -> str:
        """Load each model that is on disk, which makes its engine prove itself."""
        resources = self.resources
        found = []
        if resources.loads_judge and has_weights(resources.judge_ref):
            judge = resources.judge_backend
            assert isinstance(judge, LocalJudge)
            found.append(_engine("judge", judge.choice.why_plain, judge.choice.failed_check))
        if not has_weights(resources.policy_ref):
            return " ".join([*found, "The policy's engine will be checked once it is downloaded."])
        policy = resources.policy
        found.append(_engine("policy", policy.choice.why_plain, policy.choice.failed_check))
        if connection.wanted(self.config.policy, policy.hardware):
            if policy.engine is policy.in_process:
                raise HandicateError("vLLM cannot be used, for the reason above. A run would generate without it.")
            found.append(f"So does {policy.engine.name}, which generates.")
        return " ".join(found)


def _engine(role: str, why_plain: str | None, failed_check: bool) -> str:
    if why_plain is None:
        return f"The {role}'s fast engine agrees with plain transformers."
    text = f"The {role} runs on plain transformers: {why_plain}."
    if failed_check:
        raise HandicateError(text)
    return text


def _for_the_prompts(plan: Plan, config: Config) -> Plan:
    """A plan is made for the longest prompt that is allowed. This is the same one, at work on the user's own."""
    if not is_readable(config.prompts.source, online=False):
        return plan
    lengths = [sum(len(turn.content) for turn in task.turns) for task in read_prompts(config.prompts)]
    longest = max(lengths, default=0)
    policy = plan.policy and plan.policy._replace(work=policy_workload(config, trains=True, longest_prompt=longest))
    judge = plan.judge and plan.judge._replace(work=judge_workload(config, longest))
    return replace(plan, policy=policy, judge=judge)


def _summary(plan: Plan) -> dict[str, Any]:
    return {
        "fits": plan.fits,
        "peak_gb": round(plan.peak / GB, 2),
        "free_gb": round(plan.machine.free / GB, 2),
        "take_turns": plan.take_turns,
        "room_for_vllm": bool(plan.policy and plan.policy.hardware.room_for_vllm and plan.machine.device == "cuda"),
        "policy": plan.policy and _job_summary(plan.policy),
        "judge": plan.judge and _job_summary(plan.judge),
    }


def _job_summary(job: Job) -> dict[str, Any]:
    hardware = job.hardware
    return {
        "dtype": "bf16" if hardware.dtype.itemsize == 2 else "fp32",
        "quantize": "4bit" if hardware.is_4bit else "none",
        "weights_gb": round(resting(job) / GB, 2),
        "decode_tokens": hardware.decode_tokens,
        "train_tokens": hardware.train_tokens,
    }
