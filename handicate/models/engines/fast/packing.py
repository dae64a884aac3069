"""A forward pass that computes each shared prefix once.

Rows are merged into a tree of tokens, in which a token attends only to its ancestors. A system prompt, a rubric or a
group's prompt then costs one copy, and there is no padding. Sort the rows first: a row shares with the one before it.
"""

from collections.abc import Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

import torch
from torch import Tensor

from handicate.models.batching import shared_length
from handicate.models.engines.fast.attention import Span, SpanAttention
from handicate.models.engines.fast.network import Network
from handicate.models.engines.fast.tape import Run, Tape
from handicate.models.rows import Row


class _Tree(NamedTuple):
    """Rows merged into one flat run of tokens. A token's place is its index in that run."""

    tokens: list[int]
    positions: list[int]
    """Each token's position in its own row."""
    spans: list[Span]
    predicting: list[int]
    """For each target token of each row, the place of the token before it."""
    runs: list[Run]


def packed_logits(
    model: Any, rows: Sequence[Row], loss_masks: Sequence[Sequence[bool]] | None = None, tape: Tape | None = None
) -> Tensor:
    """Compute in one pass the logits that predict the rows' target tokens, or only those that `loss_masks` mark."""
    tree = _merge(rows)
    wanted = tree.predicting
    if loss_masks:
        wanted = list(compress(wanted, chain.from_iterable(loss_masks)))
    network = Network(model).replaying(tape, tree.runs)
    attention = SpanAttention(tree.spans, network)

    def attend(layer: int, queries: Tensor, pairs: Tensor) -> Any:
        return attention.attend(queries, pairs)

    tokens = torch.tensor(tree.tokens, device=network.device)
    positions = torch.tensor(tree.positions, device=network.device)
    return network.logits(tokens, positions, attend, torch.tensor(wanted, device=network.device))


def _merge(rows: Sequence[Row]) -> _Tree:
    tree = _Tree(tokens=[], positions=[], spans=[], predicting=[], runs=[])
    previous: list[int] = []
    path: list[int] = []
    for row in rows:
        ids = row.inputs
        shared = shared_length(previous, ids)
        new = len(ids) - shared
        start = len(tree.tokens)
        path = [*path[:shared], *range(start, start + new)]
        if new:
            # A conversation's next turn carries on the same span.
            carries_on = shared > 0 and path[shared - 1] == start - 1
            carried = tree.spans.pop().new if carries_on else 0
            tree.spans.append(Span(carried + new, path))
        tree.runs.append((ids, new))
        tree.tokens.extend(ids[shared:])
        tree.positions.extend(range(shared, len(ids)))
        tree.predicting.extend(path[len(row.context) - 1 :])
        previous = ids
    return tree
