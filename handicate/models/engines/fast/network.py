"""The forward pass of the Llama family on a flat run of tokens, with the attention left to the caller.

It computes what transformers and PEFT compute, from their weights, in fewer and larger matrix products. Packed
training, verdicts, prefill and decoding all go through it, and differ only in which keys a token attends to.
"""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding, linear, rms_norm, silu
from torch.utils.checkpoint import checkpoint

from handicate.models.engines.engine import base_of
from handicate.models.engines.fast.compiling import CompiledOnGpu
from handicate.models.engines.fast.products import product
from handicate.models.engines.fast.tape import Run, Tape, Track, replayed
from handicate.models.engines.fast.weights import PROJECTIONS, Layer, Projection, layer_weights
from handicate.models.hardware import free_on_gpu

Attend = Callable[[int, Tensor, Tensor], Tensor]
"""(layer number, queries [token, head, dim], keys and values [token, 2, head, dim]) to a tensor like the queries."""


def why_slow(model: Any) -> str | None:
    """What keeps a model from this forward pass, and so from the fast engine. None if nothing does."""
    config = model.config
    if getattr(config, "quantization_config", None):
        return "it is quantized"
    if config.model_type not in ("llama", "qwen2", "qwen3"):
        return f"its architecture is {config.model_type}, not llama, qwen2 or qwen3"
    obstacles = {
        "it runs its own code": not type(base_of(model)).__module__.startswith("transformers."),
        "it has sliding-window attention": getattr(config, "use_sliding_window", False),
        "its activation is not SiLU": config.hidden_act != "silu",
        "its rotary embedding changes with length": config.rope_parameters["rope_type"] in ("dynamic", "longrope"),
    }
    return next((reason for reason, found in obstacles.items() if found), None)


class Network:
    """A model with its LoRA as it is now. Make another after the LoRA changes, and for each backward pass."""

    def __init__(self, model: Any) -> None:
        base = base_of(model)
        self.config = base.config
        self.body = base.model
        self.lm_head = base.lm_head.weight.detach()
        self.device = self.lm_head.device
        self.dtype = self.lm_head.dtype
        self.head_dim: int = self.body.layers[0].self_attn.head_dim
        self.layers = layer_weights(self.body.layers, self.config.rms_norm_eps)

    def recording(self, tape: Tape | None, runs: Sequence[Run]) -> "Network":
        """This network for one pass over the runs, whose products then go on the tape if it has room."""
        if tape is None:
            return self
        width = sum(len(getattr(self.layers[0], name).weight) for name in PROJECTIONS)
        if not tape.begin_pass(runs, len(self.layers) * width * self.dtype.itemsize):
            return self
        return self._with_each_projection(lambda part, track: part._replace(write=partial(tape.write, track)))

    def replaying(self, tape: Tape | None, runs: Sequence[Run]) -> "Network":
        """This network for one pass over the runs, with its products from the tape if that has them all."""
        rows = tape.rows_of(runs) if tape else None
        if tape is None or rows is None:
            return self
        return self._with_each_projection(lambda part, track: part._replace(read=partial(tape.read, track, rows)))

    def _with_each_projection(self, change: Callable[[Projection, Track], Projection]) -> "Network":
        """A copy with changed projections. The last layer stays, as it is not computed for every token."""
        network = copy(self)
        network.layers = list(self.layers)
        for number, layer in enumerate(self.layers[:-1]):
            changed: dict[str, Any] = {name: change(getattr(layer, name), (number, name)) for name in PROJECTIONS}
            network.layers[number] = layer._replace(**changed)
        return network

    def logits(self, tokens: Tensor, positions: Tensor, attend: Attend, wanted: Tensor | None = None) -> Tensor:
        """The logits that follow each token, or only those tokens that `wanted` indexes."""
        training = torch.is_grad_enabled()
        hidden = embedding(tokens, self.body.embed_tokens.weight.detach())
        # The first layer's input must be like the others', or it would be compiled on its own.
        hidden.requires_grad_(training and tokens.is_cuda)
        cos, sin = (part[0, :, None].clone() for part in self.body.rotary_emb(hidden, positions[None]))
        sin[..., : self.head_dim // 2].neg_()

        def run_layer(hidden: Tensor, number: int) -> Any:
            layer = self.layers[number]
            attended = attend(number, *_before_attention(hidden, cos, sin, layer)).flatten(1)
            if wanted is not None and number == len(self.layers) - 1:
                hidden = hidden.index_select(0, wanted)
                attended = attended.index_select(0, wanted)
            return _after_attention(hidden, attended, layer)

        outputs = len(tokens if wanted is None else wanted)
        recompute = training and self._short_of_memory(len(tokens), outputs)
        for number in range(len(self.layers)):
            if recompute:
                hidden = checkpoint(run_layer, hidden, number, use_reentrant=False)
            else:
                hidden = run_layer(hidden, number)
        return product(_norm(hidden, self.body.norm.weight, self.config.rms_norm_eps), self.lm_head)

    def _short_of_memory(self, tokens: int, outputs: int) -> bool:
        """Whether the activations of `tokens` tokens and the logits of `outputs` would all but fill the GPU.

        Recomputing each layer in the backward pass costs a third more time, so it is done only then.
        """
        if self.device.type != "cuda":
            return False
        free = free_on_gpu()
        kept_per_token = len(self.layers) * (3 * self.config.intermediate_size + 8 * self.config.hidden_size)
        activation_bytes = tokens * kept_per_token * self.dtype.itemsize
        logit_bytes = outputs * len(self.lm_head) * 12
        return bool(activation_bytes + logit_bytes > 0.8 * free)


@CompiledOnGpu
def _before_attention(hidden: Tensor, cos: Tensor, sin: Tensor, layer: Layer) -> tuple[Tensor, Tensor]:
    """A layer's queries, and its keys and values, as `Attend` takes them."""
    head_dim = cos.shape[2]
    heads = _project(_norm(hidden, layer.attention_norm, layer.epsilon), layer.qkv).unflatten(1, (-1, head_dim))
    query_heads = layer.output.weight.shape[1] // head_dim
    key_heads = (heads.shape[1] - query_heads) // 2
    turning, values = heads.split([query_heads + key_heads, key_heads], dim=1)
    if layer.head_norms:
        parts = zip(turning.split([query_heads, key_heads], dim=1), layer.head_norms, strict=True)
        turning = torch.cat([_norm(part, weight, layer.epsilon) for part, weight in parts], dim=1)
    queries, keys = _rotate(turning, cos, sin).split([query_heads, key_heads], dim=1)
    return queries, torch.stack([keys, values], dim=1)


@CompiledOnGpu
def _after_attention(hidden: Tensor, attended: Tensor, layer: Layer) -> Tensor:
    """The rest of a layer: the attention's output projection, and the MLP."""
    hidden = hidden + _project(attended, layer.output)
    gate, up = _project(_norm(hidden, layer.mlp_norm, layer.epsilon), layer.gate_up).chunk(2, dim=-1)
    return hidden + _project(silu(gate) * up, layer.down)


def _project(x: Tensor, projection: Projection) -> Tensor:
    if projection.read is not None:
        return replayed(x, projection.weight, projection.lora_a, projection.lora_b, projection.read())
    result = product(x, projection.weight, projection.bias)
    if projection.lora_a is not None and projection.lora_b is not None:
        result.addmm_(linear(x, projection.lora_a), projection.lora_b.T)
    if projection.write is not None:
        projection.write(result)
    return result


def _norm(x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    return rms_norm(x, weight.shape, weight, epsilon)


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Apply the rotary position embedding. The first half of `sin` has been negated."""
    return x * cos + x.roll(x.shape[2] // 2, dims=2) * sin
