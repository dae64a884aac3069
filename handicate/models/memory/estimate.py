"""How many bytes a model takes, at rest and at work. All of it is pure. docs/hardware.md sets it against real peaks."""

from typing import NamedTuple

from handicate.models.batching import MAX_PACK_TOKENS, MAX_REPEATED
from handicate.models.engines.fast.engine import REMEMBERED_BYTES
from handicate.models.engines.fast.tape import TAPE_BYTES
from handicate.models.hardware import Hardware
from handicate.models.memory.shapes import Shape
from handicate.models.memory.workload import Workload
from handicate.models.moments import BATCH_TOKENS, MOMENT_BYTES

LIBRARIES = {"cpu": 800_000_000, "cuda": 500_000_000, "mps": 1_000_000_000}
"""On a CPU, the process before any model. On a GPU, the kernels' workspaces."""
BITS_FOR_SCALES = 0.13
LOGIT_BYTES = 12
"""A logit in fp32, its log-probability and its gradient."""
PLAIN_ACTIVATIONS = 2.2
"""How many times the fast engine's activations transformers and PEFT keep."""
CACHE_COPIES = 2
"""Rows are copied into a batch, and again when finished ones are dropped."""
SOLVING_BYTES = 20
"""For a number of the moment that is being solved: it and its factors in fp64, and its own fp32."""


class Job(NamedTuple):
    """A model, how it is set up, and what it has to do."""

    shape: Shape
    hardware: Hardware
    work: Workload

    @property
    def is_fast(self) -> bool:
        return self.shape.is_fast and self.hardware.fast_paths and not self.hardware.is_4bit


def resting(job: Job) -> float:
    """The weights, with the LoRA and its untrained copy."""
    shape = job.shape
    size = job.hardware.dtype.itemsize
    bits = shape.stored_bits or (4 if job.hardware.is_4bit else None)
    linear = shape.linear * ((bits + BITS_FOR_SCALES) / 8 if bits else size)
    return linear + shape.other * size + 2 * _lora_bytes(job)


def working(job: Job) -> float:
    """The most that it takes on top of that. On a GPU, training can do with this by recomputing activations."""
    remembered = REMEMBERED_BYTES if job.work.plays_episodes and job.is_fast else 0
    generating = _generating(job) + remembered
    if not (job.work.examples or job.work.groups):
        return generating
    gradients_and_adam = 3 * _lora_bytes(job)
    return gradients_and_adam + max(generating, _distilling(job), _trimming(job), _grpo(job))


def _lora_bytes(job: Job) -> int:
    return 4 * job.work.lora_rank * job.shape.lora_per_rank


def _layer_bytes(job: Job) -> float:
    """What one layer computes for one token."""
    numbers = 3 * job.shape.intermediate + 8 * job.shape.hidden
    return numbers * job.hardware.dtype.itemsize * (1 if job.is_fast else PLAIN_ACTIVATIONS)


def _generating(job: Job) -> float:
    shape, hardware, work = job
    batch = max(hardware.decode_tokens, work.group_size * work.longest)
    tokens = min(batch, work.rows * work.longest)
    keeps_only_states = shape.is_encoder_decoder and job.is_fast
    cached = shape.hidden if keeps_only_states else shape.cache_per_token
    cache = CACHE_COPIES * tokens * cached * hardware.dtype.itemsize
    read_at_once = min(tokens, MAX_PACK_TOKENS) if job.is_fast else tokens
    logits = tokens / work.longest * shape.vocabulary * LOGIT_BYTES
    return cache + read_at_once * _layer_bytes(job) / 2 + logits


def _distilling(job: Job) -> float:
    work = job.work
    if not work.examples:
        return 0
    tokens = min(work.examples * work.longest, max(job.hardware.train_tokens, work.longest))
    targets = min(max(job.hardware.train_tokens, work.answer), work.examples * work.answer)
    return _training_pass(job, tokens, targets)


def _trimming(job: Job) -> float:
    """A layer has four inputs: three as wide as the model, and one as wide as its MLP."""
    shape, hardware, work = job
    if not work.trimmed_share:
        return 0
    widths = [shape.hidden] * 3 + [shape.intermediate]
    layers = work.trimmed_share * shape.layers
    moments = min(MOMENT_BYTES, 4 * layers * sum(width**2 for width in widths))
    per_token = layers * sum(widths) + CACHE_COPIES * shape.cache_per_token
    measuring = max(BATCH_TOKENS, work.longest) * per_token * hardware.dtype.itemsize
    return moments + max(measuring, SOLVING_BYTES * shape.intermediate**2)


def _grpo(job: Job) -> float:
    shape, hardware, work = job
    if not work.groups:
        return 0
    answers = work.group_size * work.answer
    step = work.groups * (work.prompt + answers)
    if hardware.strict_packs:
        least = work.longest
    elif job.is_fast:
        least = min(work.prompt + answers, round(work.prompt / MAX_REPEATED) + work.answer)
    else:
        least = work.group_size * work.longest
    tokens = max(min(step, hardware.train_tokens), least)
    targets = min(tokens, max(hardware.train_tokens, tokens - work.prompt), work.groups * answers)
    has_tape = job.is_fast and hardware.device == "cpu"
    tape = min(TAPE_BYTES, step * shape.layers * _layer_bytes(job) / 2) if has_tape else 0
    return tape + _training_pass(job, tokens, targets)


def _training_pass(job: Job, tokens: int, targets: int) -> float:
    shape, hardware, _ = job
    recomputes = hardware.device == "cuda" or (hardware.checkpointing and not job.is_fast)
    if recomputes:
        per_token = shape.layers * shape.hidden * hardware.dtype.itemsize + 2 * _layer_bytes(job)
    else:
        per_token = shape.layers * _layer_bytes(job)
    return tokens * per_token + targets * shape.vocabulary * LOGIT_BYTES
