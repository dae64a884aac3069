"""The interface of every engine, and what the engines that run in this process share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib.metadata import version
from typing import Any

import torch
from torch import Tensor

from handicate.models.batching import MAX_PACK_TOKENS, by_length, pack_slices
from handicate.models.engines.branching import decode_branching
from handicate.models.engines.decoding import Batch, decode, draws_for
from handicate.models.rows import Row
from handicate.models.sampling import Sampling
from handicate.progress import Advance, unseen


class Engine(ABC):
    """A way to generate from a model, with whatever weights its adapter has at the time."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What a saved score is keyed by, since engines can differ in their answers."""

    @abstractmethod
    def generate(
        self, prompts: Sequence[list[int]], sampling: Sampling, advance: Advance = unseen
    ) -> list[list[list[int]]]:
        """Draw `sampling.samples` completions for each prompt. One that ended by itself includes its stop token."""

    def remembering(self) -> AbstractContextManager[None]:
        """A context in which the engine may reuse its work on earlier prompts. The weights must not change in it."""
        return nullcontext()


def in_process_name() -> str:
    """The name of every engine that runs in this process: the version of transformers, whose results they give."""
    return version("transformers")


def base_of(model: Any) -> Any:
    """The transformers model inside PEFT's wrapper, or the model itself if it has none."""
    return model.get_base_model() if hasattr(model, "get_base_model") else model


class InProcessEngine(Engine):
    """An engine that runs the model in this process, and so can also give its logits.

    `stops` are the tokens that end a completion. `budget` bounds a generation batch: its rows times their full length.
    """

    def __init__(self, model: Any, stops: Collection[int], budget: int) -> None:
        self.model = model
        self.stops = stops
        self.budget = budget

    @property
    def name(self) -> str:
        return in_process_name()

    @abstractmethod
    def prefill(self, prompts: Sequence[list[int]], room: int) -> Batch:
        """Read the prompts into a batch that can take `room` more tokens a row."""

    @abstractmethod
    def target_logits(self, rows: Sequence[Row]) -> list[Tensor]:
        """For each row, the logits that predict its target tokens, as [token, vocabulary]. The model must be causal."""

    def taping(self) -> AbstractContextManager[None]:
        """A context in which training may reuse the work of generation. The weights must not change in it."""
        return nullcontext()

    def _batches(self, prompts: Sequence[list[int]], sampling: Sampling) -> Iterator[list[int]]:
        """The indices of the prompts that are generated together."""
        extra = sampling.max_tokens - self._stored_once(prompts)
        return by_length(prompts, self.budget // sampling.rows, extra)

    def _stored_once(self, prompts: Sequence[list[int]]) -> int:
        """How many first tokens a batch keeps for all its rows together, so that they do not count in each."""
        return 0

    @torch.no_grad()
    def generate(
        self, prompts: Sequence[list[int]], sampling: Sampling, advance: Advance = unseen
    ) -> list[list[list[int]]]:
        draws_of = draws_for(sampling, self.model.device)
        samples = sampling.samples
        loop = decode_branching if sampling.branches else decode
        groups: list[list[list[int]]] = [[] for _ in prompts]
        for indices in self._batches(prompts, sampling):
            chosen = [prompts[index] for index in indices]
            # A variable for the batch would keep its cache alive while the next is allocated.
            completions = loop(self.prefill(chosen, sampling.max_tokens), sampling, self.stops, draws_of(indices))
            for place, index in enumerate(indices):
                groups[index] = completions[place * samples : (place + 1) * samples]
            advance(len(indices))
        return groups

    def next_token_logits(self, prompts: Sequence[list[int]]) -> Iterator[tuple[list[int], Tensor]]:
        """Yield batches of the prompts' indices, each with the logits of its replies' first tokens."""
        budget = self.budget // 4
        if self.model.config.is_encoder_decoder:  # its encoder reads both ways, so no prefix can be shared
            for indices in by_length(prompts, budget):
                yield indices, self.prefill([prompts[index] for index in indices], 0).logits
            return
        order = sorted(range(len(prompts)), key=prompts.__getitem__)  # puts shared prefixes side by side
        for part in pack_slices([prompts[index] for index in order], min(budget, MAX_PACK_TOKENS)):
            indices = order[part]
            rows = [Row(prompts[index], [0]) for index in indices]  # any target will do, as it is never read
            yield indices, torch.cat(self.target_logits(rows))
