"""The processes that share each training step. One alone is a team too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed as distributed

T = TypeVar("T")


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    def share(self, work: Sequence[T]) -> list[T]:
        return list(work[self.rank :: self.size])

    def gather(self, value: T) -> list[T]:
        """Every member's value, in the order of their ranks."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def add_gradients(self, weights: Sequence[torch.nn.Parameter], scale: float = 1.0) -> None:
        """Leave the sum of the members' scaled gradients with each, in one exchange.

        DistributedDataParallel would need every member to run the same passes, but packs and tied groups differ.
        """
        if self.size == 1 or not any(self.gather(any(weight.grad is not None for weight in weights))):
            return
        flat = torch.cat([(torch.zeros_like(w) if w.grad is None else w.grad).flatten() for w in weights]) * scale
        distributed.all_reduce(flat)
        for weight, summed in zip(weights, flat.split([weight.numel() for weight in weights]), strict=True):
            weight.grad = summed.view_as(weight)
