"""A judge in this process: a causal or an encoder-decoder model."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch

from handicate.errors import InputError
from handicate.models.decoding import Sampling, begin, by_length, decode
from handicate.models.hardware import Hardware
from handicate.models.hub import ModelRef
from handicate.models.loading import load
from handicate.models.network import why_slow
from handicate.models.packing import MAX_PACK_TOKENS, Row, pack_slices, target_logits
from handicate.progress import Advance, log, unseen
from handicate.records import Turn
from handicate.rewards.judge.backend import Failed, from_labels, label_of

TOP_K = 20
T = TypeVar("T")


class LocalJudge:
    def __init__(self, ref: ModelRef, hardware: Hardware) -> None:
        self.model, self.codec = load(ref, hardware)
        if not self.model.config.is_encoder_decoder and (reason := why_slow(self.model)):
            log.info("%s judges on the slower path: %s.", ref.name, reason)
        self.budget = hardware.decode_tokens
        self.batch = hardware.decode_tokens // 32
        vocabulary = self.codec.tokenizer.get_vocab()
        self._yes, self._no = (
            sorted(index for token, index in vocabulary.items() if label_of(token) == label) for label in ("yes", "no")
        )
        if not self._yes or not self._no:
            raise InputError(f"judge.model: {ref.name} has no single tokens for Yes and No. Use another judge.")

    def _fitting(
        self,
        prompts: Sequence[str],
        reply_tokens: int,
        call: Callable[[list[list[int]]], Sequence[T | Failed]],
        advance: Advance,
    ) -> list[T | Failed]:
        """Call with the prompts that fit. The others fail, since cutting one would grade half an answer."""
        room = self.codec.context - (0 if self.model.config.is_encoder_decoder else reply_tokens)
        encoded = self.codec.prompts([[Turn(role="user", content=prompt)] for prompt in prompts])
        fitting = [ids for ids in encoded if len(ids) <= room]
        advance(len(encoded) - len(fitting))
        results = iter(call(fitting))
        too_long = Failed(f"the prompt is longer than its context of {self.codec.context} tokens")
        return [next(results) if len(ids) <= room else too_long for ids in encoded]

    def _first_logits(self, prompts: list[list[int]]) -> Iterator[tuple[list[int], torch.Tensor]]:
        """Batches of indices, each with the logits of its replies' first tokens."""
        if self.model.config.is_encoder_decoder:  # its encoder reads both ways, so no prefix can be shared
            for batch in by_length(prompts, self.budget // 4):
                yield batch, begin(self.model, [prompts[index] for index in batch], 0).logits
        else:
            order = sorted(range(len(prompts)), key=prompts.__getitem__)  # puts shared prefixes side by side
            for part in pack_slices([prompts[index] for index in order], min(self.budget // 4, MAX_PACK_TOKENS)):
                rows = [Row(prompts[index], [0]) for index in order[part]]
                yield order[part], torch.cat(target_logits(self.model, rows))

    @torch.no_grad()
    def _verdicts(self, prompts: list[list[int]], advance: Advance) -> list[float | Failed]:
        results: dict[int, float | Failed] = {}
        for batch, logits in self._first_logits(prompts):
            chances = logits.float().softmax(dim=-1)
            yes, no = (chances[:, label].sum(dim=1).tolist() for label in (self._yes, self._no))
            results.update(zip(batch, map(from_labels, yes, no), strict=True))
            advance(len(batch))
        return [results[index] for index in range(len(prompts))]

    def verdicts(self, prompts: Sequence[str], advance: Advance = unseen) -> list[float | Failed]:
        return self._fitting(prompts, 1, lambda encoded: self._verdicts(encoded, advance), advance)

    def write(
        self, prompts: Sequence[str], max_tokens: int, temperature: float, seed: int, advance: Advance = unseen
    ) -> list[str | Failed]:
        def call(encoded: list[list[int]]) -> list[str]:
            how = Sampling(max_tokens, temperature=temperature, top_k=TOP_K, seed=seed)
            return [
                self.codec.text(ids)
                for (ids,) in decode(self.model, encoded, how, self.codec.stops, self.budget, advance)
            ]

        return self._fitting(prompts, max_tokens, call, advance)
