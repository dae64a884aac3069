"""Reading prompts so that no prefix is computed twice: in a batch, or from one turn of an episode to the next."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from handicate.models.attention import Runs
from handicate.models.network import Network


class Prefixes:
    """The keys and values of prompts read so far, as a tree of tokens. It holds for one set of weights.

    It takes about `memory` bytes, or what one call needs if that is more, and forgets everything when it is full.
    """

    @torch.no_grad()
    def __init__(self, model: Any, memory: int = 0) -> None:
        self.network = network = Network(model)
        self.pair = (2, network.config.num_key_value_heads, network.body.layers[0].self_attn.head_dim)
        self.pass_tokens = 8192 if network.device.type == "cuda" else 1024
        room = memory // (len(network.layers) * torch.Size(self.pair).numel() * network.dtype.itemsize)
        self.pairs = network.head.new_empty((len(network.layers), room, *self.pair))
        self.nodes: dict[tuple[int, int], int] = {}
        self.used = 0

    def _add(self, prompt: list[int]) -> tuple[int, list[int]]:
        """How many of its tokens are new, and where all of them lie. The last is always new, to give its logits."""
        path, before = [-1], self.used
        for token in prompt[:-1]:
            path.append(self.nodes.setdefault((path[-1], token), self.used))
            self.used += path[-1] == self.used
        self.used += 1
        return self.used - before, [*path[1:], self.used - 1]

    @torch.no_grad()
    def read(self, prompts: Sequence[list[int]]) -> tuple[list[list[int]], Tensor]:
        """Where each prompt's tokens lie in `pairs`, and the logits that follow it."""
        known = self.used
        runs = [self._add(prompt) for prompt in prompts]
        if self.used > self.pairs.shape[1] and known:
            self.nodes, self.used = {}, 0
            return self.read(prompts)
        if self.used > self.pairs.shape[1]:
            self.pairs = self.pairs.new_empty((len(self.pairs), self.used, *self.pair))
        logits, start = [], 0
        for end, (_, path) in enumerate(runs, 1):
            if end == len(runs) or path[-1] - known >= self.pass_tokens:
                logits.append(self._compute(prompts[start:end], runs[start:end], slice(known, path[-1] + 1)))
                start, known = end, path[-1] + 1
        return [path for _, path in runs], torch.cat(logits)

    def _compute(self, prompts: Sequence[list[int]], runs: Sequence[tuple[int, list[int]]], places: slice) -> Tensor:
        network = self.network
        new = [(ids[at], at) for ids, (n, _) in zip(prompts, runs, strict=True) for at in range(len(ids) - n, len(ids))]
        tokens, positions = torch.tensor(new, device=network.device).T
        attention = Runs(runs, network)

        def attend(layer: int, queries: Tensor, pairs: Tensor) -> Any:
            self.pairs[layer, places] = pairs
            return attention.attend(queries, self.pairs[layer])

        last = torch.tensor([path[-1] - places.start for _, path in runs], device=network.device)
        return network.logits(tokens, positions, attend, last)
