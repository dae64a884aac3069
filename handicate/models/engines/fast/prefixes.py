"""Reading prompts so that no prefix is computed twice: in a batch, or from one turn of an episode to the next."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from handicate.models.engines.fast.attention import Span, SpanAttention
from handicate.models.engines.fast.network import Network
from handicate.models.engines.fast.tape import Tape

_ROOT = -1
"""The parent of a prompt's first token."""


class PrefixCache:
    """The keys and values of prompts read so far, as a tree of tokens. It holds for one set of weights.

    It takes about `memory` bytes, or what one call needs if that is more, and forgets everything when it is full.
    """

    pairs: Tensor
    """[layer, place, key or value, head, dim]"""
    places: dict[tuple[int, int], int]
    """The place of each token, by its parent's place and its own id."""

    @torch.no_grad()
    def __init__(self, model: Any, memory: int = 0, tape: Tape | None = None) -> None:
        network = Network(model)
        self.network = network
        self.tape = tape
        self.pass_tokens = 8192 if network.device.type == "cuda" else 1024
        self.pair_shape = torch.Size((2, network.config.num_key_value_heads, network.head_dim))
        token_bytes = len(network.layers) * self.pair_shape.numel() * network.dtype.itemsize
        self.pairs = self._allocate(memory // token_bytes)
        self.places = {}
        self.used = 0

    @torch.no_grad()
    def read(self, prompts: Sequence[list[int]]) -> tuple[list[list[int]], Tensor]:
        """Compute what is new in the prompts. Return where each one's tokens lie in `pairs`, and its next logits."""
        computed = self.used
        spans = [self._add(prompt) for prompt in prompts]
        if self.used > self.pairs.shape[1]:
            if computed:
                self.places = {}
                self.used = 0
                return self.read(prompts)
            self.pairs = self._allocate(self.used)
        logits = []
        start = 0
        for end, span in enumerate(spans, 1):
            last_place = span.path[-1]
            if end == len(spans) or last_place - computed >= self.pass_tokens:
                logits.append(self._compute(prompts[start:end], spans[start:end], slice(computed, last_place + 1)))
                start = end
                computed = last_place + 1
        return [span.path for span in spans], torch.cat(logits)

    def _allocate(self, tokens: int) -> Tensor:
        network = self.network
        return torch.empty((len(network.layers), tokens, *self.pair_shape), dtype=network.dtype, device=network.device)

    def _add(self, prompt: list[int]) -> Span:
        """Give places to a prompt's new tokens. The last is always new, to give its logits."""
        used_before = self.used
        path = []
        place = _ROOT
        for token in prompt[:-1]:
            place = self.places.setdefault((place, token), self.used)
            if place == self.used:
                self.used += 1
            path.append(place)
        path.append(self.used)
        self.used += 1
        return Span(self.used - used_before, path)

    def _compute(self, prompts: Sequence[list[int]], spans: Sequence[Span], places: slice) -> Tensor:
        """Fill `places` with the spans' keys and values in one pass, and return the logits that follow each span."""
        runs = [(prompt, span.new) for prompt, span in zip(prompts, spans, strict=True)]
        network = self.network.recording(self.tape, runs)
        new_tokens = []
        for prompt, span in zip(prompts, spans, strict=True):
            for position in range(len(prompt) - span.new, len(prompt)):
                new_tokens.append((prompt[position], position))
        tokens, positions = torch.tensor(new_tokens, device=network.device).T
        attention = SpanAttention(spans, network)

        def attend(layer: int, queries: Tensor, pairs: Tensor) -> Any:
            self.pairs[layer, places] = pairs
            return attention.attend(queries, self.pairs[layer])

        last_tokens = torch.tensor([span.path[-1] - places.start for span in spans], device=network.device)
        return network.logits(tokens, positions, attend, last_tokens)
