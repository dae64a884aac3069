"""A Llama-family model's weights and its LoRA, arranged for fewer and larger matrix products."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn.functional import pad

_joined: WeakKeyDictionary[Any, tuple[Tensor, Tensor | None]] = WeakKeyDictionary()
"""The weight and the bias of each group of linear layers that has been joined, by the first of the group."""


class Projection(NamedTuple):
    """Linear layers that read the same input, as one. The LoRA is not merged: bf16 would round it away."""

    weight: Tensor
    bias: Tensor | None
    lora_a: Tensor | None
    lora_b: Tensor | None
    write: Callable[[Tensor], None] | None = None
    """Given the output, if that is to go on a tape."""
    read: Callable[[], Tensor] | None = None
    """Gives the output, if a tape has it."""


PROJECTIONS = ("qkv", "output", "gate_up", "down")


class Layer(NamedTuple):
    """The weights of one decoder layer."""

    qkv: Projection
    output: Projection
    gate_up: Projection
    down: Projection
    attention_norm: Tensor
    mlp_norm: Tensor
    head_norms: tuple[Tensor, Tensor] | None
    """The norms of queries and of keys, which Qwen3 has."""
    epsilon: float


def layer_weights(blocks: Sequence[Any], epsilon: float) -> list[Layer]:
    """Gather the weights of transformers' decoder layers, with the LoRA as it is now."""
    qkv = _projections(blocks, ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"])
    output = _projections(blocks, ["self_attn.o_proj"])
    gate_up = _projections(blocks, ["mlp.gate_proj", "mlp.up_proj"])
    down = _projections(blocks, ["mlp.down_proj"])
    return [
        Layer(
            qkv=qkv[number],
            output=output[number],
            gate_up=gate_up[number],
            down=down[number],
            attention_norm=block.input_layernorm.weight,
            mlp_norm=block.post_attention_layernorm.weight,
            head_norms=_head_norms(block.self_attn),
            epsilon=epsilon,
        )
        for number, block in enumerate(blocks)
    ]


def _head_norms(attention: Any) -> tuple[Tensor, Tensor] | None:
    if not hasattr(attention, "q_norm"):
        return None
    return attention.q_norm.weight, attention.k_norm.weight


def _projections(blocks: Sequence[Any], names: Sequence[str]) -> list[Projection]:
    """For each decoder layer, its linear layers with these names as one projection."""
    groups = []
    frozen = []
    for block in blocks:
        group = [attrgetter(name)(block) for name in names]
        groups.append(group)
        frozen.append(_join([getattr(module, "base_layer", module) for module in group]))
    if getattr(groups[0][0], "disable_adapters", True):
        return [Projection(weight, bias, None, None) for weight, bias in frozen]
    first_weight, _ = frozen[0]
    all_a, all_b = _join_loras(groups, first_weight.dtype)
    return [
        Projection(weight, bias, lora_a, lora_b)
        for (weight, bias), lora_a, lora_b in zip(frozen, all_a, all_b, strict=True)
    ]


def _join(linears: Sequence[Any]) -> tuple[Tensor, Tensor | None]:
    """Frozen layers as one weight and one bias. Their own weights become views of it, so it takes no more memory."""
    first = linears[0]
    if len(linears) == 1:
        return first.weight.detach(), None if first.bias is None else first.bias.detach()
    if first not in _joined or _joined[first][0].data_ptr() != first.weight.data_ptr():
        weight = _as_views_of_one([linear.weight for linear in linears])
        bias = None if first.bias is None else _as_views_of_one([linear.bias for linear in linears])
        _joined[first] = (weight, bias)
    return _joined[first]


def _as_views_of_one(parameters: Sequence[Tensor]) -> Tensor:
    whole = torch.cat([parameter.detach() for parameter in parameters])
    for parameter, view in zip(parameters, whole.split(list(map(len, parameters))), strict=True):
        parameter.data = view
    return whole


def _join_loras(groups: Sequence[Sequence[Any]], dtype: torch.dtype) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
    """Each group's LoRAs as one: the A matrices stacked, and the scaled B matrices along a diagonal.

    They are gathered for all groups at once, which takes few kernels.
    """
    group_size = len(groups[0])
    a_parts = []
    b_parts = []
    for place, modules in enumerate(zip(*groups, strict=True)):
        rank = modules[0].r["default"]
        scale = modules[0].scaling["default"]
        a_parts.append(torch.stack([module.lora_A["default"].weight for module in modules]))
        scaled_b = torch.stack([module.lora_B["default"].weight for module in modules]) * scale
        b_parts.append(pad(scaled_b.to(dtype), (place * rank, (group_size - 1 - place) * rank)))
    all_a = torch.cat(a_parts, dim=1).to(dtype).unbind()
    all_b = torch.cat(b_parts, dim=1).unbind()
    # A frozen layer is cut off from the rest, so that the backward pass can stop short of it.
    trains = [group[0].lora_A["default"].weight.requires_grad for group in groups]
    return _detached_unless(trains, all_a), _detached_unless(trains, all_b)


def _detached_unless(trains: Sequence[bool], parts: Sequence[Tensor]) -> list[Tensor]:
    return [part if is_trained else part.detach() for is_trained, part in zip(trains, parts, strict=True)]
