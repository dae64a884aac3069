"""Data-parallel training: the processes that share each step. A single process is a group of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed as distributed

T = TypeVar("T")


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place among those that train together."""

    rank: int = 0
    world_size: int = 1

    @property
    def is_main(self) -> bool:
        """Whether this is the process that writes to the store."""
        return self.rank == 0

    def shard(self, work: Sequence[T]) -> list[T]:
        """This rank's share of the work."""
        return list(work[self.rank :: self.world_size])

    def gather(self, value: T) -> list[T]:
        """Every rank's value, in rank order."""
        values: list[Any] = [value] * self.world_size
        if self.world_size > 1:
            distributed.all_gather_object(values, value)
        return values

    def sum_gradients(self, weights: Sequence[torch.nn.Parameter]) -> None:
        """Give every rank the sum of all ranks' gradients, in one exchange.

        DistributedDataParallel would need every rank to run the same passes, but packs and tied groups differ.
        """
        has_gradient = any(weight.grad is not None for weight in weights)
        if self.world_size == 1 or not any(self.gather(has_gradient)):
            return
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        distributed.all_reduce(flat)
        for weight, summed in zip(weights, flat.split([weight.numel() for weight in weights]), strict=True):
            weight.grad = summed.view_as(weight)
