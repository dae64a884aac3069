"""The forward pass of the Llama family on a flat run of tokens, with the attention left to the caller.

It computes what transformers and PEFT compute, from their weights, in fewer and larger matrix products. Packed
training, verdicts, prefill and decoding all go through it, and differ only in which keys a token attends to.
"""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn.functional import embedding, linear, pad, rms_norm, silu
from torch.utils.checkpoint import checkpoint

from handicate.models.compiling import CompiledOnGpu

Attend = Callable[[int, Tensor, Tensor], Tensor]
"""(layer number, queries [token, head, dim], keys and values [token, 2, head, dim]) to a tensor like the queries."""

_PROJECTIONS = (
    ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    ("self_attn.o_proj",),
    ("mlp.gate_proj", "mlp.up_proj"),
    ("mlp.down_proj",),
)
_joined: WeakKeyDictionary[Any, tuple[Tensor, Tensor | None]] = WeakKeyDictionary()


def base_of(model: Any) -> Any:
    return model.get_base_model() if hasattr(model, "get_base_model") else model


def why_slow(model: Any) -> str | None:
    """What keeps a model from this forward pass, and so from every fast path."""
    config = model.config
    if config.model_type not in ("llama", "qwen2", "qwen3"):
        return f"its architecture is {config.model_type}, not llama, qwen2 or qwen3"
    obstacles = {
        "it runs its own code": not type(base_of(model)).__module__.startswith("transformers."),
        "it is quantized": getattr(config, "quantization_config", None),
        "it has sliding-window attention": getattr(config, "use_sliding_window", False),
        "its activation is not SiLU": config.hidden_act != "silu",
        "its rotary embedding changes with length": config.rope_parameters["rope_type"] in ("dynamic", "longrope"),
    }
    return next((reason for reason, found in obstacles.items() if found), None)


class _Projection(NamedTuple):
    """Linear layers that read the same input, as one. The LoRA is not merged: bf16 would round it away."""

    weight: Tensor
    bias: Tensor | None
    lora_a: Tensor | None
    lora_b: Tensor | None


class _Layer(NamedTuple):
    qkv: _Projection
    output: _Projection
    gate_up: _Projection
    down: _Projection
    attention_norm: Tensor
    mlp_norm: Tensor
    head_norms: tuple[Tensor, Tensor] | None
    epsilon: float


def _project(x: Tensor, projection: _Projection) -> Tensor:
    result = linear(x, projection.weight, projection.bias)
    if projection.lora_a is None or projection.lora_b is None:
        return result
    return result.addmm_(linear(x, projection.lora_a), projection.lora_b.T)


def _norm(x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    return rms_norm(x, weight.shape, weight, epsilon)


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, dim=-1)
    return x * cos[:, None] + torch.cat([-second, first], dim=-1) * sin[:, None]


@CompiledOnGpu
def _before_attention(x: Tensor, cos: Tensor, sin: Tensor, layer: _Layer) -> tuple[Tensor, Tensor]:
    heads = _project(_norm(x, layer.attention_norm, layer.epsilon), layer.qkv).unflatten(1, (-1, cos.shape[1]))
    query_heads = layer.output.weight.shape[1] // cos.shape[1]
    key_heads = (heads.shape[1] - query_heads) // 2
    queries, keys, values = heads.split([query_heads, key_heads, key_heads], dim=1)
    if layer.head_norms:
        queries = _norm(queries, layer.head_norms[0], layer.epsilon)
        keys = _norm(keys, layer.head_norms[1], layer.epsilon)
    return _rotate(queries, cos, sin), torch.stack([_rotate(keys, cos, sin), values], dim=1)


@CompiledOnGpu
def _after_attention(x: Tensor, attended: Tensor, layer: _Layer) -> Tensor:
    x = x + _project(attended, layer.output)
    gate, up = _project(_norm(x, layer.mlp_norm, layer.epsilon), layer.gate_up).chunk(2, dim=-1)
    return x + _project(silu(gate) * up, layer.down)


def _join(linears: Sequence[Any]) -> tuple[Tensor, Tensor | None]:
    """Frozen layers as one matrix. Their own weights become views of it, so it takes no more memory."""
    first = linears[0]
    if len(linears) == 1:
        return first.weight.detach(), None if first.bias is None else first.bias.detach()
    if first not in _joined or _joined[first][0].data_ptr() != first.weight.data_ptr():
        weight = torch.cat([one.weight.detach() for one in linears])
        for one, part in zip(linears, weight.split([one.out_features for one in linears]), strict=True):
            one.weight.data = part
        _joined[first] = weight, None if first.bias is None else torch.cat([one.bias.detach() for one in linears])
    return _joined[first]


def _projections(layers: Sequence[Any], names: Sequence[str]) -> list[_Projection]:
    """One for each layer. The LoRA's matrices are gathered for all layers at once, which takes few kernels."""
    modules = [[attrgetter(name)(layer) for name in names] for layer in layers]
    frozen = [_join([getattr(one, "base_layer", one) for one in group]) for group in modules]
    if getattr(modules[0][0], "disable_adapters", True):
        return [_Projection(*pair, None, None) for pair in frozen]
    downs, ups = [], []
    for place, column in enumerate(zip(*modules, strict=True)):
        rank, scale = column[0].r["default"], column[0].scaling["default"]
        downs.append(torch.stack([one.lora_A["default"].weight for one in column]))
        up = torch.stack([one.lora_B["default"].weight for one in column]) * scale
        ups.append(pad(up, (place * rank, (len(names) - 1 - place) * rank)))
    a, b = (torch.cat(parts, dim=1).to(frozen[0][0].dtype).unbind() for parts in (downs, ups))
    return [_Projection(*pair, *lora) for pair, *lora in zip(frozen, a, b, strict=True)]


class Network:
    """A model with its LoRA as it is now. Make another after the LoRA changes, and for each backward pass."""

    def __init__(self, model: Any) -> None:
        base = base_of(model)
        self.config, self.body, self.head = base.config, base.model, base.lm_head.weight.detach()
        self.device, self.dtype = self.head.device, self.head.dtype
        projections = zip(*(_projections(self.body.layers, names) for names in _PROJECTIONS), strict=True)
        self.layers = [
            _Layer(
                qkv,
                output,
                gate_up,
                down,
                layer.input_layernorm.weight,
                layer.post_attention_layernorm.weight,
                (layer.self_attn.q_norm.weight, layer.self_attn.k_norm.weight)
                if hasattr(layer.self_attn, "q_norm")
                else None,
                self.config.rms_norm_eps,
            )
            for layer, (qkv, output, gate_up, down) in zip(self.body.layers, projections, strict=True)
        ]

    def logits(self, tokens: Tensor, positions: Tensor, attend: Attend, wanted: Tensor | None = None) -> Tensor:
        """A line of logits for each token, or for those that `wanted` indexes."""
        training = torch.is_grad_enabled()
        # The first layer's input must be like the others', or it would be compiled on its own.
        x = embedding(tokens, self.body.embed_tokens.weight.detach()).requires_grad_(training and tokens.is_cuda)
        cos, sin = (part.squeeze(0).clone() for part in self.body.rotary_emb(x, positions[None]))

        def run(x: Tensor, number: int) -> Any:
            attended = attend(number, *_before_attention(x, cos, sin, self.layers[number])).flatten(1)
            if wanted is not None and number == len(self.layers) - 1:
                x, attended = x.index_select(0, wanted), attended.index_select(0, wanted)
            return _after_attention(x, attended, self.layers[number])

        recompute = training and self._short_of_memory(len(tokens), len(tokens if wanted is None else wanted))
        for number in range(len(self.layers)):
            x = checkpoint(run, x, number, use_reentrant=False) if recompute else run(x, number)
        return linear(_norm(x, self.body.norm.weight, self.config.rms_norm_eps), self.head)

    def _short_of_memory(self, tokens: int, logits: int) -> bool:
        """Recomputing each layer in the backward pass costs a third more time, so it is done only when needed."""
        if self.device.type != "cuda":
            return False
        free = torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        kept = len(self.layers) * (3 * self.config.intermediate_size + 8 * self.config.hidden_size)
        return bool(tokens * kept * self.dtype.itemsize + logits * len(self.head) * 12 > 0.8 * free)
