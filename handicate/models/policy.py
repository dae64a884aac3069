"""The model being improved: one frozen base, and one LoRA whose weights are swapped in and out."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import safetensors.torch
import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict

from handicate.config.schema import PolicyConfig
from handicate.errors import HandicateError, InputError
from handicate.models.decoding import Sampling, decode
from handicate.models.hardware import Hardware
from handicate.models.hub import ModelRef
from handicate.models.loading import load
from handicate.models.network import why_slow
from handicate.models.packing import Row, can_pack
from handicate.models.prefixes import Prefixes
from handicate.models.vllm import Vllm, connect
from handicate.progress import log, track
from handicate.records import Adapter, Candidate, Example, Task, Turn

REMEMBERED_BYTES = 2 << 30


class Policy:
    def __init__(
        self, ref: ModelRef, config: PolicyConfig, hardware: Hardware, *, rank: int, alpha: int, seed: int
    ) -> None:
        self.ref, self.config, self.hardware = ref, config, hardware
        base, self.codec = load(ref, hardware)
        if not self.codec.is_chat:
            raise InputError(
                f"policy.model: {ref.name} is not a causal model with a chat template. Use an instruct one."
            )
        if reason := why_slow(base):
            log.info("%s samples and trains on the slower path: %s.", ref.name, reason)
            if hardware.checkpointing:
                base.activation_checkpointing_enable()
        torch.manual_seed(seed)
        lora = LoraConfig(r=rank, lora_alpha=alpha, target_modules="all-linear", task_type="CAUSAL_LM")
        self.model: Any = get_peft_model(base, lora, revision=ref.revision).eval()
        self.max_prompt_tokens = min(config.max_prompt_tokens, self.codec.context - config.max_new_tokens)
        self._prefixes: Prefixes | None = None
        self._untrained = self.adapter()

    @cached_property
    def vllm(self) -> Vllm | None:
        """Started on first use. None where transformers generates."""
        return connect(self)

    def _weights(self) -> dict[str, torch.Tensor]:
        return dict(get_peft_model_state_dict(self.model, save_embedding_layers=False))

    def use(self, adapter: Adapter | None) -> None:
        """Take an adapter's weights, or with None behave as the base model.

        Copying into the one trainable LoRA avoids PEFT's loading, which freezes a saved adapter.
        """
        try:
            weights = safetensors.torch.load((adapter or self._untrained).weights)
        except safetensors.SafetensorError:
            weights = {}
        if {k: v.shape for k, v in weights.items()} != {k: v.shape for k, v in self._weights().items()}:
            raise HandicateError(f"An adapter does not fit {self.ref.name} with this train.lora_r.")
        set_peft_model_state_dict(self.model, weights)

    def adapter(self) -> Adapter:
        """The current weights in PEFT's form. Equal weights give equal bytes."""
        settings = self.model.peft_config["default"].to_dict() | {"inference_mode": True}
        weights = {name: tensor.detach().cpu().contiguous() for name, tensor in self._weights().items()}
        return Adapter(
            settings=json.dumps(settings, indent=2, sort_keys=True, default=sorted).encode(),
            weights=safetensors.torch.save(weights, metadata={"format": "pt"}),
        )

    def is_finite(self) -> bool:
        return all(bool(tensor.isfinite().all()) for tensor in self._weights().values())

    def prompt_ids(self, turns: Sequence[Turn]) -> list[int]:
        if self.config.system_prompt and turns[0].role != "system":
            turns = [Turn(role="system", content=self.config.system_prompt), *turns]
        return self.codec.prompt(turns)

    def fits(self, turns: Sequence[Turn]) -> bool:
        return len(self.prompt_ids(turns)) <= self.max_prompt_tokens

    def rows(self, example: Example) -> list[Row]:
        """One row for each turn with a loss, behind the very ids that sampling would have seen."""
        if isinstance(example, str):
            ids = self.codec.plain(example, specials=True)[: self.max_prompt_tokens]
            return [Row(ids[:1], ids[1:])] if len(ids) > 1 else []
        rows = [
            Row(self.prompt_ids(example[:index]), [*self.codec.plain(turn.content), self.codec.end_of_turn])
            for index, turn in enumerate(example)
            if turn.loss
        ]
        return [row for row in rows if len(row.inputs) < self.max_prompt_tokens + self.config.max_new_tokens]

    def complete(
        self, prompts: Sequence[Sequence[Turn]], how: Sampling, label: str | None = None
    ) -> list[list[list[int]]]:
        return self.generate([self.prompt_ids(turns) for turns in prompts], how, label)

    def generate(self, ids: Sequence[list[int]], how: Sampling, label: str | None = None) -> list[list[list[int]]]:
        with track(label, len(ids)) as advance:
            if self.vllm:
                return self.vllm.generate(ids, how, advance)
            return decode(self.model, ids, how, self.codec.stops, self.hardware.decode_tokens, advance, self._prefixes)

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Meanwhile a prompt that extends an earlier one costs only its new tokens. The weights must not change."""
        self._prefixes = Prefixes(self.model, REMEMBERED_BYTES) if can_pack(self.model) and not self.vllm else None
        try:
            yield
        finally:
            self._prefixes = None

    def answer(self, prompts: Sequence[Sequence[Turn]], label: str | None = None) -> list[str]:
        """Greedy answers."""
        return [self.codec.text(ids) for (ids,) in self.complete(prompts, Sampling(self.config.max_new_tokens), label)]

    def candidate(self, task: Task, ids: Sequence[int]) -> Candidate:
        return Candidate(
            task=task.id, turns=task.answered(self.codec.text(ids)), truncated=ids[-1] not in self.codec.stops
        )
