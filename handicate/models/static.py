"""Decoding into a cache that is allocated ahead. On a GPU a step is then one CUDA graph, replayed for each token."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from handicate.errors import first_line
from handicate.models.attention import NOT_CUDNN
from handicate.models.packing import shared_length
from handicate.models.prefixes import Prefixes
from handicate.progress import log

PLAIN_STEPS = 2
"""Steps before a graph is captured. They compile what it needs, and a batch that soon changes is not worth one."""


class _Recorder:
    """Captures all graphs on one stream and in one pool, since each new one of either would keep its own memory."""

    def __init__(self) -> None:
        self.stream = torch.cuda.Stream()
        self.last: torch.cuda.CUDAGraph | None = None
        self.failed = False

    def capture(self, step: Callable[[], Tensor]) -> tuple[torch.cuda.CUDAGraph, Tensor] | None:
        if self.failed:
            return None
        graph = torch.cuda.CUDAGraph()
        self.stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(self.stream):  # `torch.cuda.graph` would also empty the allocator's cache
                graph.capture_begin(self.last.pool() if self.last else None, capture_error_mode="thread_local")
                try:
                    output = step()
                finally:
                    graph.capture_end()
        except RuntimeError as error:
            log.warning("A CUDA graph could not be captured (%s), so decoding is slower.", first_line(error))
            self.failed = True
            return None
        torch.cuda.current_stream().wait_stream(self.stream)
        self.last = graph
        return graph, output


_recorder = cache(_Recorder)


def stored_once(prompts: Sequence[list[int]], device: torch.device) -> int:
    """How many first tokens a batch keeps for all rows together. On a GPU each row has its own copy."""
    return shared_length(min(prompts), max(prompts)) if prompts and device.type == "cpu" else 0


class StaticCausal:
    """A batch in flight, like `decoding.Causal`, with room for `room` more tokens a row."""

    def __init__(self, prefixes: Prefixes, prompts: Sequence[list[int]], room: int) -> None:
        self.network, self.device = prefixes.network, prefixes.network.device
        paths, self.logits = prefixes.read(prompts)
        self.shared = stored_once(prompts, self.device)
        self.prefix = prefixes.pairs[:, paths[0][: self.shared]]
        self.longest = max(map(len, prompts)) - self.shared
        slots = (self.longest + room + 15) // 16 * 16
        # The free slots are masked, but must hold finite numbers.
        places = [path[self.shared :] + path[:1] * (slots + self.shared - len(path)) for path in paths]
        cache = prefixes.pairs.index_select(1, torch.tensor(places, device=self.device).flatten())
        self._take(cache.unflatten(1, (-1, slots)), torch.tensor(list(map(len, prompts)), device=self.device))

    def _take(self, cache: Tensor, positions: Tensor) -> None:
        """`cache` is [layer, row, slot, key or value, head, dim]. A graph is good only for the tensors it saw."""
        self.cache, self.positions, self.tokens, self.steps = cache, positions, torch.zeros_like(positions), 0
        self.graph: tuple[torch.cuda.CUDAGraph, Tensor] | None = None

    def select(self, rows: Tensor) -> None:
        self._take(self.cache.index_select(1, rows), self.positions[rows])

    def feed(self, tokens: Tensor) -> None:
        self.tokens.copy_(tokens)
        if self.steps == PLAIN_STEPS and self.device.type == "cuda":
            self.graph = _recorder().capture(self._step)
        self.steps, self.longest = self.steps + 1, self.longest + 1
        if self.graph:
            self.graph[0].replay()
        self.logits = self.graph[1].clone() if self.graph else self._step()
        self.positions += 1

    @torch.no_grad()
    def _step(self) -> Tensor:
        """It reads the tokens and the positions from the device alone, so that a graph can replay it."""
        rows, slots = self.cache.shape[1:3]
        slot = self.positions - self.shared
        places = torch.arange(rows, device=self.device) * slots + slot
        free = torch.arange(slots if slot.is_cuda else self.longest, device=self.device) > slot[:, None, None, None]
        mask = self.cache.new_zeros(free.shape).masked_fill_(free, -torch.inf)

        def attend(layer: int, queries: Tensor, pairs: Tensor) -> Any:
            self.cache[layer].flatten(0, 1).index_copy_(0, places, pairs)
            return self._attend(layer, queries, mask)

        return self.network.logits(self.tokens, self.positions, attend)

    def _attend(self, layer: int, queries: Tensor, mask: Tensor) -> Any:
        """The query heads of a key head stand as its sequence of queries, so its keys are read once."""
        keys, values = self.cache[layer, :, : mask.shape[-1]].permute(2, 0, 3, 1, 4)
        queries = queries.unflatten(1, (keys.shape[1], -1))
        if not self.shared:
            with sdpa_kernel(NOT_CUDNN):
                return scaled_dot_product_attention(queries, keys, values, attn_mask=mask)
        # Attention over two parts is the mean of that over each, weighted by its share of the softmax's sum.
        with_sum = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
        own, own_sum = with_sum(queries, keys, values, attn_mask=mask)
        together = queries.transpose(0, 1).flatten(1, 2)[None]
        shared, shared_sum = (
            part[0].unflatten(1, (len(queries), -1)).transpose(0, 1)
            for part in with_sum(together, *self.prefix[layer].permute(1, 2, 0, 3).split(1))
        )
        return own.lerp(shared, (shared_sum - own_sum).sigmoid()[..., None].to(own.dtype))
