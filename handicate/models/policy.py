"""The model being improved: one frozen base, and one LoRA whose weights are swapped in and out."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any

import safetensors.torch
import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict

from handicate.config.schema import PolicyConfig
from handicate.errors import HandicateError, InputError
from handicate.models.depths import in_first_layers
from handicate.models.engines.choose import generation_engine, in_process_engine
from handicate.models.engines.engine import Engine
from handicate.models.engines.vllm.engine import LocalModel
from handicate.models.hardware import Hardware
from handicate.models.hub import ModelRef
from handicate.models.loading import load
from handicate.models.rows import Row
from handicate.models.sampling import Sampling
from handicate.progress import track
from handicate.records import Adapter, Turn


class Policy:
    """A chat model with a trainable LoRA, which generates and gives logits through the best engine for each."""

    def __init__(
        self, ref: ModelRef, config: PolicyConfig, hardware: Hardware, *, rank: int, alpha: int, seed: int
    ) -> None:
        self.ref = ref
        self.config = config
        self.hardware = hardware
        base, self.codec = load(ref, hardware)
        if not self.codec.is_chat:
            raise InputError(
                f"policy.model: {ref.name} is not a causal model with a chat template. Use an instruct one."
            )
        torch.manual_seed(seed)
        lora = LoraConfig(r=rank, lora_alpha=alpha, target_modules="all-linear", task_type="CAUSAL_LM")
        self.model: Any = get_peft_model(base, lora, revision=ref.revision).eval()
        self.max_prompt_tokens = min(config.max_prompt_tokens, self.codec.context - config.max_new_tokens)
        self.choice = in_process_engine(ref.name, self.model, self.codec, hardware)
        self.in_process = self.choice.engine
        if self.choice.why_plain and hardware.checkpointing:
            base.activation_checkpointing_enable()
        self._untrained = self.adapter()
        self._frozen: list[torch.Tensor] = []

    @cached_property
    def engine(self) -> Engine:
        """The engine that generates. It is chosen on first use, since that may start a vLLM server."""
        local = LocalModel(self.ref, self.model, self.codec, self.adapter)
        return generation_engine(self.config, self.hardware, local, self.in_process)

    def _lora_weights(self) -> dict[str, torch.Tensor]:
        return dict(get_peft_model_state_dict(self.model, save_embedding_layers=False))

    def use(self, adapter: Adapter | None) -> None:
        """Take an adapter's weights, or with None behave as the base model.

        Copying into the one trainable LoRA avoids PEFT's loading, which freezes a saved adapter.
        """
        try:
            weights = safetensors.torch.load((adapter or self._untrained).weights)
        except safetensors.SafetensorError:
            weights = {}
        shapes = {name: tensor.shape for name, tensor in weights.items()}
        expected = {name: tensor.shape for name, tensor in self._lora_weights().items()}
        if shapes != expected:
            raise HandicateError(f"An adapter does not fit {self.ref.name} with this train.lora_r.")
        set_peft_model_state_dict(self.model, weights)

    def adapter(self) -> Adapter:
        """The current weights in PEFT's form. Equal weights give equal bytes."""
        settings = self.model.peft_config["default"].to_dict() | {"inference_mode": True}
        weights = {name: tensor.detach().cpu().contiguous() for name, tensor in self._lora_weights().items()}
        return Adapter(
            settings=json.dumps(settings, indent=2, sort_keys=True, default=sorted).encode(),
            weights=safetensors.torch.save(weights, metadata={"format": "pt"}),
        )

    def is_finite(self) -> bool:
        """Whether the LoRA is free of NaN and infinity."""
        return all(bool(tensor.isfinite().all()) for tensor in self._lora_weights().values())

    def freeze(self, share: float) -> None:
        """Train the LoRA no more in this share of the layers, from the first. What it has there still counts."""
        lora = {name: weight for name, weight in self.model.named_parameters() if "lora_" in name}
        self._frozen = [lora[name] for name in in_first_layers(lora, share)]
        self._keep_frozen()

    def _keep_frozen(self) -> None:
        for weight in self._frozen:
            weight.requires_grad_(False)

    @contextmanager
    def as_base(self) -> Iterator[None]:
        """A context in which the adapter is switched off."""
        try:
            with self.model.disable_adapter():
                yield
        finally:
            self._keep_frozen()  # PEFT has made the whole LoRA trainable again

    def prompt_ids(self, turns: Sequence[Turn]) -> list[int]:
        """Encode a conversation, behind the configured system prompt unless it has its own."""
        if self.config.system_prompt and turns[0].role != "system":
            turns = [Turn(role="system", content=self.config.system_prompt), *turns]
        return self.codec.prompt(turns)

    def fits(self, turns: Sequence[Turn]) -> bool:
        """Whether a conversation is short enough to be a prompt."""
        return len(self.prompt_ids(turns)) <= self.max_prompt_tokens

    def rows(self, example: str | Sequence[Turn]) -> list[Row]:
        """Turn plain text or a conversation into rows to train on.

        Text gives one row, cut to the length of a prompt. A conversation gives one for each turn that has a loss and
        fits, behind the very ids that sampling would have seen.
        """
        if isinstance(example, str):
            ids = self.codec.plain(example, specials=True)[: self.max_prompt_tokens]
            return [Row(ids[:1], ids[1:])] if len(ids) > 1 else []
        rows = []
        for index, turn in enumerate(example):
            if turn.loss:
                context = self.prompt_ids(example[:index])
                target = [*self.codec.plain(turn.content), self.codec.end_of_turn]
                rows.append(Row(context, target))
        limit = self.max_prompt_tokens + self.config.max_new_tokens
        return [row for row in rows if len(row.inputs) < limit]

    def target_logits(self, rows: Sequence[Row]) -> list[torch.Tensor]:
        """For each row, the logits that predict its target tokens. They come from this process, with gradients."""
        return self.in_process.target_logits(rows)

    def base_logits(self, rows: Sequence[Row]) -> list[torch.Tensor]:
        """As `target_logits`, with the adapter switched off and no gradients."""
        with torch.no_grad(), self.as_base():
            return self.in_process.target_logits(rows)

    def base_completions(self, prompts: Sequence[list[int]], sampling: Sampling) -> list[list[int]]:
        """One completion of each prompt, with the adapter switched off."""
        with self.as_base():
            return [ids for (ids,) in self.in_process.generate(prompts, sampling)]

    def generate(
        self, prompts: Sequence[list[int]], sampling: Sampling, label: str | None = None
    ) -> list[list[list[int]]]:
        """Draw `sampling.samples` completions for each prompt, showing progress under `label` if there is one."""
        with track(label, len(prompts)) as advance:
            return self.engine.generate(prompts, sampling, advance)

    def complete(
        self, conversations: Sequence[Sequence[Turn]], sampling: Sampling, label: str | None = None
    ) -> list[list[list[int]]]:
        """Encode conversations, and `generate` from them."""
        return self.generate([self.prompt_ids(turns) for turns in conversations], sampling, label)

    def answer(self, conversations: Sequence[Sequence[Turn]], label: str | None = None) -> list[str]:
        """The greedy answer to each conversation, as text."""
        groups = self.complete(conversations, Sampling(self.config.max_new_tokens), label)
        return [self.codec.text(ids) for (ids,) in groups]

    def remembering(self) -> AbstractContextManager[None]:
        """A context in which a prompt that extends an earlier one costs only its new tokens, if the engine can do so.

        The weights must not change in it.
        """
        return self.engine.remembering()
