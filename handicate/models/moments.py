"""Measuring what a model's layers read. A layer's *moment* is the mean outer product of its input with itself."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from handicate.models.batching import by_length, shared_length
from handicate.models.engines.engine import base_of
from handicate.models.engines.transformers import cache_keyword, padded_batch
from handicate.models.rows import Row

BATCH_TOKENS = 512
MOMENT_BYTES = 2**30
"""The most that is held at once. A large model's moments take more, so they are measured in several passes."""
ByLayer = dict[Module, Tensor]
Stress = Sequence[Sequence[float]]
"""For each row and each token of its target, the extra weight of the place that predicts it."""


def sharing_an_input(model: Any, layers: Sequence[Module], ids: list[int]) -> list[list[Module]]:
    """The layers in groups that read one input, as an attention's queries, keys and values do.

    A layer that these tokens do not reach is in no group.
    """
    inputs, _ = _run(model, layers, [ids])
    groups: dict[int, list[Module]] = {}
    for layer, read in inputs.items():
        groups.setdefault(id(read), []).append(layer)
    return list(groups.values())


def add_moments(
    totals: Mapping[Module, Tensor], model: Any, rows: Sequence[Row], weight: float, stress: Stress | None = None
) -> None:
    """Add each layer's moment on these rows to its total, `weight` times, and that on the stressed tokens.

    The tokens that all rows open with are computed once, and count once for each batch.
    """
    layers = list(totals)
    opening = _opening(rows)
    rests = [row.inputs[len(opening) :] for row in rows]
    batches = list(by_length(rests, BATCH_TOKENS))
    per_token = weight / (sum(map(len, rests)) + len(opening) * len(batches))

    def add(inputs: ByLayer, batch: Sequence[list[int]], times: int) -> None:
        for layer, vectors in _unpadded(inputs, batch):
            totals[layer].addmm_(vectors.T, vectors, alpha=per_token * times)

    cache = None
    if opening:
        inputs, cache = _run(model, layers, [opening])
        add(inputs, [opening], len(batches))
    for indices in batches:
        batch = [rests[index] for index in indices]
        inputs, _ = _run(model, layers, batch, _repeated(cache, len(batch), model.device))
        add(inputs, batch, 1)
        if stress:
            _add_stressed(totals, inputs, batch, [stress[index] for index in indices])


def _add_stressed(totals: Mapping[Module, Tensor], inputs: ByLayer, batch: Sequence[list[int]], stress: Stress) -> None:
    by_row = [[0.0] * (len(ids) - len(own)) + list(own) for ids, own in zip(batch, stress, strict=True)]
    weights = torch.tensor([weight for row in by_row for weight in row])
    is_stressed = weights > 0
    if not is_stressed.any():
        return
    for layer, vectors in _unpadded(inputs, batch):
        stressed = vectors[is_stressed]
        totals[layer].addmm_(stressed.T * weights[is_stressed].to(stressed.device), stressed)


def _opening(rows: Sequence[Row]) -> list[int]:
    """The tokens that every row's context starts with, short of its last."""
    first = rows[0].context
    return first[: min(shared_length(first, row.context[:-1]) for row in rows)]


def _repeated(cache: Any, count: int, device: torch.device) -> Any:
    """A copy of one row's cache, for so many rows."""
    if cache is None:
        return None
    copy = deepcopy(cache)
    copy.reorder_cache(torch.zeros(count, dtype=torch.long, device=device))
    return copy


def _unpadded(inputs: ByLayer, batch: Sequence[list[int]]) -> Iterator[tuple[Module, Tensor]]:
    """Each layer's inputs as [token, feature]."""
    _, mask = padded_batch(batch, "right", "cpu")
    is_token = mask.flatten().bool()
    for layer, padded in inputs.items():
        yield layer, padded.flatten(end_dim=-2)[is_token].float()


@torch.no_grad()
def _run(model: Any, layers: Sequence[Module], batch: Sequence[list[int]], cache: Any = None) -> tuple[ByLayer, Any]:
    """What each layer reads in one pass over a batch, and the cache after it."""
    inputs: ByLayer = {}

    def keep(layer: Module, arguments: tuple[Tensor, ...]) -> None:
        inputs[layer] = arguments[0]

    # No token attends to the padding, which comes after it.
    padded, _ = padded_batch(batch, "right", model.device)
    keyword = cache_keyword(model)
    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(keep))
        result = base_of(model).base_model(input_ids=padded, use_cache=True, **{keyword: cache})
    return inputs, result[keyword]
