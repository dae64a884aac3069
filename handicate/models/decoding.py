"""Batched generation for causal and encoder-decoder models.

Unlike `generate`, it reads a prompt once for all its samples, drops finished rows, draws from its own seeded
generator, and ignores the sampling settings that a model ships with, which would make GRPO off-policy.
"""

import inspect
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from handicate.models.network import base_of
from handicate.models.packing import can_pack
from handicate.models.prefixes import Prefixes
from handicate.models.static import StaticCausal, stored_once
from handicate.models.t5 import T5
from handicate.progress import Advance, unseen


@dataclass(frozen=True)
class Sampling:
    max_tokens: int
    samples: int = 1
    temperature: float = 0.0
    """0 is greedy."""
    top_k: int | None = None
    seed: int = 0


def _cache_keyword(model: Any) -> str:
    """Recent transformers says `cache`. The releases that vLLM allows say `past_key_values`."""
    return "cache" if "cache" in inspect.signature(type(base_of(model)).forward).parameters else "past_key_values"


def _padded(rows: Sequence[Sequence[int]], side: str, device: Any) -> tuple[torch.Tensor, torch.Tensor]:
    ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=-1, padding_side=side)
    return ids.clamp(min=0).to(device), (ids >= 0).long().to(device)


class Causal:
    """A batch in flight, for any causal model. `logits` predict each row's next token."""

    def __init__(self, model: Any, prompts: Sequence[list[int]]) -> None:
        self.model, self.keyword = model, _cache_keyword(model)
        self.cache: Any = None
        self.mask = torch.zeros((len(prompts), 0), dtype=torch.long, device=model.device)
        self._extend(*_padded(prompts, "left", model.device))

    def _extend(self, ids: torch.Tensor, mask: torch.Tensor) -> None:
        self.mask = torch.cat([self.mask, mask], dim=1)
        output = self.model(
            input_ids=ids,
            attention_mask=self.mask,
            position_ids=(self.mask.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :],
            use_cache=True,
            logits_to_keep=1,
            **{self.keyword: self.cache},
        )
        self.cache, self.logits = output[self.keyword], output.logits[:, -1]

    def select(self, rows: torch.Tensor) -> None:
        self.mask = self.mask[rows]
        self.cache.reorder_cache(rows)

    def feed(self, tokens: torch.Tensor) -> None:
        self._extend(tokens[:, None], torch.ones_like(tokens)[:, None])


class EncoderDecoder:
    """The same for any encoder-decoder model."""

    def __init__(self, model: Any, prompts: Sequence[list[int]]) -> None:
        self.model, self.keyword = model, _cache_keyword(model)
        self.cache: Any = None
        ids, self.mask = _padded(prompts, "right", model.device)
        self.encoded = model.get_encoder()(input_ids=ids, attention_mask=self.mask).last_hidden_state
        self.feed(torch.full((len(prompts),), model.generation_config.decoder_start_token_id, device=model.device))

    def select(self, rows: torch.Tensor) -> None:
        self.mask, self.encoded = self.mask[rows], self.encoded[rows]
        self.cache.reorder_cache(rows)

    def feed(self, tokens: torch.Tensor) -> None:
        output = self.model(
            encoder_outputs=(self.encoded,),
            attention_mask=self.mask,
            decoder_input_ids=tokens[:, None],
            use_cache=True,
            **{self.keyword: self.cache},
        )
        self.cache, self.logits = output[self.keyword], output.logits[:, -1]


def pick(logits: torch.Tensor, how: Sampling, generator: torch.Generator) -> torch.Tensor:
    logits = logits.float().nan_to_num(0.0, 1e4, -1e4)  # a damaged adapter must reach the gate, not crash
    if how.temperature == 0:
        return logits.argmax(dim=-1)
    tokens = None
    if how.top_k:
        logits, tokens = logits.topk(how.top_k)
    # Inverting the distribution takes one random number a row. torch.multinomial takes one for every token.
    cumulative = (logits / how.temperature).softmax(dim=-1).cumsum(dim=-1)
    point = torch.rand((len(logits), 1), generator=generator, device=logits.device) * cumulative[:, -1:]
    choice = torch.searchsorted(cumulative, point, right=True).clamp(max=logits.shape[1] - 1)
    return (choice if tokens is None else tokens.gather(1, choice))[:, 0]


Batch = Causal | StaticCausal | EncoderDecoder | T5


def begin(model: Any, prompts: Sequence[list[int]], room: int, prefixes: Prefixes | None = None) -> Batch:
    """The fastest kind of batch that the model can take, with room for `room` more tokens a row."""
    if model.config.is_encoder_decoder:
        return (T5 if model.config.model_type == "t5" else EncoderDecoder)(model, prompts)
    return StaticCausal(prefixes or Prefixes(model), prompts, room) if can_pack(model) else Causal(model, prompts)


def _finish(batch: Batch, how: Sampling, stops: Collection[int], generator: torch.Generator) -> list[list[int]]:
    logits = batch.logits
    if how.samples > 1:
        copies = torch.arange(len(logits), device=logits.device).repeat_interleave(how.samples)
        batch.select(copies)
        logits = logits[copies]
    # Dropping rows copies the cache, so it waits for several. A GPU would also need a new graph, gains nothing on a
    # small batch, and stands idle whenever its tokens are read.
    stride, worth_keeping, small = (8, 0.5, 32) if logits.is_cuda else (1, 0.8, 1)
    outputs: list[list[int]] = [[] for _ in logits]
    active, unread = list(outputs), []
    for step in range(1, how.max_tokens + 1):
        tokens = pick(logits, how, generator)
        unread.append(tokens)
        if step % stride == 0 or step == how.max_tokens:
            for output, drawn in zip(active, torch.stack(unread, dim=1).tolist(), strict=True):
                for token in drawn:
                    if not output or output[-1] not in stops:
                        output.append(token)
            unread.clear()
            unfinished = [index for index, output in enumerate(active) if output[-1] not in stops]
            if not unfinished or step == how.max_tokens:
                break
            if len(active) > small and len(unfinished) <= worth_keeping * len(active):
                rows = torch.tensor(unfinished, device=logits.device)
                batch.select(rows)
                tokens, active = tokens[rows], [active[index] for index in unfinished]
        batch.feed(tokens)
        logits = batch.logits
    return outputs


def by_length(prompts: Sequence[list[int]], budget: int, extra: int = 0) -> Iterator[list[int]]:
    """Indices of prompts in batches of like length, each within `budget` tokens with `extra` added to every row."""
    batch: list[int] = []
    for index in sorted(range(len(prompts)), key=lambda index: len(prompts[index])):
        if batch and (len(batch) + 1) * (len(prompts[index]) + extra) > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


@torch.no_grad()
def decode(
    model: Any,
    prompts: Sequence[list[int]],
    how: Sampling,
    stops: Collection[int],
    budget: int,
    advance: Advance = unseen,
    prefixes: Prefixes | None = None,
) -> list[list[list[int]]]:
    """`how.samples` completions for each prompt. One that ended by itself includes its stop token."""
    generator = torch.Generator(model.device).manual_seed(how.seed)
    results: list[list[list[int]]] = [[] for _ in prompts]
    was_training = model.training and not can_pack(model)  # the fast path has no dropout
    if was_training:
        model.eval()
    shared = stored_once(prompts, model.device) if can_pack(model) else 0
    for batch in by_length(prompts, budget // how.samples, how.max_tokens - shared):
        outputs = _finish(begin(model, [prompts[i] for i in batch], how.max_tokens, prefixes), how, stops, generator)
        for place, index in enumerate(batch):
            results[index] = outputs[place * how.samples : (place + 1) * how.samples]
        advance(len(batch))
    if was_training:
        model.train()
    return results
