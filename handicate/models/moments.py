"""Measuring the base model's layers as it goes through some text: what each reads, and what its output does.

A layer's *moment* is the mean outer product of a vector with itself, over the tokens after the rows' shared opening.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from handicate.models.batching import by_length, shared_length
from handicate.models.engines.engine import base_of
from handicate.models.engines.transformers import cache_keyword
from handicate.models.rows import Row

BATCH_TOKENS = 400
Layers = Mapping[str, Module]
ByLayer = dict[str, Tensor]


class _Pass(NamedTuple):
    """One padded batch with the adapter off. A layer's tensors are [row, place, feature]."""

    inputs: ByLayer
    outputs: ByLayer
    result: Any


def opening_of(rows: Sequence[Row]) -> list[int]:
    """The tokens that every row's context starts with, short of the last, which predicts a target."""
    first = rows[0].context if rows else []
    return first[: min((shared_length(first, row.context[:-1]) for row in rows), default=0)]


@torch.no_grad()
def layer_inputs(model: Any, layers: Layers, ids: list[int]) -> ByLayer:
    """Each layer's input at each of these tokens, as [token, feature]."""
    return {name: inputs[0].float() for name, inputs in _run(model, layers, [ids]).inputs.items()}


@torch.no_grad()
def input_moments(model: Any, layers: Layers, rows: Sequence[Row]) -> ByLayer:
    """The moment of each layer's input."""
    moments = _Moments()
    for batch, ran in _passes(model, layers, rows):
        moments.add(ran.inputs, batch)
    return moments.means()


def both_moments(model: Any, layers: Layers, rows: Sequence[Row], seed: int) -> tuple[ByLayer, ByLayer]:
    """The moments of each layer's input, and of the gradient at its output.

    The loss is on tokens that the model itself draws, so the two are the Kronecker factors of its Fisher information.
    """
    of_inputs = _Moments()
    of_gradients = _Moments()
    generator = torch.Generator(model.device).manual_seed(seed)
    for batch, ran in _passes(model, layers, rows):
        states = zip(batch, ran.result.last_hidden_state, strict=True)
        predicting = torch.cat([state[len(row.context) - 1 : len(row.inputs)] for row, state in states])
        logits = model.get_output_embeddings()(predicting).float()
        drawn = torch.multinomial(logits.detach().softmax(dim=-1), 1, generator=generator).flatten()
        gradients = torch.autograd.grad(cross_entropy(logits, drawn, reduction="sum"), list(ran.outputs.values()))
        of_inputs.add(ran.inputs, batch)
        of_gradients.add(dict(zip(ran.outputs, gradients, strict=True)), batch)
    return of_inputs.means(), of_gradients.means()


def _passes(model: Any, layers: Layers, rows: Sequence[Row]) -> Iterator[tuple[list[Row], _Pass]]:
    """Batches of the rows without their opening, which is computed once, and each batch's pass."""
    opening = opening_of(rows)
    opened = _run(model, {}, [opening]).result[cache_keyword(model)] if opening else None
    rests = [Row(row.context[len(opening) :], row.target) for row in rows]
    for indices in by_length([row.inputs for row in rests], BATCH_TOKENS):
        batch = [rests[index] for index in indices]
        cache = deepcopy(opened)
        if cache is not None:
            cache.reorder_cache(torch.zeros(len(batch), dtype=torch.long, device=model.device))  # a copy a row
        yield batch, _run(model, layers, [row.inputs for row in batch], cache)


def _run(model: Any, layers: Layers, batch: Sequence[list[int]], cache: Any = None) -> _Pass:
    inputs: ByLayer = {}
    outputs: ByLayer = {}

    def keep(name: str, _: Module, arguments: tuple[Tensor, ...], output: Tensor) -> None:
        inputs[name] = arguments[0]
        outputs[name] = output.requires_grad_(torch.is_grad_enabled())

    # No token attends to the padding, which comes after it.
    padded = pad_sequence([torch.tensor(ids) for ids in batch], batch_first=True).to(model.device)
    with model.disable_adapter(), ExitStack() as hooks:
        for name, layer in layers.items():
            hooks.enter_context(layer.register_forward_hook(partial(keep, name)))
        result = base_of(model).base_model(input_ids=padded, use_cache=True, **{cache_keyword(model): cache})
    return _Pass(inputs, outputs, result)


class _Moments:
    """Each layer's moment, added up a batch at a time."""

    def __init__(self) -> None:
        self._sums: ByLayer = {}
        self._tokens = 0

    @torch.no_grad()
    def add(self, values: ByLayer, batch: Sequence[Row]) -> None:
        lengths = [len(row.inputs) for row in batch]
        self._tokens += sum(lengths)
        for name, padded in values.items():
            vectors = torch.cat([row[:length] for row, length in zip(padded, lengths, strict=True)]).float()
            if name not in self._sums:
                self._sums[name] = vectors.new_zeros(vectors.shape[1], vectors.shape[1])
            self._sums[name].addmm_(vectors.T, vectors)

    def means(self) -> ByLayer:
        """They take the sums' memory, so nothing can be added afterwards."""
        return {name: total.div_(self._tokens) for name, total in self._sums.items()}
