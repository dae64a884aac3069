"""The engine for the Llama family."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from handicate.models.batching import MAX_PACK_TOKENS, packs
from handicate.models.engines.decoding import Batch
from handicate.models.engines.engine import InProcessEngine
from handicate.models.engines.fast.packing import packed_logits
from handicate.models.engines.fast.prefixes import PrefixCache
from handicate.models.engines.fast.static_cache import StaticBatch, stored_once
from handicate.models.engines.fast.tape import Tape
from handicate.models.rows import Row

REMEMBERED_BYTES = 2 << 30


class FastEngine(InProcessEngine):
    """Computes each shared prefix once, with no padding, and decodes into a static cache.

    Its forward pass has no dropout, so the model may stay in training mode.
    """

    def __init__(self, model: Any, stops: Collection[int], budget: int) -> None:
        super().__init__(model, stops, budget)
        self._remembered: PrefixCache | None = None
        self._tape: Tape | None = None

    @contextmanager
    def taping(self) -> Iterator[None]:
        # A GPU's decoding is a graph that cannot keep its tensors, and its memory is scarcer than its arithmetic.
        self._tape = Tape() if self.model.device.type == "cpu" else None
        try:
            yield
        finally:
            self._tape = None

    @contextmanager
    def remembering(self) -> Iterator[None]:
        self._remembered = PrefixCache(self.model, REMEMBERED_BYTES, self._tape)
        try:
            yield
        finally:
            self._remembered = None

    def prefill(self, prompts: Sequence[list[int]], room: int) -> Batch:
        return StaticBatch(self._remembered or PrefixCache(self.model, tape=self._tape), prompts, room)

    def target_logits(self, rows: Sequence[Row]) -> list[Tensor]:
        logits: list[Tensor] = []
        for pack in packs(rows, MAX_PACK_TOKENS):
            lengths = [len(row.target) for row in pack]
            logits += packed_logits(self.model, pack).split(lengths)
        return logits

    def masked_logits(self, rows: Sequence[Row], loss_masks: Sequence[Sequence[bool]]) -> Tensor:
        """In one pass, the logits that predict those target tokens which have a loss."""
        return packed_logits(self.model, rows, loss_masks, self._tape)

    def _stored_once(self, prompts: Sequence[list[int]]) -> int:
        return stored_once(prompts, self.model.device)
