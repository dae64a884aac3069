"""The decode loop of the engines that run in this process.

Unlike transformers' `generate`, it reads a prompt once for all its samples, drops finished rows, draws from its own
seeded generator, and ignores the sampling settings that a model ships with, which would make GRPO off-policy.
"""

from collections.abc import Collection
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


def decode(batch: Batch, sampling: Sampling, stops: Collection[int], generator: torch.Generator) -> list[list[int]]:
    """Generate `sampling.samples` completions for each row of the batch. Those of one row lie side by side."""
    logits = batch.logits
    if sampling.samples > 1:
        copies = torch.arange(len(logits), device=logits.device).repeat_interleave(sampling.samples)
        batch.select(copies)
        logits = logits[copies]
    pace = _GPU_PACE if logits.is_cuda else _CPU_PACE
    completions: list[list[int]] = [[] for _ in logits]
    active = list(completions)
    unread = []
    for step in range(1, sampling.max_tokens + 1):
        tokens = _next_tokens(logits, sampling, generator)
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
                active = [active[row] for row in unfinished]
        batch.feed(tokens)
        logits = batch.logits
    return completions


def _next_tokens(logits: Tensor, sampling: Sampling, generator: torch.Generator) -> Tensor:
    """Draw one token for each row of logits."""
    logits = logits.float().nan_to_num(0.0, 1e4, -1e4)  # a damaged adapter must reach the gate, not crash
    if sampling.temperature == 0:
        return logits.argmax(dim=-1)
    top_tokens = None
    if sampling.top_k:
        logits, top_tokens = logits.topk(sampling.top_k)
    # Inverting the distribution takes one random number a row. torch.multinomial takes one for every token.
    cumulative = (logits / sampling.temperature).softmax(dim=-1).cumsum(dim=-1)
    uniform = torch.rand((len(logits), 1), generator=generator, device=logits.device)
    point = uniform * cumulative[:, -1:]
    choice = torch.searchsorted(cumulative, point, right=True).clamp(max=logits.shape[1] - 1)
    if top_tokens is not None:
        choice = top_tokens.gather(1, choice)
    return choice[:, 0]


def _append_until_stop(completions: list[list[int]], drawn: list[list[int]], stops: Collection[int]) -> None:
    """Add each row's new tokens to its completion, up to and including the first stop token."""
    for completion, tokens in zip(completions, drawn, strict=True):
        for token in tokens:
            if not completion or completion[-1] not in stops:
                completion.append(token)
