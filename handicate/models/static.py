"""Decoding into a cache that is allocated ahead. On a GPU a step is then one CUDA graph, replayed for each token."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from handicate.models.attention import Runs, flash, has_flash
from handicate.models.network import Network
from handicate.models.packing import MAX_PACK_TOKENS, Tree, pack_slices

PLAIN_STEPS = 2
"""Steps before a graph is captured. They compile what it needs, and a batch that soon changes is not worth one."""


class _Recorder:
    """Captures all graphs on one stream and in one pool, since each new one of either would keep its own memory."""

    def __init__(self) -> None:
        self.stream = torch.cuda.Stream()
        self.last: torch.cuda.CUDAGraph | None = None

    def capture(self, step: Any) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        graph = torch.cuda.CUDAGraph()
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):  # `torch.cuda.graph` would also empty the allocator's cache
            graph.capture_begin(self.last.pool() if self.last else None, capture_error_mode="thread_local")
            try:
                output = step()
            finally:
                graph.capture_end()
        torch.cuda.current_stream().wait_stream(self.stream)
        self.last = graph
        return graph, output


_recorder = cache(_Recorder)


class StaticCausal:
    """A batch in flight, like `decoding.Causal`. It has room for `room` more tokens a row, and grows past that."""

    @torch.no_grad()
    def __init__(self, model: Any, prompts: Sequence[list[int]], room: int = 64) -> None:
        self.network = network = Network(model)
        self.device, self.room, self.lengths = network.device, room, [len(prompt) for prompt in prompts]
        pair = (2, network.config.num_key_value_heads, network.body.layers[0].self_attn.head_dim)
        self._take(network.head.new_zeros((len(network.layers), len(prompts), self._slots(), *pair)))
        self.logits = network.head.new_empty((len(prompts), len(network.head)))
        order = sorted(range(len(prompts)), key=prompts.__getitem__)
        for part in pack_slices([prompts[row] for row in order], MAX_PACK_TOKENS):
            self._prefill(order[part], Tree([prompts[row] for row in order[part]], network))

    def _slots(self) -> int:
        return (max(self.lengths) + self.room + 15) // 16 * 16

    def _take(self, cache: Tensor) -> None:
        """`cache` is [layer, row, slot, key or value, head, dim]. A graph is good only for the cache it saw."""
        self.cache, self.steps = cache, 0
        self.graph: tuple[torch.cuda.CUDAGraph, Tensor] | None = None
        self.tokens = torch.zeros(len(self.lengths), dtype=torch.long, device=self.device)
        self.positions = torch.tensor(self.lengths, device=self.device)

    def _grow(self, counts: Sequence[int]) -> None:
        if max(self.lengths) + max(counts) > (slots := self.cache.shape[2]):
            wider = self.cache.new_zeros((*self.cache.shape[:2], self._slots() + max(counts), *self.cache.shape[3:]))
            wider[:, :, :slots] = self.cache
            self._take(wider)
        self.lengths = [length + count for length, count in zip(self.lengths, counts, strict=True)]

    def _places(self, row: int) -> range:
        """Where a row's tokens lie in a layer's cache, with its rows laid end to end."""
        return range(row * self.cache.shape[2], row * self.cache.shape[2] + self.lengths[row])

    def _store(self, layer: int, places: Tensor, pairs: Tensor) -> Tensor:
        return self.cache[layer].flatten(0, 1).index_copy_(0, places, pairs)

    def _prefill(self, rows: list[int], tree: Tree) -> None:
        nodes = [node for path in tree.paths for node in path]
        source, places = torch.tensor([nodes, [at for row in rows for at in self._places(row)]], device=self.device)

        def attend(layer: int, queries: Tensor, pairs: Tensor) -> Any:
            self._store(layer, places, pairs.index_select(0, source))
            return tree.attend(layer, queries, pairs)

        self.logits[rows] = tree.logits([path[-1] for path in tree.paths], attend)

    def select(self, rows: Tensor) -> None:
        self.lengths = [self.lengths[row] for row in rows.tolist()]
        self._take(self.cache.index_select(1, rows))

    @torch.no_grad()
    def extend(self, ids: Tensor, mask: Tensor) -> None:
        """Append each row's unmasked tokens. The logits of a row that has none mean nothing."""
        counts = mask.sum(dim=1).tolist()
        if ids.shape[1] == 1:
            self._feed(ids[:, 0], counts)
            self.positions += mask[:, 0]
        elif any(counts):
            self._grow(counts)
            runs = [(count, self._places(row)) for row, count in enumerate(counts) if count]
            places = torch.tensor([at for count, seen in runs for at in seen[-count:]], device=self.device)
            attention = Runs(runs, self.device, self.network.dtype)
            self.logits = self.network.logits(
                ids[mask.bool()],
                places % self.cache.shape[2],
                lambda layer, queries, pairs: attention.attend(queries, self._store(layer, places, pairs)),
                torch.tensor([max(end - 1, 0) for end in accumulate(counts)], device=self.device),
            )
            self.positions += mask.sum(dim=1)

    def feed(self, tokens: Tensor) -> None:
        self._feed(tokens, [1] * len(tokens))
        self.positions += 1

    @torch.no_grad()
    def _feed(self, tokens: Tensor, counts: Sequence[int]) -> None:
        before = self.lengths
        self._grow([1] * len(counts))  # a masked token is written too, where the row's next one will go
        self.lengths = [length + count for length, count in zip(before, counts, strict=True)]
        self.tokens.copy_(tokens)
        if self.steps == PLAIN_STEPS and self.device.type == "cuda":
            self.graph = _recorder().capture(self._step)
        self.steps += 1
        if self.graph:
            self.graph[0].replay()
        self.logits = self.graph[1].clone() if self.graph else self._step()

    def _step(self) -> Tensor:
        """It reads the tokens and the positions from the device alone, so that a graph can replay it."""
        rows, slots = self.cache.shape[1:3]
        bounds = torch.arange(rows + 1, dtype=torch.int32, device=self.device)
        places = bounds[:-1] * slots + self.positions
        if has_flash(self.device, self.network.dtype):
            used = (self.positions + 1).int()
            attention = partial(flash, starts=(bounds, bounds * slots), longest=(1, slots), seqused_k=used)
        else:
            mask = torch.arange(slots, device=self.device) <= self.positions[:, None, None, None]
            attention = partial(_attend_masked, mask=mask)
        return self.network.logits(
            self.tokens,
            self.positions,
            lambda layer, queries, pairs: attention(queries, self._store(layer, places, pairs)),
        )


def _attend_masked(queries: Tensor, pairs: Tensor, mask: Tensor) -> Tensor:
    """The query heads of a key head stand as its sequence of queries, so its keys are read once."""
    keys, values = pairs.unflatten(0, (len(queries), -1)).permute(2, 0, 3, 1, 4)
    return scaled_dot_product_attention(queries.unflatten(1, (keys.shape[1], -1)), keys, values, attn_mask=mask)
