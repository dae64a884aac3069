"""The decode loop of the engines that run in this process.

Unlike transformers' `generate`, it reads a prompt once for all its samples, drops finished rows, draws from its own
seeded generator, and ignores the sampling settings that a model ships with, which would make GRPO off-policy.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from handicate.models.sampling import Sampling


class Batch(Protocol):
    """Sequences in the middle of being generated, with their cache of keys and values."""

    logits: Tensor
    """The logits of each row's next token."""

    def select(self, rows: Tensor) -> None:
        """Keep the rows with these indices, which may repeat. `logits` follow only after the next `feed`."""

    def feed(self, tokens: Tensor) -> None:
        """Append a token to each row, and compute `logits`."""


class _Pace(NamedTuple):
    """When the loop looks for finished rows, and when it drops them."""

    read_every: int
    """Steps between readings of the tokens drawn."""
    drop_at_share: float
    """Finished rows are dropped once the others are this share of the batch, or less."""
    small_batch: int
    """A batch of this many rows, or fewer, keeps them all."""


# Dropping rows copies the cache, so it waits for several. A GPU would also need a new graph, gains nothing on a small
# batch, and stands idle whenever its tokens are read.
_CPU_PACE = _Pace(read_every=1, drop_at_share=0.8, small_batch=1)
_GPU_PACE = _Pace(read_every=8, drop_at_share=0.5, small_batch=32)


class Draws(Protocol):
    """The random numbers behind a batch's tokens."""

    def uniform(self, step: int, rows: Tensor) -> Tensor:
        """A column with a number for each of these rows of the batch as it began."""


class SharedDraws(NamedTuple):
    generator: torch.Generator

    def uniform(self, step: int, rows: Tensor) -> Tensor:
        return torch.rand((len(rows), 1), generator=self.generator, device=rows.device)


class OwnDraws:
    """Each prompt's numbers come from its own seed."""

    def __init__(self, seeds: Sequence[int], sampling: Sampling, device: torch.device) -> None:
        shape = (sampling.samples, sampling.max_tokens)
        tables = [torch.rand(shape, generator=torch.Generator().manual_seed(seed)) for seed in seeds]
        self._table = torch.cat(tables).to(device)

    def uniform(self, step: int, rows: Tensor) -> Tensor:
        return self._table[rows, step - 1, None]


def draws_for(sampling: Sampling, device: torch.device) -> Callable[[Sequence[int]], Draws]:
    """For one call to generate: a function from the indices of a batch's prompts to its random numbers."""
    seed = sampling.seed
    if isinstance(seed, int):
        shared = SharedDraws(torch.Generator(device).manual_seed(seed))
        return lambda indices: shared
    return lambda indices: OwnDraws([seed[index] for index in indices], sampling, device)


def decode(batch: Batch, sampling: Sampling, stops: Collection[int], draws: Draws) -> list[list[int]]:
    """Generate `sampling.samples` completions for each row of the batch. Those of one row lie side by side."""
    logits = batch.logits
    if sampling.samples > 1:
        copies = torch.arange(len(logits), device=logits.device).repeat_interleave(sampling.samples)
        batch.select(copies)
        logits = logits[copies]
    pace = _GPU_PACE if logits.is_cuda else _CPU_PACE
    completions: list[list[int]] = [[] for _ in logits]
    active = list(completions)
    places = torch.arange(len(logits), device=logits.device)
    unread = []
    for step in range(1, sampling.max_tokens + 1):
        tokens = next_tokens(logits, sampling, draws.uniform(step, places) if sampling.temperature else None)[:, 0]
        unread.append(tokens)
        is_last = step == sampling.max_tokens
        if step % pace.read_every == 0 or is_last:
            _append_until_stop(active, torch.stack(unread, dim=1).tolist(), stops)
            unread.clear()
            unfinished = [row for row, completion in enumerate(active) if completion[-1] not in stops]
            if not unfinished or is_last:
                break
            if len(active) > pace.small_batch and len(unfinished) <= pace.drop_at_share * len(active):
                rows = torch.tensor(unfinished, device=logits.device)
                batch.select(rows)
                tokens = tokens[rows]
                places = places[rows]
                active = [active[row] for row in unfinished]
        batch.feed(tokens)
        logits = batch.logits
    return completions


def next_tokens(logits: Tensor, sampling: Sampling, uniform: Tensor | None) -> Tensor:
    """Draw a token from each row of logits for each of its random numbers. With none, take the likeliest."""
    logits = logits.float().nan_to_num(0.0, 1e4, -1e4)  # a damaged adapter must reach the gate, not crash
    if uniform is None:
        return logits.argmax(dim=-1, keepdim=True)
    top_tokens = None
    if sampling.top_k:
        logits, top_tokens = logits.topk(sampling.top_k)
    # Inverting the distribution takes one random number a row. torch.multinomial takes one for every token.
    cumulative = _chances(logits, sampling).cumsum(dim=-1)
    point = uniform * cumulative[:, -1:]
    choice = torch.searchsorted(cumulative, point, right=True).clamp(max=logits.shape[1] - 1)
    if top_tokens is not None:
        choice = top_tokens.gather(1, choice)
    return choice


def _chances(logits: Tensor, sampling: Sampling) -> Tensor:
    chances = (logits / sampling.temperature).softmax(dim=-1)
    if sampling.min_p:
        chances *= chances >= sampling.min_p * chances.amax(dim=-1, keepdim=True)
    return chances


def _append_until_stop(completions: list[list[int]], drawn: list[list[int]], stops: Collection[int]) -> None:
    """Add each row's new tokens to its completion, up to and including the first stop token."""
    for completion, tokens in zip(completions, drawn, strict=True):
        for token in tokens:
            if not completion or completion[-1] not in stops:
                completion.append(token)
