"""Decoding with T5, the judge of a CPU run, in less arithmetic than transformers spends on it.

The encoder computes no padding, and the decoder attends to the encoder's states as they are: for a short reply it is
cheaper to turn each query into their space than to turn all of them into keys and values.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu, scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence

from handicate.models.engines.decoding import Batch
from handicate.models.engines.transformers import TransformersEngine

ENCODED_AT_ONCE = 16


class T5Engine(TransformersEngine):
    """The transformers engine, with a faster batch for T5."""

    def prefill(self, prompts: Sequence[list[int]], room: int) -> Batch:
        return T5Batch(self.model, prompts)


class T5Batch(Batch):
    """The batch of a T5 model."""

    cache: list[Tensor]
    """For each decoder layer, the reply so far: [row, key or value, head, token, dim]."""

    def __init__(self, model: Any, prompts: Sequence[list[int]]) -> None:
        self.model = model
        states: list[Tensor] = []
        for start in range(0, len(prompts), ENCODED_AT_ONCE):
            states += _encode(model.encoder, prompts[start : start + ENCODED_AT_ONCE])
        self.encoded = pad_sequence(states, batch_first=True)
        self.padding = _padding([len(prompt) for prompt in prompts], self.encoded)[:, None]
        empty = self.encoded.new_empty((len(prompts), 2, model.config.num_heads, 0, model.config.d_kv))
        self.cache = [empty] * len(model.decoder.block)
        start_token = model.generation_config.decoder_start_token_id
        self.feed(torch.full((len(prompts),), start_token, device=model.device))

    def select(self, rows: Tensor) -> None:
        self.encoded = self.encoded[rows]
        self.padding = self.padding[rows]
        self.cache = [pairs[rows] for pairs in self.cache]

    def feed(self, tokens: Tensor) -> None:
        decoder = self.model.decoder
        config = self.model.config
        length = self.cache[0].shape[3] + 1
        hidden = decoder.embed_tokens(tokens)
        bias = _position_bias(decoder, length)[:, :, -1:].contiguous()
        for number, block in enumerate(decoder.block):
            hidden = self._self_attention(block.layer[0], hidden, number, bias)
            hidden = self._cross_attention(block.layer[1], hidden)
            hidden = _feed_forward(block.layer[2], hidden)
        scale = config.d_model**-0.5 if config.scale_decoder_outputs else 1.0
        self.logits = self.model.lm_head(decoder.final_layer_norm(hidden) * scale)

    def _self_attention(self, layer: Any, hidden: Tensor, number: int, bias: Tensor) -> Any:
        """Add the new tokens to the cache of decoder layer `number`, and attend to it."""
        queries, keys, values = _queries_keys_values(layer, hidden)
        new_pairs = torch.stack([keys, values], dim=1)[:, :, :, None]
        pairs = torch.cat([self.cache[number], new_pairs], dim=3)
        self.cache[number] = pairs
        attended = scaled_dot_product_attention(
            queries[:, :, None], pairs[:, 0], pairs[:, 1], attn_mask=bias, scale=1.0
        )
        return hidden + layer.SelfAttention.o(attended.flatten(1))

    def _cross_attention(self, layer: Any, hidden: Tensor) -> Any:
        """Attend to the encoder's states, with the key and value projections applied on the queries' side."""
        attention = layer.EncDecAttention
        by_head = (attention.n_heads, -1)
        key_weight = attention.k.weight.unflatten(0, by_head)
        value_weight = attention.v.weight.unflatten(0, by_head)
        queries = attention.q(layer.layer_norm(hidden)).unflatten(1, by_head)
        turned_queries = (queries.transpose(0, 1) @ key_weight).transpose(0, 1)
        scores = torch.baddbmm(self.padding, turned_queries, self.encoded.mT)
        mixed_states = scores.softmax(dim=-1) @ self.encoded
        attended = mixed_states.transpose(0, 1) @ value_weight.mT
        return hidden + attention.o(attended.transpose(0, 1).flatten(1))


def _encode(encoder: Any, prompts: Sequence[list[int]]) -> Any:
    """The encoder's states for each prompt. The tokens lie in one flat run, and are padded only for attention."""
    lengths = [len(prompt) for prompt in prompts]
    tokens = [token for prompt in prompts for token in prompt]
    hidden = encoder.embed_tokens(torch.tensor(tokens, device=encoder.device))
    padding = _padding(lengths, hidden)
    is_token = padding == 0
    to_padded = is_token.flatten().cumsum(0).view_as(is_token) - 1
    bias = _position_bias(encoder, max(lengths))
    bias = (bias + padding[:, None, None]).contiguous()
    for block in encoder.block:
        layer = block.layer[0]
        queries, keys, values = (part[to_padded].transpose(1, 2) for part in _queries_keys_values(layer, hidden))
        attended = scaled_dot_product_attention(queries, keys, values, attn_mask=bias, scale=1.0)
        attended = attended.transpose(1, 2)[is_token]
        hidden = hidden + layer.SelfAttention.o(attended.flatten(1))
        hidden = _feed_forward(block.layer[1], hidden)
    return encoder.final_layer_norm(hidden).split(lengths)


def _padding(lengths: Sequence[int], like: Tensor) -> Tensor:
    """Minus infinity for each place past a row's length, to add to attention scores."""
    past_end = torch.arange(max(lengths)) >= torch.tensor(lengths)[:, None]
    return torch.where(past_end, -torch.inf, 0.0).to(like)


def _position_bias(stack: Any, length: int) -> Any:
    """The relative position bias of the encoder or the decoder, whose first layer holds it for all."""
    return stack.block[0].layer[0].SelfAttention.compute_bias(length, length)


def _queries_keys_values(layer: Any, hidden: Tensor) -> list[Tensor]:
    """A self-attention layer's queries, keys and values, each [token, head, dim]."""
    attention = layer.SelfAttention
    normed = layer.layer_norm(hidden)
    projections = (attention.q, attention.k, attention.v)
    return [project(normed).unflatten(1, (attention.n_heads, -1)) for project in projections]


def _feed_forward(layer: Any, hidden: Tensor) -> Any:
    dense = layer.DenseReluDense
    if type(dense.act).__name__ != "NewGELUActivation" or not hasattr(dense, "wi_0"):
        return layer(hidden)
    normed = layer.layer_norm(hidden)
    gate = gelu(dense.wi_0(normed), approximate="tanh")  # that activation is this kernel, spelled out in eight
    return hidden + dense.wo(gate.mul_(dense.wi_1(normed)))
