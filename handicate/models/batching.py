"""Splitting sequences of token ids into batches that fit in memory.

A padded batch wants sequences of like length. A pack is a batch whose shared prefixes count once, so it wants them
sorted: a sequence shares only with the one before it.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from handicate.models.rows import Row

MAX_PACK_TOKENS = 8192
MAX_REPEATED = 0.25
"""Unless it is strict, a pack outgrows its limit rather than have more than this share computed again in the next."""


def by_length(prompts: Sequence[list[int]], budget: int, extra: int = 0) -> Iterator[list[int]]:
    """Yield indices of prompts in batches of like length, each within `budget` tokens with `extra` added to a row."""
    shortest_first = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
    batch: list[int] = []
    for index in shortest_first:
        width = len(prompts[index]) + extra
        if batch and (len(batch) + 1) * width > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """The length of the prefix that two sequences have in common."""
    for index, (left, right) in enumerate(zip(first, second, strict=False)):
        if left != right:
            return index
    return min(len(first), len(second))


def pack_slices(sequences: Sequence[list[int]], limit: int, *, strict: bool = False) -> Iterator[slice]:
    """Yield the slices that make packs of about `limit` tokens at most, cut where the least is computed twice."""
    shared = [shared_length(previous, ids) for previous, ids in pairwise([[], *sequences])]
    new = [len(ids) - common for ids, common in zip(sequences, shared, strict=True)]
    new_before = [0, *accumulate(new)]
    start = 0

    def size(end: int) -> int:
        return shared[start] + new_before[end] - new_before[start]

    for end in range(1, len(sequences)):
        while end > start and size(end + 1) > limit:
            cut = min(range(end, start, -1), key=lambda cut: shared[cut] / size(cut))
            if not strict and shared[cut] > MAX_REPEATED * size(cut):
                break
            yield slice(start, cut)
            start = cut
    if sequences:
        yield slice(start, len(sequences))


def packs(rows: Sequence[Row], limit: int, *, strict: bool = False) -> Iterator[list[Row]]:
    """Yield the rows, in order, in packs of about `limit` tokens at most."""
    for part in pack_slices([row.inputs for row in rows], limit, strict=strict):
        yield list(rows[part])
