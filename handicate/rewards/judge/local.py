"""A judge in this process: a causal or an encoder-decoder model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import torch

from handicate.errors import InputError
from handicate.models.engines.choose import Choice, in_process_engine
from handicate.models.engines.engine import InProcessEngine
from handicate.models.hardware import Hardware
from handicate.models.hub import ModelRef
from handicate.models.loading import load
from handicate.models.sampling import Sampling
from handicate.progress import Advance, unseen
from handicate.records import Turn
from handicate.rewards.judge.backend import CutOff, Failed, from_labels, label_of

TOP_K = 20
T = TypeVar("T")


class LocalJudge:
    """The judge's backend for a model that is loaded in this process."""

    def __init__(self, ref: ModelRef, hardware: Hardware, make_room: Callable[[], None] = lambda: None) -> None:
        """`make_room` is called each time before the weights are loaded."""
        self.ref = ref
        self.hardware = hardware
        self._make_room = make_room
        self._choice: Choice | None = self._load()
        self.batch = hardware.decode_tokens // 32
        self.is_chat = self.codec.is_chat
        self.is_4bit = hardware.is_4bit
        vocabulary = self.codec.tokenizer.get_vocab()
        self._yes_tokens = _tokens_for("yes", vocabulary)
        self._no_tokens = _tokens_for("no", vocabulary)
        if not self._yes_tokens or not self._no_tokens:
            raise InputError(f"judge.model: {ref.name} has no single tokens for Yes and No. Use another judge.")

    def _load(self) -> Choice:
        self._make_room()
        model, self.codec = load(self.ref, self.hardware)
        return in_process_engine(self.ref.name, model, self.codec, self.hardware)

    def release(self) -> None:
        """Let go of the weights. They load again when next needed."""
        self._choice = None

    @property
    def choice(self) -> Choice:
        self._choice = self._choice or self._load()
        return self._choice

    @property
    def engine(self) -> InProcessEngine:
        return self.choice.engine

    @property
    def model(self) -> Any:
        return self.engine.model

    def verdicts(self, prompts: Sequence[str], advance: Advance = unseen) -> list[float | Failed]:
        """Score each prompt by the chances that its reply begins with Yes and with No."""
        return self._for_those_that_fit(prompts, 1, lambda encoded: self._verdicts(encoded, advance), advance)

    def write(
        self, prompts: Sequence[str], max_tokens: int, temperature: float, seed: int, advance: Advance = unseen
    ) -> list[str | Failed]:
        """Generate a reply to each prompt."""
        sampling = Sampling(max_tokens, temperature=temperature, top_k=TOP_K, seed=seed)

        def replies(encoded: list[list[int]]) -> list[str]:
            groups = self.engine.generate(encoded, sampling, advance)
            return [self._reply(ids) for (ids,) in groups]

        return self._for_those_that_fit(prompts, max_tokens, replies, advance)

    def _reply(self, ids: list[int]) -> str:
        text = self.codec.text(ids)
        return text if ids[-1] in self.codec.stops else CutOff(text)

    def _for_those_that_fit(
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

    @torch.no_grad()
    def _verdicts(self, prompts: list[list[int]], advance: Advance) -> list[float | Failed]:
        results: dict[int, float | Failed] = {}
        for indices, logits in self.engine.next_token_logits(prompts):
            chances = logits.float().softmax(dim=-1)
            yes_chances = chances[:, self._yes_tokens].sum(dim=1).tolist()
            no_chances = chances[:, self._no_tokens].sum(dim=1).tolist()
            for index, yes, no in zip(indices, yes_chances, no_chances, strict=True):
                results[index] = from_labels(yes, no)
            advance(len(indices))
        return [results[index] for index in range(len(prompts))]


def _tokens_for(label: str, vocabulary: Mapping[str, int]) -> list[int]:
    """The ids of all the tokens that spell a label."""
    return sorted(index for token, index in vocabulary.items() if label_of(token) == label)
