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

ENCODED_AT_ONCE = 16


def _padding(lengths: Sequence[int], like: Tensor) -> Tensor:
    """Minus infinity for each place past a row's length, to add to attention scores."""
    past = torch.arange(max(lengths)) >= torch.tensor(lengths)[:, None]
    return torch.where(past, -torch.inf, 0.0).to(like)


def _feed_forward(layer: Any, x: Tensor) -> Any:
    dense = layer.DenseReluDense
    if type(dense.act).__name__ != "NewGELUActivation" or not hasattr(dense, "wi_0"):
        return layer(x)
    normed = layer.layer_norm(x)  # that activation is this kernel, spelled out in eight
    return x + dense.wo(gelu(dense.wi_0(normed), approximate="tanh").mul_(dense.wi_1(normed)))


def _self_attention(layer: Any, x: Tensor) -> list[Tensor]:
    """Queries, keys and values, each [token, head, dim]."""
    normed, attention = layer.layer_norm(x), layer.SelfAttention
    return [part(normed).unflatten(1, (attention.n_heads, -1)) for part in (attention.q, attention.k, attention.v)]


def _encode(encoder: Any, prompts: Sequence[list[int]]) -> Any:
    lengths = [len(prompt) for prompt in prompts]
    x = encoder.embed_tokens(torch.tensor([token for prompt in prompts for token in prompt], device=encoder.device))
    padding = _padding(lengths, x)
    real = padding == 0
    spread = real.flatten().cumsum(0).view_as(real) - 1
    bias = encoder.block[0].layer[0].SelfAttention.compute_bias(max(lengths), max(lengths))
    bias = (bias + padding[:, None, None]).contiguous()
    for block in encoder.block:
        queries, keys, values = (part[spread].transpose(1, 2) for part in _self_attention(block.layer[0], x))
        attended = scaled_dot_product_attention(queries, keys, values, attn_mask=bias, scale=1.0).transpose(1, 2)[real]
        x = _feed_forward(block.layer[1], x + block.layer[0].SelfAttention.o(attended.flatten(1)))
    return encoder.final_layer_norm(x).split(lengths)


class T5:
    """A batch in flight, like `decoding.EncoderDecoder`."""

    def __init__(self, model: Any, prompts: Sequence[list[int]]) -> None:
        self.model = model
        parts = (prompts[start : start + ENCODED_AT_ONCE] for start in range(0, len(prompts), ENCODED_AT_ONCE))
        self.encoded = pad_sequence([row for part in parts for row in _encode(model.encoder, part)], batch_first=True)
        self.padding = _padding([len(prompt) for prompt in prompts], self.encoded)[:, None]
        empty = self.encoded.new_empty((len(prompts), 2, model.config.num_heads, 0, model.config.d_kv))
        self.cache = [empty] * len(model.decoder.block)
        self.feed(torch.full((len(prompts),), model.generation_config.decoder_start_token_id, device=model.device))

    def select(self, rows: Tensor) -> None:
        self.encoded, self.padding = self.encoded[rows], self.padding[rows]
        self.cache = [pairs[rows] for pairs in self.cache]

    def _cross_attention(self, layer: Any, x: Tensor) -> Any:
        attention = layer.EncDecAttention
        to_keys, to_values = (one.weight.unflatten(0, (attention.n_heads, -1)) for one in (attention.k, attention.v))
        queries = attention.q(layer.layer_norm(x)).unflatten(1, (attention.n_heads, -1))
        scores = torch.baddbmm(self.padding, (queries.transpose(0, 1) @ to_keys).transpose(0, 1), self.encoded.mT)
        attended = (scores.softmax(dim=-1) @ self.encoded).transpose(0, 1) @ to_values.mT
        return x + attention.o(attended.transpose(0, 1).flatten(1))

    def feed(self, tokens: Tensor) -> None:
        decoder, seen = self.model.decoder, self.cache[0].shape[3]
        x = decoder.embed_tokens(tokens)
        bias = decoder.block[0].layer[0].SelfAttention.compute_bias(seen + 1, seen + 1)[:, :, -1:].contiguous()
        for number, block in enumerate(decoder.block):
            queries, *pair = _self_attention(block.layer[0], x)
            pairs = self.cache[number] = torch.cat([self.cache[number], torch.stack(pair, dim=1)[:, :, :, None]], dim=3)
            attended = scaled_dot_product_attention(
                queries[:, :, None], pairs[:, 0], pairs[:, 1], attn_mask=bias, scale=1.0
            )
            x = x + block.layer[0].SelfAttention.o(attended.flatten(1))
            x = _feed_forward(block.layer[2], self._cross_attention(block.layer[1], x))
        scale = self.model.config.d_model**-0.5 if self.model.config.scale_decoder_outputs else 1.0
        self.logits = self.model.lm_head(decoder.final_layer_norm(x) * scale)
