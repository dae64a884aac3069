"""Models with random weights in a given shape, behind the product's own classes. Nothing is downloaded."""

import random
from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from handicate.config.schema import PolicyConfig
from handicate.models.hardware import Hardware
from handicate.models.hub import ModelRef
from handicate.models.loading import Codec
from handicate.models.policy import Policy
from handicate.rewards.judge.local import LocalJudge

_SIZES = ("num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads")


def shape(kind: str, *sizes: int, **settings: Any) -> Any:
    """The config of a model of this architecture, with `sizes` in the order of `_SIZES`."""
    return AutoConfig.for_model(kind, **dict(zip(_SIZES, sizes, strict=True)), **settings)


def as_llama(config: Any) -> Any:
    """The same sizes as a Llama. Saved as a Qwen, a model would load with Qwen's tokenizer."""
    sizes = [getattr(config, name) for name in _SIZES]
    settings = {
        name: getattr(config, name) for name in ("vocab_size", "tie_word_embeddings", "max_position_embeddings")
    }
    return shape("llama", *sizes, **settings)


QWEN_3B = shape("qwen2", 36, 2048, 11008, 16, 2, vocab_size=151_936, tie_word_embeddings=True)
QWEN_7B = shape("qwen2", 28, 3584, 18944, 28, 4, vocab_size=152_064)
TINY = shape("qwen2", 2, 64, 96, 4, 2, vocab_size=64)

_PLAIN_WORDS = 40
_SPECIAL = ["<pad>", "<end>", "<user>", "<assistant>"]
_TEMPLATE = (
    "{% for turn in messages %}<{{ turn.role }}> {{ turn.content }} <end> {% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)
_REF = ModelRef("random", None, "model")


def words(count: int, rng: random.Random) -> str:
    """Text of `count` tokens for any of these models."""
    return " ".join(f"w{rng.randrange(_PLAIN_WORDS)}" for _ in range(count))


def random_model(config: Any, hardware: Hardware, known: Sequence[str] = ()) -> tuple[Any, Codec]:
    """Stand in for `load`, with seeded weights and a tokenizer of whole words. It has the `known` ones if they fit."""
    numbered = [f"w{number}" for number in range(config.vocab_size)]
    every_word = dict.fromkeys([*_SPECIAL, "Yes", "No", *numbered[:_PLAIN_WORDS], *known, *numbered])
    vocabulary = list(every_word)[: config.vocab_size]
    splitter = Tokenizer(models.WordLevel({word: index for index, word in enumerate(vocabulary)}, unk_token="w0"))
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    splitter.add_special_tokens(_SPECIAL)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=splitter, pad_token="<pad>", eos_token="<end>", chat_template=_TEMPLATE
    )
    torch.manual_seed(0)
    with torch.device(hardware.device):
        model = AutoModelForCausalLM.from_config(config, dtype=hardware.dtype).eval()
    model.generation_config.eos_token_id = model.generation_config.bos_token_id = None
    return model, Codec(tokenizer, model)


def random_policy(config: Any, hardware: Hardware, settings: PolicyConfig) -> Policy:
    with patch("handicate.models.policy.load", return_value=random_model(config, hardware)):
        return Policy(_REF, settings, hardware, rank=16, alpha=32, seed=0)


def random_judge(config: Any, hardware: Hardware) -> LocalJudge:
    with patch("handicate.rewards.judge.local.load", return_value=random_model(config, hardware)):
        return LocalJudge(_REF, hardware)
