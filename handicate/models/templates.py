"""A model's chat template, made to behave alike for every model."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

DATE = date(2025, 1, 1)
"""What a template that prints today's date is told. With the real one, prompts would change from day to day."""
THINKING = ("<think>", "</think>")
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
Message = Mapping[str, Any]


class ChatTemplate:
    """Renders conversations with a fixed date, with reasoning switched off, and with room for a system prompt."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    @cached_property
    def has_system_role(self) -> bool:
        """False for a template that refuses a system message, and for one that silently drops it."""
        probe = [{"role": "system", "content": "PROBE"}, {"role": "user", "content": "?"}]
        try:
            return "PROBE" in self._apply(probe, prompt=True, tools=None)
        except TemplateError:
            return False

    def render(self, messages: Sequence[Message], *, prompt: bool = True, tools: Any = None) -> str:
        """The conversation as text. With `prompt`, it ends where the model's answer begins."""
        if messages[0]["role"] == "system" and not self.has_system_role:
            messages = _system_in_first_turn(messages)
        text = self._apply(messages, prompt=prompt, tools=tools)
        opening, closing = THINKING
        if prompt and text.rstrip().endswith(opening):
            return f"{text.rstrip()}\n\n{closing}\n\n"
        return text

    def source(self, tools: Any = None) -> str:
        """The template's Jinja, with each call for today's date replaced. transformers lets no function be passed."""
        return _TODAY.sub(
            lambda call: json.dumps(DATE.strftime(call[2])), self._tokenizer.get_chat_template(tools=tools)
        )

    def _apply(self, messages: Sequence[Message], *, prompt: bool, tools: Any) -> str:
        text = self._tokenizer.apply_chat_template(
            list(messages),
            tools=tools,
            chat_template=self.source(tools),
            tokenize=False,
            add_generation_prompt=prompt,
            enable_thinking=False,
        )
        return str(text)


def _system_in_first_turn(messages: Sequence[Message]) -> list[Message]:
    system, *rest = messages
    if rest and rest[0]["role"] == "user":
        return [{"role": "user", "content": f"{system['content']}\n\n{rest[0]['content']}"}, *rest[1:]]
    return [{"role": "user", "content": system["content"]}, *rest]
