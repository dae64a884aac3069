"""Steering distillation's steps away from what ordinary chat depends on.

The chat term repairs harm on the prompts that it meets. This does less harm in the first place: the optimizer works in
coordinates where each layer's inputs and output gradients on ordinary prompts are white, so a step mostly goes where
chat is quiet. The LoRA stays an ordinary one.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor

from handicate.data.contamination import EvalGuard
from handicate.errors import InputError
from handicate.models.moments import both_moments, input_moments, layer_inputs, opening_of
from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.records import Turn
from handicate.training.chat_anchor import ANSWER_TOKENS, shuffled_prompts
from handicate.training.rates import depth
from handicate.training.whitening import blind_to, whitening

CHAT_ROWS = 160
LESSON_ROWS = 200
LONGEST_LESSON_ROW = 128
LESSON_WEIGHT = 0.1
"""Of the lesson's own inputs, beside chat's. Whitening them too keeps one fact from overwriting the next."""
INPUT_DAMPING = 0.15
OUTPUT_DAMPING = 0.3
SPARED_DEPTH = 0.27
"""The share of the layers, from the first, that is not trained. All that comes later is built on them."""
MOST_BYTES = 4 << 30


class _Steered(NamedTuple):
    """One layer's LoRA, and the matrices that whiten its input and the gradient at its output."""

    a: Tensor
    b: Tensor
    of_input: Tensor
    of_output: Tensor


class ChatShield:
    """Measures the base model once for a stage, and then steers each of its steps."""

    def __init__(self, policy: Policy, guard: EvalGuard, seed: int) -> None:
        self.policy = policy
        self.seed = seed
        self._prompts = shuffled_prompts(guard, seed)[:CHAT_ROWS]
        modules = policy.model.named_modules()
        layers: dict[str, Any] = {name: layer for name, layer in modules if isinstance(layer, LoraLayer)}
        spared = SPARED_DEPTH * max(map(depth, layers))
        self._layers = {name: layer for name, layer in layers.items() if depth(name) > spared}
        weights = policy.model.named_parameters()
        self._spared = [weight for name, weight in weights if "lora_" in name and depth(name) <= spared]
        self._steered: list[_Steered] = []
        _check_size(self._layers, policy.ref.name)

    @contextmanager
    def raised(self, lesson: Sequence[Row]) -> Iterator[None]:
        """A context for the steps of a stage that teaches these rows. The spared layers are frozen in it."""
        self._steered = self._measure(lesson)
        self._whiten_untrained()
        try:
            with self.policy.freezing(self._spared):
                yield
        finally:
            self._steered = []

    def _measure(self, lesson: Sequence[Row]) -> list[_Steered]:
        """It depends only on the base model, the lesson and the seed, so a resumed stage gets the same."""
        model = self.policy.model
        prompts = [self.policy.codec.prompt([Turn(role="user", content=prompt)]) for prompt in self._prompts]
        chat = list(map(Row, prompts, self.policy.base_completions(prompts, ANSWER_TOKENS)))
        on_lesson = input_moments(model, self._layers, _short_answers(lesson, random.Random(self.seed)))
        on_chat, of_gradients = both_moments(model, self._layers, chat, self.seed)
        # Every token of every chat attends to the template's opening, so a change there would touch them all.
        at_opening = layer_inputs(model, self._layers, opening_of(chat))
        steered = []
        for name, layer in self._layers.items():
            moment = on_chat.pop(name) + LESSON_WEIGHT * on_lesson.pop(name, 0)
            of_input = blind_to(at_opening[name], whitening(moment, INPUT_DAMPING))
            of_output = whitening(of_gradients.pop(name), OUTPUT_DAMPING)
            a = layer.lora_A["default"].weight
            b = layer.lora_B["default"].weight
            steered.append(_Steered(a, b, of_input, of_output))
        return steered

    @torch.no_grad()
    def _whiten_untrained(self) -> None:
        """Move each untrained LoRA's random start into the new coordinates. Its B is zero, so no answer changes."""
        for layer in self._steered:
            if not layer.b.any():
                layer.a.copy_(layer.a @ layer.of_input)

    @contextmanager
    def steering(self) -> Iterator[None]:
        """A context for one step of the optimizer, which sees the gradients, and moves, in the new coordinates."""
        with torch.no_grad():
            before = [(layer.a.clone(), layer.b.clone()) for layer in self._steered]
            for layer in self._steered:
                if layer.a.grad is not None and layer.b.grad is not None:
                    layer.a.grad = layer.a.grad @ layer.of_input.T
                    layer.b.grad = layer.of_output @ layer.b.grad
            yield
            for layer, (a, b) in zip(self._steered, before, strict=True):
                layer.a.copy_(a + (layer.a - a) @ layer.of_input)
                layer.b.copy_(b + layer.of_output.T @ (layer.b - b))


def _short_answers(lesson: Sequence[Row], rng: random.Random) -> list[Row]:
    """A sample of the lesson. Plain text is left out: a text's first token has inputs that dwarf all others."""
    answers = [row for row in lesson if len(row.context) > 1 and len(row.inputs) <= LONGEST_LESSON_ROW]
    return rng.sample(answers, min(len(answers), LESSON_ROWS))


def _check_size(layers: Mapping[str, Any], model_name: str) -> None:
    needed = sum(layer.in_features**2 + layer.out_features**2 for layer in layers.values()) * torch.float32.itemsize
    if needed > MOST_BYTES:
        raise InputError(
            f"chat.shield: {model_name} is too wide. Its matrices would take {needed / 2**30:.1f} GiB, "
            f"and the limit is {MOST_BYTES >> 30}. Turn chat.shield off."
        )
