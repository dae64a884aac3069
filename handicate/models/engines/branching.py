"""A decode loop for many samples that mostly agree. Samples share one row of the batch until they part."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import torch

from handicate.models.engines.decoding import Batch, Draws, next_tokens
from handicate.models.sampling import Sampling


class _Branch(NamedTuple):
    """A row of the batch: the samples of one prompt that have agreed so far."""

    prompt: int
    samples: list[int]


def decode_branching(batch: Batch, sampling: Sampling, stops: Collection[int], draws: Draws) -> list[list[int]]:
    """Give what `decode` gives, as long as no prompt has more than `sampling.most_distinct` different completions."""
    count = sampling.samples
    prompts = len(batch.logits)
    device = batch.logits.device
    completions: list[list[int]] = [[] for _ in range(prompts * count)]
    places = torch.arange(len(completions), device=device)
    branches = [_Branch(prompt, list(range(count))) for prompt in range(prompts)]
    spare = [sampling.rows - 1] * prompts
    for step in range(1, sampling.max_tokens + 1):
        uniform = draws.uniform(step, places).view(prompts, count)[[branch.prompt for branch in branches]]
        drawn = next_tokens(batch.logits, sampling, uniform).tolist()
        parents = []
        tokens = []
        going = []
        for row, (prompt, samples) in enumerate(branches):
            parts = _parted({sample: drawn[row][sample] for sample in samples}, spare[prompt])
            spare[prompt] -= len(parts) - 1
            for token, agreeing in parts.items():
                for sample in agreeing:
                    completions[prompt * count + sample].append(token)
                if token not in stops:
                    parents.append(row)
                    tokens.append(token)
                    going.append(_Branch(prompt, agreeing))
        if not going or step == sampling.max_tokens:
            break
        if parents != list(range(len(branches))):
            batch.select(torch.tensor(parents, device=device))
        batch.feed(torch.tensor(tokens, device=device))
        branches = going
    return completions


def _parted(tokens: Mapping[int, int], spare: int) -> dict[int, list[int]]:
    """The samples by the token that each drew. With no spare row left, the rarest take the commonest token."""
    kept = [token for token, _ in Counter(tokens.values()).most_common(1 + spare)]
    parts: dict[int, list[int]] = {token: [] for token in kept}
    for sample, token in tokens.items():
        parts[token if token in parts else kept[0]].append(sample)
    return parts
