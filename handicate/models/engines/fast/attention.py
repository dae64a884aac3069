"""Causal attention for runs of new tokens, each of which follows keys that were computed elsewhere.

Queries are [token, head, dim]. Keys and values travel together as `pairs`: [token, key or value, head, dim].
"""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

from handicate.errors import first_line
from handicate.models.engines.fast.network import Network
from handicate.progress import log

NOT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""cuDNN would build a plan for each new shape of batch."""


class Span(NamedTuple):
    """A run of consecutive new tokens of one sequence."""

    new: int
    """How many tokens it has."""
    path: list[int]
    """The places of all the keys that it sees, its own coming last."""


class SpanAttention:
    """Attention for the spans of one forward pass, with the fastest kernel that works."""

    def __init__(self, spans: Sequence[Span], network: Network) -> None:
        device = network.device
        dtype = network.dtype
        query_counts = [span.new for span in spans]
        key_counts = [len(span.path) for span in spans]
        self.places = torch.tensor([place for span in spans for place in span.path], device=device)
        heads = (network.config.num_attention_heads, network.config.num_key_value_heads, network.head_dim)
        self.kernel: _Flash | _Masked
        if _suits_flash(network) and _flash_works(device, dtype, *heads):
            self.kernel = _Flash(query_counts, key_counts, device)
        else:
            self.kernel = _Masked(query_counts, key_counts, device, dtype)

    def attend(self, queries: Tensor, pairs: Tensor) -> Any:
        """Attend from the spans' queries to `pairs`, which holds the key and the value of every place."""
        return self.kernel(queries, pairs.index_select(0, self.places))


class _Masked:
    """The kernel for any device, which takes one span at a time."""

    def __init__(
        self, query_counts: list[int], key_counts: list[int], device: torch.device, dtype: torch.dtype
    ) -> None:
        self.query_counts = query_counts
        self.key_counts = key_counts
        # With a mask and grouped heads, a GPU would keep every score of every layer for the backward pass.
        self.recompute = device.type == "cuda" and torch.is_grad_enabled()
        # A CPU's backward pass over short spans takes three times as long in bf16.
        self.dtype = torch.float32 if device.type == "cpu" and torch.is_grad_enabled() else dtype
        counts = zip(query_counts, key_counts, strict=True)
        self.masks = [_causal_mask(queries, keys, device, self.dtype) for queries, keys in counts]

    def __call__(self, queries: Tensor, pairs: Tensor) -> Any:
        if self.recompute:
            return checkpoint(self._attend, queries, pairs, use_reentrant=False)
        return self._attend(queries.to(self.dtype), pairs.to(self.dtype)).to(queries.dtype)

    def _attend(self, queries: Tensor, pairs: Tensor) -> Tensor:
        results = []
        spans = zip(queries.split(self.query_counts), pairs.split(self.key_counts), self.masks, strict=True)
        with sdpa_kernel(NOT_CUDNN):
            for span_queries, span_pairs, mask in spans:
                keys, values = span_pairs.permute(1, 2, 0, 3).split(1)
                by_head = span_queries.transpose(0, 1)[None]
                attended = scaled_dot_product_attention(
                    by_head, keys, values, attn_mask=mask, is_causal=mask is None, enable_gqa=True
                )
                results.append(attended[0].transpose(0, 1))
        return torch.cat(results)


def _causal_mask(queries: int, keys: int, device: torch.device, dtype: torch.dtype) -> Tensor | None:
    """The mask that aligns the last query with the last key. None where `is_causal` does the same."""
    if queries >= keys:
        return None
    return torch.full((queries, keys), -torch.inf, dtype=dtype, device=device).triu(keys - queries + 1)


class _Flash:
    """The FlashAttention kernel, which takes all spans at once.

    It calls the operator behind `varlen_attn`, whose own arguments change between releases.
    """

    def __init__(self, query_counts: list[int], key_counts: list[int], device: torch.device) -> None:
        self.query_starts = torch.tensor([0, *accumulate(query_counts)], dtype=torch.int32, device=device)
        self.key_starts = torch.tensor([0, *accumulate(key_counts)], dtype=torch.int32, device=device)
        # Told that every span has one token, it would take a path that is meant for decoding alone.
        self.most_queries = max(2, *query_counts)
        self.most_keys = max(key_counts)

    def __call__(self, queries: Tensor, pairs: Tensor) -> Any:
        keys, values = pairs.unbind(1)
        outputs = torch.ops.aten._flash_attention_forward(
            queries,
            keys,
            values,
            self.query_starts,
            self.key_starts,
            self.most_queries,
            self.most_keys,
            0.0,  # dropout_p
            True,  # is_causal
            False,  # return_debug_mask
        )
        return outputs[0]


def _suits_flash(network: Network) -> bool:
    # bf16 is chosen only from Ampere on.
    return bool(network.device.type == "cuda" and network.dtype == torch.bfloat16)


@cache
@torch.inference_mode(False)
@torch.enable_grad()
def _flash_works(device: torch.device, dtype: torch.dtype, query_heads: int, key_heads: int, head_dim: int) -> bool:
    """Whether FlashAttention agrees with plain attention, forward and backward, on heads of this shape.

    It has to be tried, since the operator is private to torch and takes only some head sizes.
    """
    query_counts = [5, 1, 3]
    key_counts = [5, 9, 140]
    generator = torch.Generator().manual_seed(0)

    def noise(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator).to(device, dtype)

    queries = noise(sum(query_counts), query_heads, head_dim).requires_grad_()
    pairs = noise(sum(key_counts), 2, key_heads, head_dim).requires_grad_()
    output_gradient = noise(*queries.shape)

    def output_and_gradients(kernel: _Flash | _Masked) -> list[Tensor]:
        attended = kernel(queries, pairs)
        gradients = torch.autograd.grad(attended, (queries, pairs), output_gradient)
        return [tensor.float() for tensor in (attended.detach(), *gradients)]

    expected = output_and_gradients(_Masked(query_counts, key_counts, device, dtype))
    try:
        found = output_and_gradients(_Flash(query_counts, key_counts, device))
        if all((flash - plain).norm() < 0.04 * plain.norm() for flash, plain in zip(found, expected, strict=True)):
            return True
        reason = "it disagrees with plain attention"
    except (RuntimeError, AttributeError) as error:
        reason = first_line(error)
    log.warning("FlashAttention cannot be used for heads of size %d (%s), so attention is slower.", head_dim, reason)
    return False
