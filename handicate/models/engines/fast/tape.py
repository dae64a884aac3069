"""Keeping the matrix products of generation, so that training on what was generated need not compute them again.

A GRPO step trains on tokens that the same weights have just produced. That is half of the update's arithmetic.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

TAPE_BYTES = 1 << 30
_ROOT = -1

Track = tuple[int, str]
"""A layer's number, and the name of one of its projections."""
Run = tuple[list[int], int]
"""A sequence, and how many of its last tokens a pass computes."""


class Tape:
    """The output of each projection for each token that was computed. It holds for one set of weights.

    Once it has `memory` bytes it takes no more, and what it lacks is computed as usual.
    """

    def __init__(self, memory: int = TAPE_BYTES) -> None:
        self._room = memory
        self._tracks: defaultdict[Track, list[Tensor]] = defaultdict(list)
        self._rows: dict[tuple[int, int], int] = {}
        """Each token's row in the tracks, by its parent's row and its own id."""
        self._length = 0

    def begin_pass(self, runs: Sequence[Run], token_bytes: int) -> bool:
        """Announce the pass whose outputs will be written next. False if there is no room for them."""
        needed = token_bytes * sum(new for _, new in runs)
        if needed > self._room:
            self._room = 0  # later tokens would have no parent
            return False
        self._room -= needed
        for sequence, new in runs:
            row = _ROOT
            for token in sequence[:-new]:
                row = self._rows[row, token]
            for token in sequence[-new:]:
                row = self._rows.setdefault((row, token), self._length)
                self._length += 1
        return True

    def write(self, track: Track, output: Tensor) -> None:
        self._tracks[track].append(output)

    def rows_of(self, runs: Sequence[Run]) -> Tensor | None:
        """The rows of the runs' tokens, or None if any is missing."""
        rows: list[int] = []
        for sequence, new in runs:
            path = [_ROOT]
            for token in sequence:
                row = self._rows.get((path[-1], token))
                if row is None:
                    return None
                path.append(row)
            rows += path[len(path) - new :]
        return torch.tensor(rows)

    def read(self, track: Track, rows: Tensor) -> Tensor:
        parts = self._tracks[track]
        if len(parts) > 1:
            parts[:] = [torch.cat(parts)]
        return parts[0].index_select(0, rows)


class _Replayed(torch.autograd.Function):
    """A projection whose output is known, with the backward pass of `x @ (weight + lora_b @ lora_a).T`."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, lora_a: Tensor, lora_b: Tensor, output: Tensor) -> Tensor:
        context.save_for_backward(x, weight, lora_a, lora_b)
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, lora_a, lora_b = context.saved_tensors
        narrow = gradient @ lora_b
        to_x = (gradient @ weight).addmm_(narrow, lora_a) if context.needs_input_grad[0] else None
        return to_x, None, narrow.T @ x, gradient.T @ (x @ lora_a.T), None


replayed: Callable[..., Tensor] = _Replayed.apply
