"""The engine for any causal or encoder-decoder model, through the model's own forward pass."""

import inspect
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from handicate.models.engines.decoding import Batch
from handicate.models.engines.engine import InProcessEngine, base_of
from handicate.models.rows import Row
from handicate.models.sampling import Sampling
from handicate.progress import Advance, unseen


class TransformersEngine(InProcessEngine):
    """Generates in padded batches, and computes logits one row at a time."""

    def generate(
        self, prompts: Sequence[list[int]], sampling: Sampling, advance: Advance = unseen
    ) -> list[list[list[int]]]:
        was_training = self.model.training
        if was_training:
            self.model.eval()  # dropout must not reach the samples
        groups = super().generate(prompts, sampling, advance)
        if was_training:
            self.model.train()
        return groups

    def _batches(self, prompts: Sequence[list[int]], sampling: Sampling) -> Iterator[list[int]]:
        """Prompts share a batch only if they pass the rotary embedding's switch at the same step, or never do."""
        switch = _rotary_switch(self.model)
        groups: defaultdict[int, list[int]] = defaultdict(list)
        for index, prompt in enumerate(prompts):
            steps_before = max(-1, min(switch - len(prompt), sampling.max_tokens))
            groups[steps_before].append(index)
        for group in groups.values():
            for places in super()._batches([prompts[index] for index in group], sampling):
                yield [group[place] for place in places]

    def prefill(self, prompts: Sequence[list[int]], room: int) -> Batch:
        if self.model.config.is_encoder_decoder:
            return EncoderDecoderBatch(self.model, prompts)
        return CausalBatch(self.model, prompts)

    def target_logits(self, rows: Sequence[Row]) -> list[Tensor]:
        return [self._row_logits(row) for row in rows]

    def _row_logits(self, row: Row) -> Tensor:
        ids = torch.tensor([row.inputs], device=self.model.device)
        logits: Tensor = self.model(input_ids=ids, use_cache=False, logits_to_keep=len(row.target)).logits
        return logits[0, -len(row.target) :]


class CausalBatch(Batch):
    """The batch of any causal model, padded on the left."""

    def __init__(self, model: Any, prompts: Sequence[list[int]]) -> None:
        self.model = model
        self.cache_keyword = cache_keyword(model)
        self.cache: Any = None
        self.switch = _rotary_switch(model)
        self.ids, self.mask = padded_batch(prompts, "left", model.device)
        self._compute(self.ids)

    def select(self, rows: Tensor) -> None:
        self.ids = self.ids[rows]
        self.mask = self.mask[rows]
        self.cache.reorder_cache(rows)

    def feed(self, tokens: Tensor) -> None:
        self.ids = torch.cat([self.ids, tokens[:, None]], dim=1)
        self.mask = pad(self.mask, (0, 1), value=1)
        if self.ids.shape[1] == self.switch + 1:  # the cached keys were turned by the other embedding
            self.cache = None
            self._compute(self.ids)
        else:
            self._compute(tokens[:, None])

    def _compute(self, ids: Tensor) -> None:
        """Add the rows' last tokens to the cache."""
        positions = (self.mask.cumsum(dim=1) - 1).clamp(min=0)
        output = self.model(
            input_ids=ids,
            attention_mask=self.mask,
            position_ids=positions[:, -ids.shape[1] :],
            use_cache=True,
            logits_to_keep=1,
            **{self.cache_keyword: self.cache},
        )
        self.cache = output[self.cache_keyword]
        self.logits = output.logits[:, -1]


class EncoderDecoderBatch(Batch):
    """The batch of any encoder-decoder model, whose prompts are encoded once."""

    def __init__(self, model: Any, prompts: Sequence[list[int]]) -> None:
        self.model = model
        self.cache_keyword = cache_keyword(model)
        self.cache: Any = None
        ids, self.mask = padded_batch(prompts, "right", model.device)
        self.encoded = model.get_encoder()(input_ids=ids, attention_mask=self.mask).last_hidden_state
        start_token = model.generation_config.decoder_start_token_id
        self.feed(torch.full((len(prompts),), start_token, device=model.device))

    def select(self, rows: Tensor) -> None:
        self.mask = self.mask[rows]
        self.encoded = self.encoded[rows]
        self.cache.reorder_cache(rows)

    def feed(self, tokens: Tensor) -> None:
        output = self.model(
            encoder_outputs=(self.encoded,),
            attention_mask=self.mask,
            decoder_input_ids=tokens[:, None],
            use_cache=True,
            **{self.cache_keyword: self.cache},
        )
        self.cache = output[self.cache_keyword]
        self.logits = output.logits[:, -1]


def _rotary_switch(model: Any) -> int:
    """The length past which Phi-3's kind of model turns a whole batch by another rotary embedding."""
    rotary = getattr(model.config, "rope_parameters", None) or {}
    return int(rotary["original_max_position_embeddings"]) if rotary.get("rope_type") == "longrope" else sys.maxsize


def cache_keyword(model: Any) -> str:
    """The name under which the model takes and returns its cache."""
    # Recent transformers says `cache`. The releases that vLLM allows say `past_key_values`.
    parameters = inspect.signature(type(base_of(model)).forward).parameters
    return "cache" if "cache" in parameters else "past_key_values"


def padded_batch(prompts: Sequence[Sequence[int]], side: str, device: Any) -> tuple[Tensor, Tensor]:
    """The prompts as one tensor of ids, and its attention mask."""
    rows = [torch.tensor(prompt) for prompt in prompts]
    padded = pad_sequence(rows, batch_first=True, padding_value=-1, padding_side=side)
    ids = padded.clamp(min=0).to(device)
    mask = (padded >= 0).long().to(device)
    return ids, mask
