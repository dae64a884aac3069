"""Loading a model and its tokenizer, and turning conversations into token ids."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from jinja2 import TemplateError
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from handicate.errors import InputError, first_line
from handicate.models import four_bits
from handicate.models.hardware import Hardware
from handicate.models.hub import ModelRef, download
from handicate.models.templates import THINKING, ChatTemplate
from handicate.records import Turn

MATCHES_NOTHING = "(?!)"
NO_HUB_KERNELS = {"use_kernels": False}
"""Left alone, transformers downloads kernels for a GPU and runs them. With no network, it then loads no model."""

four_bits.import_without_download()


def load(ref: ModelRef, hardware: Hardware) -> tuple[Any, "Codec"]:
    """Load a causal or encoder-decoder model in eval mode, with its codec."""
    options: dict[str, Any] = {"revision": ref.revision, "trust_remote_code": ref.remote_code}
    auto_class = model_class(read_config(ref))
    tokenizer = _fetch(ref, partial(AutoTokenizer.from_pretrained, ref.name, **options))
    if hardware.is_4bit:
        options["quantization_config"] = four_bits.qlora_format(hardware)
    options |= {"dtype": hardware.dtype, "device_map": hardware.device} | NO_HUB_KERNELS
    model = _fetch(ref, partial(auto_class.from_pretrained, ref.name, **options))
    four_bits.keep_trainable(model)
    return model.eval(), Codec(tokenizer, model)


def read_config(ref: ModelRef) -> Any:
    read = partial(AutoConfig.from_pretrained, ref.name, revision=ref.revision, trust_remote_code=ref.remote_code)
    return _fetch(ref, read)


def _fetch(ref: ModelRef, call: Callable[[], Any]) -> Any:
    with naming_failures(ref):
        return download(ref.setting, call)


def model_class(config: Any) -> Any:
    return AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM


@contextmanager
def naming_failures(ref: ModelRef) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{ref.setting}: cannot load {ref.name} as a language model ({first_line(error)}).") from None


class Codec:
    """A model's tokenizer and chat template.

    It is the one place where text becomes ids, so that sampling, training and the eval see the same prompts.
    """

    context: int
    """The most tokens that the model can take."""
    end_of_turn: int
    stops: set[int]
    """The tokens that end a completion."""

    def __init__(self, tokenizer: Any, model: Any) -> None:
        self.tokenizer = tokenizer
        self.template = ChatTemplate(tokenizer)
        self.is_chat = bool(tokenizer.chat_template) and not model.config.is_encoder_decoder
        limit = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        self.context = limit or min(tokenizer.model_max_length, 4096)

        special = {key: token.content for key, token in tokenizer.added_tokens_decoder.items() if token.special}
        self._special = re.compile("|".join(map(re.escape, special.values())) or MATCHES_NOTHING)
        self._hidden = {token for token, text in special.items() if text not in THINKING}

        self.end_of_turn = self._find_end_of_turn(special) if self.is_chat else tokenizer.eos_token_id
        configured = model.generation_config.eos_token_id
        if not isinstance(configured, list):
            configured = [configured]
        stops = [self.end_of_turn, tokenizer.eos_token_id, *configured]
        self.stops = {token for token in stops if token is not None}

    def inert(self, text: str) -> str:
        """Break up any control token that is spelled out in someone's text, where it must not end their turn."""
        return self._special.sub(lambda match: match[0][0] + " " + match[0][1:], text)

    def plain(self, text: str, *, specials: bool = False) -> list[int]:
        """Encode text with no chat template. `specials` adds the tokenizer's own, such as BOS."""
        return list(self.tokenizer.encode(self.inert(text), add_special_tokens=specials, verbose=False))

    def _render(self, turns: Sequence[Turn]) -> Any:
        """The text of a conversation, up to where the model's reply begins."""
        if not self.is_chat:
            return self.inert("\n\n".join(turn.content for turn in turns) + "\n")
        messages = [{"role": turn.role, "content": self.inert(turn.content)} for turn in turns]
        try:
            return self.template.render(messages)
        except TemplateError as error:
            raise InputError(
                f"The model's chat template refuses a prompt ({first_line(error)}). "
                "Check policy.system_prompt and the roles in `messages`."
            ) from None

    def prompts(self, conversations: Sequence[Sequence[Turn]]) -> list[list[int]]:
        """Encode many conversations at once, which the tokenizer spreads over the cores."""
        texts = [self._render(turns) for turns in conversations]
        if not texts:
            return []
        encoded = self.tokenizer(texts, add_special_tokens=not self.is_chat, verbose=False)
        return list(encoded["input_ids"])

    def prompt(self, turns: Sequence[Turn]) -> list[int]:
        return self.prompts([turns])[0]

    def text(self, ids: Sequence[int]) -> str:
        """Decode a completion, without its stop token or any other control token.

        The marks around reasoning stay, or it could not be told from the answer.
        """
        kept = [token for token in ids if token not in self.stops and token not in self._hidden]
        return str(self.tokenizer.decode(kept)).strip()

    def _find_end_of_turn(self, special: Collection[int]) -> Any:
        """The token with which the chat template ends a turn. For some models it is not the tokenizer's EOS."""
        probe = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "PROBE"}]
        _, _, tail = self.template.render(probe, prompt=False).rpartition("PROBE")
        for token in self.tokenizer.encode(tail, add_special_tokens=False):
            if token in special:
                return token
        return self.tokenizer.eos_token_id
