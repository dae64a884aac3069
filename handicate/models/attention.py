"""Causal attention for runs of new tokens, each of which follows keys that were computed elsewhere."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

from handicate.errors import first_line
from handicate.models.network import Network
from handicate.progress import log

NOT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""cuDNN would build a plan for each new shape of batch."""


class _Masked:
    """One run at a time, on any device. `new` and `seen` count each run's queries and keys."""

    def __init__(self, new: list[int], seen: list[int], device: torch.device, dtype: torch.dtype) -> None:
        self.new, self.seen = new, seen
        # With a mask and grouped heads, a GPU would keep every score of every layer for the backward pass.
        self.recompute = device.type == "cuda" and torch.is_grad_enabled()
        self.masks = [
            torch.full((rows, keys), -torch.inf, dtype=dtype, device=device).triu(keys - rows + 1)
            if rows < keys
            else None
            for rows, keys in zip(new, seen, strict=True)
        ]

    def __call__(self, queries: Tensor, pairs: Tensor) -> Any:
        if self.recompute:
            return checkpoint(self._run, queries, pairs, use_reentrant=False)
        return self._run(queries, pairs)

    def _run(self, queries: Tensor, pairs: Tensor) -> Tensor:
        results = []
        with sdpa_kernel(NOT_CUDNN):
            for asking, seen, mask in zip(queries.split(self.new), pairs.split(self.seen), self.masks, strict=True):
                keys, values = seen.permute(1, 2, 0, 3).split(1)
                attended = scaled_dot_product_attention(
                    asking.transpose(0, 1)[None], keys, values, attn_mask=mask, is_causal=mask is None, enable_gqa=True
                )
                results.append(attended[0].transpose(0, 1))
        return torch.cat(results)


class _Flash:
    """The same in one kernel, through the operator behind `varlen_attn`, whose arguments change between releases."""

    def __init__(self, new: list[int], seen: list[int], device: torch.device) -> None:
        self.starts = [torch.tensor([0, *accumulate(part)], dtype=torch.int32, device=device) for part in (new, seen)]
        # Told that every run has one token, it would take a path that is meant for decoding alone.
        self.longest = (max(2, *new), max(seen))

    def __call__(self, queries: Tensor, pairs: Tensor) -> Any:
        flash = torch.ops.aten._flash_attention_forward
        return flash(queries, *pairs.unbind(1), *self.starts, *self.longest, 0.0, True, False)[0]


def _suits_flash(network: Network) -> bool:
    # bf16 is chosen only from Ampere on.
    return bool(network.device.type == "cuda" and network.dtype == torch.bfloat16)


@cache
@torch.inference_mode(False)
@torch.enable_grad()
def _flash_works(device: torch.device, dtype: torch.dtype, query_heads: int, key_heads: int, size: int) -> bool:
    """The operator is private to torch and takes only some head sizes, so it is tried, forward and backward."""
    new, seen, generator = [5, 1, 3], [5, 9, 140], torch.Generator().manual_seed(0)
    asking, asked = (sum(new), query_heads, size), (sum(seen), 2, key_heads, size)
    queries, pairs, slope = (
        torch.randn(shape, generator=generator).to(device, dtype) for shape in (asking, asked, asking)
    )
    inputs = queries.requires_grad_(), pairs.requires_grad_()

    def figures(attended: Tensor) -> list[Tensor]:
        return [one.float() for one in (attended.detach(), *torch.autograd.grad(attended, inputs, slope))]

    expected = figures(_Masked(new, seen, device, dtype)(*inputs))
    try:
        found = figures(_Flash(new, seen, device)(*inputs))
        if all((one - right).norm() < 0.04 * right.norm() for one, right in zip(found, expected, strict=True)):
            return True
        reason = "it disagrees with plain attention"
    except (RuntimeError, AttributeError) as error:
        reason = first_line(error)
    log.warning("FlashAttention cannot be used for heads of size %d (%s), so attention is slower.", size, reason)
    return False


class Runs:
    """Each run is (how many new tokens it has, the places of all the keys it sees, its own coming last)."""

    def __init__(self, runs: Sequence[tuple[int, Sequence[int]]], network: Network) -> None:
        device, dtype, config = network.device, network.dtype, network.config
        new, seen = [count for count, _ in runs], [len(places) for _, places in runs]
        self.places = torch.tensor([place for _, places in runs for place in places], device=device)
        heads = config.num_attention_heads, config.num_key_value_heads, network.body.layers[0].self_attn.head_dim
        flash = _suits_flash(network) and _flash_works(device, dtype, *heads)
        self.kernel = _Flash(new, seen, device) if flash else _Masked(new, seen, device, dtype)

    def attend(self, queries: Tensor, pairs: Tensor) -> Any:
        """`pairs` holds the key and the value of every place."""
        return self.kernel(queries, pairs.index_select(0, self.places))
