"""Forward passes that compute each shared prefix once.

Rows are merged into a tree of tokens, in which a token attends only to its ancestors. A system prompt, a rubric or a
group's prompt then costs one copy, and there is no padding. Sort the rows first: a row shares with the one before it.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, compress, pairwise
from typing import Any, NamedTuple

import torch

from handicate.models.attention import Runs
from handicate.models.network import Network, why_slow

MAX_PACK_TOKENS = 8192
MAX_REPEATED = 0.25
"""A pack outgrows its limit rather than have more than this share of its tokens computed again in the next."""


class Row(NamedTuple):
    context: list[int]
    target: list[int]

    @property
    def inputs(self) -> list[int]:
        return self.context + self.target[:-1]


def can_pack(model: Any) -> bool:
    return why_slow(model) is None


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differing = (index for index, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))


def pack_slices(sequences: Sequence[list[int]], limit: int) -> Iterator[slice]:
    """Stretches whose tree has about `limit` tokens at most, cut where the least would be computed twice."""
    shared = [shared_length(before, ids) for before, ids in pairwise([[], *sequences])]
    ends = [0, *accumulate(len(ids) - common for ids, common in zip(sequences, shared, strict=True))]
    start = 0

    def size(end: int) -> int:
        return shared[start] + ends[end] - ends[start]

    for end in range(1, len(sequences)):
        while end > start and size(end + 1) > limit:
            cut = min(range(end, start, -1), key=lambda cut: shared[cut] / size(cut))
            if shared[cut] > MAX_REPEATED * size(cut):
                break
            yield slice(start, cut)
            start = cut
    if sequences:
        yield slice(start, len(sequences))


def packs(rows: Sequence[Row], limit: int) -> Iterator[list[Row]]:
    for part in pack_slices([row.inputs for row in rows], limit):
        yield list(rows[part])


def packed_logits(model: Any, rows: Sequence[Row], counted: Sequence[Sequence[bool]] | None = None) -> torch.Tensor:
    """In one pass, the logits that predict the rows' target tokens, or only those that `counted` marks."""
    tokens: list[int] = []
    positions: list[int] = []
    wanted: list[int] = []
    runs: list[tuple[int, list[int]]] = []
    path: list[int] = []
    for row, (before, ids) in zip(rows, pairwise([[], *(row.inputs for row in rows)]), strict=True):
        shared = shared_length(before, ids)
        new = len(ids) - shared
        path = [*path[:shared], *range(len(tokens), len(tokens) + new)]
        if new:  # a conversation's next turn carries on the same run
            carried = runs.pop()[0] if shared and path[shared - 1] == len(tokens) - 1 else 0
            runs.append((carried + new, path))
        tokens += ids[shared:]
        positions += range(shared, len(ids))
        wanted += path[len(row.context) - 1 :]
    if counted:
        wanted = list(compress(wanted, chain.from_iterable(counted)))
    network = Network(model)
    attention, tensor = Runs(runs, network), partial(torch.tensor, device=network.device)
    return network.logits(tensor(tokens), tensor(positions), lambda _, *heads: attention.attend(*heads), tensor(wanted))


def target_logits(model: Any, rows: Sequence[Row]) -> list[torch.Tensor]:
    """For each row, the logits that predict its target tokens: one line a token."""
    if can_pack(model):
        return [
            logits
            for pack in packs(rows, MAX_PACK_TOKENS)
            for logits in packed_logits(model, pack).split([len(row.target) for row in pack])
        ]
    return [
        model(input_ids=torch.tensor([row.inputs], device=model.device), use_cache=False).logits[0, -len(row.target) :]
        for row in rows
    ]
