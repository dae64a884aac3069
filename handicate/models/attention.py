"""Causal attention for runs of new tokens, each of which follows keys that were computed elsewhere."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


class Runs:
    """Each run is (how many new tokens it has, the places of all the keys it sees, its own coming last)."""

    def __init__(self, runs: Sequence[tuple[int, Sequence[int]]], device: torch.device, dtype: torch.dtype) -> None:
        self.new, self.seen = [new for new, _ in runs], [len(places) for _, places in runs]
        self.places = torch.tensor([place for _, places in runs for place in places], device=device)
        self.flash = device.type == "cuda" and dtype == torch.bfloat16  # bf16 is chosen only from Ampere on
        if self.flash:
            self.starts = [
                torch.tensor([0, *accumulate(counts)], dtype=torch.int32, device=device)
                for counts in (self.new, self.seen)
            ]
        else:
            self.masks = [
                torch.full((new, seen), -torch.inf, dtype=dtype, device=device).triu(seen - new + 1)
                if new < seen
                else None
                for new, seen in zip(self.new, self.seen, strict=True)
            ]

    def attend(self, queries: Tensor, pairs: Tensor) -> Any:
        """`pairs` holds the key and the value of every place."""
        pairs = pairs.index_select(0, self.places)
        if self.flash:
            # The operator behind `varlen_attn`, whose own arguments change between releases. Told that every run has
            # one token, it would take a path that is meant for decoding alone.
            longest = (max(2, *self.new), max(self.seen))
            flash = torch.ops.aten._flash_attention_forward
            return flash(queries, *pairs.unbind(1), *self.starts, *longest, 0.0, True, False)[0]
        results = []
        for asking, seen, mask in zip(queries.split(self.new), pairs.split(self.seen), self.masks, strict=True):
            keys, values = seen.permute(1, 2, 0, 3).split(1)
            attended = scaled_dot_product_attention(
                asking.transpose(0, 1)[None], keys, values, attn_mask=mask, is_causal=mask is None, enable_gqa=True
            )
            results.append(attended[0].transpose(0, 1))
        return torch.cat(results)
