"""Choosing how a run's models share the device. All of it is pure."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from handicate.config import Config
from handicate.config.schema import JudgeConfig, PolicyConfig
from handicate.models.engines.vllm.process import LEAST_SPARE, SPARE_SHARE
from handicate.models.hardware import GB, Machine, roomy
from handicate.models.memory.estimate import LIBRARIES, Job, resting, working
from handicate.models.memory.shapes import Shape
from handicate.models.memory.workload import Workload, judges_while_training

USABLE_SHARE = 0.92
"""The rest is lost between the allocator's blocks."""
MOST_HALVINGS = 4
"""With batches smaller than this, a run is slower than with 4-bit weights."""


class Wanted(NamedTuple):
    """A model that is to be loaded."""

    shape: Shape
    work: Workload


@dataclass(frozen=True)
class Plan:
    """How each model is set up. One that this process does not load is None."""

    machine: Machine
    policy: Job | None
    judge: Job | None
    take_turns: bool = False
    """Whether each model is unloaded before the other loads."""

    @property
    def jobs(self) -> list[Job]:
        return [job for job in (self.policy, self.judge) if job]

    def peak_of(self, job: Job) -> float:
        """The bytes in use while this model works."""
        loaded = [job] if self.take_turns else self.jobs
        return LIBRARIES[self.machine.device] + sum(map(resting, loaded)) + working(job)

    @property
    def peak(self) -> float:
        return max(map(self.peak_of, self.jobs))

    @property
    def usable(self) -> float:
        return USABLE_SHARE * self.machine.free

    @property
    def fits(self) -> bool:
        return self.peak <= self.usable

    def halved(self) -> "Plan":
        """The same with batches of half the size."""
        return replace(self, policy=_halved(self.policy), judge=_halved(self.judge))

    def __str__(self) -> str:
        models = [_describe(role, job) for role, job in (("policy", self.policy), ("judge", self.judge)) if job]
        turns = ["they take turns"] if self.take_turns else []
        return f"about {self.peak / GB:.1f} GB of {self.machine.free / GB:.1f}: {'; '.join(models + turns)}"


def make_plan(config: Config, machine: Machine, policy: Wanted | None, judge: Wanted | None) -> Plan:
    """The first plan that fits, or else the smallest. Turns come first, then smaller batches, then four bits."""
    plans = [_with_batches_that_fit(plan) for plan in _arrangements(config, machine, policy, judge)]
    smallest = min(plans, key=lambda plan: plan.peak)
    return _with_room_for_vllm_decided(next((plan for plan in plans if plan.fits), smallest))


def _with_batches_that_fit(plan: Plan) -> Plan:
    """Halve each model's batches until its work fits, or may be halved no further."""

    def fitted(job: Job | None) -> Job | None:
        for _ in range(MOST_HALVINGS):
            if job and plan.peak_of(job) > plan.usable:
                job = _halved(job)
        return job

    return replace(plan, policy=fitted(plan.policy), judge=fitted(plan.judge))


def _arrangements(config: Config, machine: Machine, policy: Wanted | None, judge: Wanted | None) -> Iterator[Plan]:
    """The judge loses precision before the policy does, whose adapter is the result."""
    may_take_turns = policy and judge and not judges_while_training(config)
    for policy_job in _jobs(policy, config.policy, machine, config.policy.fast_paths):
        for judge_job in _jobs(judge, config.judge, machine, config.policy.fast_paths):
            together = Plan(machine, policy_job, judge_job)
            yield replace(together, take_turns=True) if may_take_turns and not together.fits else together


def _jobs(
    wanted: Wanted | None, config: PolicyConfig | JudgeConfig, machine: Machine, fast_paths: bool
) -> list[Job | None]:
    """The ways in which the config lets a model be loaded, best first."""
    if wanted is None:
        return [None]
    hardware = replace(roomy(machine, config.dtype), fast_paths=fast_paths)
    whole = Job(wanted.shape, hardware, wanted.work)
    four_bits = Job(wanted.shape, replace(hardware, is_4bit=True), wanted.work)
    if config.quantize == "none" or wanted.shape.stored_bits:
        return [whole]
    if config.quantize == "4bit":
        return [four_bits]
    # A host's free memory changes by the minute, which must not change the model.
    return [whole, four_bits] if machine.device == "cuda" else [whole]


def _halved(job: Job | None) -> Job | None:
    if job is None:
        return None
    before = job.hardware
    after = replace(
        before,
        decode_tokens=before.decode_tokens // 2,
        train_tokens=before.train_tokens // 2,
        strict_packs=True,
        room_for_vllm=False,
    )
    return job._replace(hardware=after)


def _with_room_for_vllm_decided(plan: Plan) -> Plan:
    """vLLM gets a second copy of the policy only out of memory that nothing else needs."""
    policy = plan.policy
    if policy is None:
        return plan
    weights = resting(policy)
    server = weights + max(LEAST_SPARE, SPARE_SHARE * (plan.machine.free - 2 * weights))
    has_made_do = plan.take_turns or policy.hardware.is_4bit or policy.hardware.strict_packs
    has_room = not has_made_do and plan.peak + server <= plan.usable
    return replace(plan, policy=policy._replace(hardware=replace(policy.hardware, room_for_vllm=has_room)))


def _describe(role: str, job: Job) -> str:
    hardware = job.hardware
    text = f"the {role} as {hardware.name} ({resting(job) / GB:.1f} GB), generating {hardware.decode_tokens:,} tokens"
    if job.work.examples or job.work.groups:
        text += f" and training on {hardware.train_tokens:,}"
    return f"{text} at a time"
