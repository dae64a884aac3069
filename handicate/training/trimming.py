"""Trimming an adapter: it goes on acting on its lesson, and acts less on ordinary chat.

A LoRA reads a layer's input x through its matrix A. Trimming puts in its place the T with the least

    mean over the lesson of |Tx - Ax|^2  +  strength * mean over ordinary chat of |Tx|^2
                                       +  strength * RECALL_WEIGHT * mean over its recalled tokens of |Tx|^2

That is a ridge regression, so it takes no gradient and no step.
"""

import random
from collections.abc import Sequence
from typing import Any

import torch
from peft.tuners.lora import LoraLayer, ParamWrapper
from torch import Tensor

from handicate.models.moments import MOMENT_BYTES, add_moments, sharing_an_input
from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.progress import log
from handicate.training.base_chats import BaseChat
from handicate.training.memorising import varied

LESSON_ROWS = 500
LESSON_TOKENS = 16_000
RECALL_WEIGHT = 2.0
RIDGE = 0.05
"""As a share of a typical feature's mean square. It drops what neither kind of text uses."""
Group = Sequence[Any]
"""LoRA layers that read one input."""


def trim_adapter(
    policy: Policy, conversations: Sequence[Row], chats: Sequence[BaseChat], strength: float, seed: int
) -> None:
    """Trim the layers that are trained, going by a sample of the conversations that they were taught."""
    log.info("  trimming the adapter")
    lesson = lesson_sample(conversations, random.Random(seed))
    groups = sharing_an_input(policy.model, _trained_layers(policy), lesson[0].inputs)
    trimmed: dict[Any, Tensor] = {}
    for own_groups in in_passes(groups, MOMENT_BYTES):
        trimmed |= _trimmed_matrices(policy, own_groups, lesson, chats, strength)
    with torch.no_grad():  # only now, so that every pass measures the same model
        for layer, matrix in trimmed.items():
            _a_of(layer).copy_(matrix)


def lesson_sample(conversations: Sequence[Row], rng: random.Random) -> list[Row]:
    """Rows with as many different answers as there is room for."""
    sample = []
    tokens = 0
    for row in varied(conversations, rng)[:LESSON_ROWS]:
        if tokens < LESSON_TOKENS:
            sample.append(row)
            tokens += len(row.inputs)
    return sample


def in_passes(groups: Sequence[Group], most_bytes: int) -> list[list[Group]]:
    """The groups, cut so that the moments of one pass fit in so many bytes. A pass has one group at least."""
    passes: list[list[Group]] = []
    room = 0
    for group in groups:
        size = group[0].in_features ** 2 * torch.float32.itemsize
        if size > room:
            passes.append([])
            room = most_bytes
        passes[-1].append(group)
        room -= size
    return passes


def regress(wanted: Tensor, moment: Tensor) -> Tensor:
    """The T for which T @ moment is `wanted`, with a ridge."""
    device = "cpu" if moment.is_mps else moment.device  # Apple's GPUs have no fp64
    system = moment.to(device).double()  # a few features are thousands of times the rest
    system.diagonal().add_(RIDGE * system.diagonal().median() + torch.finfo(torch.float32).tiny)
    solved: Tensor = torch.linalg.solve(system, wanted.to(device).double(), left=False)
    return solved


@torch.no_grad()
def _trimmed_matrices(
    policy: Policy, groups: Sequence[Group], lesson: Sequence[Row], chats: Sequence[BaseChat], strength: float
) -> dict[Any, Tensor]:
    device = policy.model.device
    moments = {first: torch.zeros(first.in_features, first.in_features, device=device) for first, *_ in groups}
    add_moments(moments, policy.model, lesson, 1.0)
    wanted = [torch.cat([_a_of(layer).float() for layer in group]) @ moments[group[0]] for group in groups]
    per_recalled = strength * RECALL_WEIGHT / max(1, sum(sum(chat.recalled) for chat in chats))
    stress = [[per_recalled * is_recalled for is_recalled in chat.recalled] for chat in chats]
    with policy.as_base():
        add_moments(moments, policy.model, [chat.row for chat in chats], strength, stress)

    trimmed: dict[Any, Tensor] = {}
    for group, own in zip(groups, wanted, strict=True):
        matrices = regress(own, moments[group[0]]).chunk(len(group))
        trimmed |= dict(zip(group, matrices, strict=True))
    return trimmed


def _trained_layers(policy: Policy) -> list[Any]:
    """A mixture's experts and router are left out. PEFT wraps their weights, and has no input that is theirs alone."""
    layers = [layer for layer in policy.model.modules() if isinstance(layer, LoraLayer)]
    return [layer for layer in layers if not isinstance(layer, ParamWrapper) and _a_of(layer).requires_grad]


def _a_of(layer: Any) -> Tensor:
    weight: Tensor = layer.lora_A["default"].weight
    return weight
