"""Decoding into a cache that is allocated ahead. On a GPU a step is then one CUDA graph, replayed for each token."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention import sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from handicate.errors import first_line
from handicate.models.batching import shared_length
from handicate.models.engines.decoding import Batch
from handicate.models.engines.fast.attention import NOT_CUDNN
from handicate.models.engines.fast.prefixes import PrefixCache
from handicate.progress import log

PLAIN_STEPS = 2
"""Steps before a graph is captured. They compile what it needs, and a batch that soon changes is not worth one."""


class _Captured(NamedTuple):
    """A step as a CUDA graph, and the tensor that each replay writes its logits to."""

    graph: torch.cuda.CUDAGraph
    logits: Tensor


class _Recorder:
    """Captures all graphs on one stream and in one pool, since each new one of either would keep its own memory."""

    def __init__(self) -> None:
        self.stream = torch.cuda.Stream()
        self.last: torch.cuda.CUDAGraph | None = None
        self.failed = False

    def capture(self, step: Callable[[], Tensor]) -> _Captured | None:
        """Record a step without running it. None if this capture or an earlier one failed."""
        if self.failed:
            return None
        graph = torch.cuda.CUDAGraph()
        self.stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(self.stream):  # `torch.cuda.graph` would also empty the allocator's cache
                graph.capture_begin(self.last.pool() if self.last else None, capture_error_mode="thread_local")
                try:
                    logits = step()
                finally:
                    graph.capture_end()
        except RuntimeError as error:
            log.warning("A CUDA graph could not be captured (%s), so decoding is slower.", first_line(error))
            self.failed = True
            return None
        torch.cuda.current_stream().wait_stream(self.stream)
        self.last = graph
        return _Captured(graph, logits)


_recorder = cache(_Recorder)


def stored_once(prompts: Sequence[list[int]], device: torch.device) -> int:
    """How many first tokens a batch keeps for all rows together. On a GPU each row has its own copy."""
    if not prompts or device.type != "cpu":
        return 0
    return shared_length(min(prompts), max(prompts))


class StaticBatch(Batch):
    """The fast engine's batch, whose cache has room for `room` more tokens a row."""

    prefix: list[tuple[Tensor, ...]]
    """Each layer's keys and values of the first tokens, which all rows share: [query head, key head, token, dim]."""
    cache: Tensor
    """The tokens after them: [layer, row, slot, key or value, head, dim]."""
    captured: _Captured | None

    def __init__(self, prefixes: PrefixCache, prompts: Sequence[list[int]], room: int) -> None:
        self.network = prefixes.network
        self.device = prefixes.network.device
        self.tape = prefixes.tape
        self.sequences = list(prompts)
        """Each row's tokens. They are kept up only for a tape."""
        paths, self.logits = prefixes.read(prompts)
        self.shared = stored_once(prompts, self.device)
        config = self.network.config
        prefix = prefixes.pairs[:, paths[0][: self.shared]].permute(0, 2, 3, 1, 4).contiguous()[:, :, None]
        group = config.num_attention_heads // config.num_key_value_heads
        self.prefix = [pairs.unbind() for pairs in prefix.expand(-1, -1, group, -1, -1, -1)]
        self.used_slots = max(map(len, prompts)) - self.shared
        slots = (self.used_slots + room + 15) // 16 * 16
        places = []
        for path in paths:
            own = path[self.shared :]
            filler = path[:1] * (slots - len(own))  # the free slots are masked, but must hold finite numbers
            places.append(own + filler)
        pairs = prefixes.pairs.index_select(1, torch.tensor(places, device=self.device).flatten())
        lengths = [len(prompt) for prompt in prompts]
        self._set_rows(pairs.unflatten(1, (-1, slots)), torch.tensor(lengths, device=self.device))

    def select(self, rows: Tensor) -> None:
        if self.tape:
            self.sequences = [self.sequences[row] for row in rows.tolist()]
        self._set_rows(self.cache.index_select(1, rows), self.positions[rows])

    def feed(self, tokens: Tensor) -> None:
        self.tokens.copy_(tokens)
        if self.tape:
            self.sequences = [[*ids, token] for ids, token in zip(self.sequences, tokens.tolist(), strict=True)]
        if self.steps == PLAIN_STEPS and self.device.type == "cuda":
            self.captured = _recorder().capture(self._step)
        self.steps += 1
        self.used_slots += 1
        if self.captured is None:
            self.logits = self._step()
        else:
            self.captured.graph.replay()
            self.logits = self.captured.logits.clone()
        self.positions += 1

    def _set_rows(self, cache: Tensor, positions: Tensor) -> None:
        """Take a new cache, and drop the graph, which is good only for the tensors that it saw."""
        self.cache = cache
        self.positions = positions
        self.tokens = torch.zeros_like(positions)
        self.steps = 0
        self.captured = None

    @torch.no_grad()
    def _step(self) -> Tensor:
        """Store the keys and values of `tokens`, and return the logits that follow them.

        It reads the tokens and the positions from the device alone, so that a graph can replay it.
        """
        rows, slots = self.cache.shape[1:3]
        slot = self.positions - self.shared
        places = torch.arange(rows, device=self.device) * slots + slot
        width = slots if slot.is_cuda else self.used_slots  # a graph's shapes cannot grow
        free = torch.arange(width, device=self.device) > slot[:, None, None, None]
        mask = self.cache.new_zeros(free.shape).masked_fill_(free, -torch.inf)

        def attend(layer: int, queries: Tensor, pairs: Tensor) -> Any:
            self.cache[layer].flatten(0, 1).index_copy_(0, places, pairs)
            return self._attend(layer, queries, mask)

        network = self.network.recording(self.tape, [(ids, 1) for ids in self.sequences])
        return network.logits(self.tokens, self.positions, attend)

    def _attend(self, layer: int, queries: Tensor, mask: Tensor) -> Any:
        """Attend from each row's new token to the shared prefix and to the row's own cache."""
        keys, values = self.cache[layer, :, : mask.shape[-1]].permute(2, 0, 3, 1, 4)
        # The query heads of a key head stand as its sequence of queries, so its keys are read once.
        queries = queries.unflatten(1, (keys.shape[1], -1))
        if not self.shared:
            with sdpa_kernel(NOT_CUDNN):
                return scaled_dot_product_attention(queries, keys, values, attn_mask=mask)

        # Attention over two parts is the mean of that over each, weighted by its share of the softmax's sum.
        # For the prefix, the rows stand as one sequence of queries for each head, so it is read once.
        attend_with_log_sum = torch._scaled_dot_product_flash_attention_for_cpu
        own, own_log_sum = attend_with_log_sum(queries, keys, values, attn_mask=mask)
        prefix_keys, prefix_values = self.prefix[layer]
        shared, shared_log_sum = attend_with_log_sum(queries.permute(2, 1, 0, 3), prefix_keys, prefix_values)
        prefix_share = (shared_log_sum.permute(2, 1, 0) - own_log_sum).sigmoid_()[..., None].to(own.dtype)
        return own.lerp_(shared.permute(2, 1, 0, 3), prefix_share)
