"""How one model hears about tools, calls them, and is answered.

An episode only ever grows by appending token ids, so training sees exactly what sampling saw, whatever a chat
template would do to earlier turns.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from jinja2 import TemplateError
from trl.chat_template_utils import add_response_schema, parse_response, supports_tool_calling

from handicate.agents import plain
from handicate.agents.transcript import ONE_CALL
from handicate.environment import Call, Environment, Malformed
from handicate.models.batching import shared_length
from handicate.models.loading import Codec
from handicate.models.rows import Row
from handicate.records import Turn

Message = dict[str, Any]
_USER = {"role": "user", "content": "?"}
_MARK = "OBSERVATION"


class Dialect:
    """The plain format, in ordinary user and assistant turns."""

    name = "plain"

    def __init__(self, codec: Codec, environment: Environment) -> None:
        self.codec = codec
        self.environment = environment
        self._tools = [tool.schema() for tool in environment.tools]
        self._stops = [codec.tokenizer.decode([token]) for token in sorted(codec.stops)]
        self._opening = {
            "role": "system",
            "content": f"{environment.instructions}\n{plain.describe(environment.tools)}",
        }

    def _render(self, *messages: Message, prompt: bool = True, tools: Any = None) -> str:
        return self.codec.template.render(messages, prompt=prompt, tools=tools)

    def _ids(self, text: str) -> list[int]:
        return list(self.codec.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _asking(self, call: Call) -> Message:
        """The message in which the model makes a call."""
        return {"role": "assistant", "content": self.codec.inert(plain.write(call))}

    def _answering(self, name: str, observation: str) -> Message:
        """The message that brings the model a tool's result."""
        return {"role": "user", "content": observation}

    def open(self, prompt: str) -> list[int]:
        """An episode's first tokens: the instructions, the tools and the prompt."""
        return self._ids(self._render(self._opening, {"role": "user", "content": self.codec.inert(prompt)}))

    def say(self, call: Call) -> list[int]:
        """What the model would write to make this call, with its stop token."""
        before = self._render(_USER)
        after = self._render(_USER, self._asking(call), prompt=False)
        shared = os.path.commonprefix([before, after])  # noqa: RUF071 - text, not paths
        ids = self._ids(after[len(shared) :])
        for index, token in enumerate(ids):
            if token in self.codec.stops:
                return ids[: index + 1]
        return [*ids, self.codec.end_of_turn]

    def begin_call(self, call: Call) -> list[int]:
        """The start of what the model would write for this call, up to where a further argument would go."""
        one, other = (self.say(Call(call.name, {**call.arguments, name: 0})) for name in ("a", "z"))
        return one[: shared_length(one, other)]

    def read(self, context: Sequence[int], ids: Sequence[int]) -> Call | Malformed:
        """The call in the tokens that the model wrote after `context`."""
        return plain.read(self.codec.text(ids), self.environment.tools)

    def reply(self, call: Call | Malformed, observation: str) -> list[int]:
        """What follows the model's stop token, up to the start of its next turn."""
        name = self._tool_name(call)
        exchange = (_USER, self._asking(Call(name)))
        marked = self._render(*exchange, self._answering(name, _MARK))
        before_observation = marked.rpartition(_MARK)[0]
        start = self._after_last_stop(before_observation)
        text = self._render(*exchange, self._answering(name, self.codec.inert(observation)))
        return self._ids(text[start:])

    def _tool_name(self, call: Call | Malformed) -> str:
        if isinstance(call, Call) and any(tool.name == call.name for tool in self.environment.tools):
            return call.name
        return "unknown"

    def _after_last_stop(self, text: str) -> int:
        """Where the text's last stop token ends, or its length if it has none."""
        ends = [text.rfind(stop) + len(stop) for stop in self._stops if stop in text]
        return max(ends, default=len(text))

    def rows(self, turns: Sequence[Turn]) -> list[Row]:
        """A saved episode as one row for each call with a loss. Turns that held no call are left out."""
        context = self.open(turns[0].content)
        rows = []
        for asked, answered in zip(turns[1::2], turns[2::2], strict=True):
            if not asked.loss:
                continue
            call = plain.read(asked.content)
            if isinstance(call, Call):
                target = self.say(call)
                rows.append(Row(context, target))
                context = context + target + self.reply(call, answered.content)
        return rows


class NativeDialect(Dialect):
    """The format of the model's own chat template."""

    name = "native"

    def open(self, prompt: str) -> list[int]:
        system = {"role": "system", "content": self.environment.instructions}
        user = {"role": "user", "content": self.codec.inert(prompt)}
        return self._ids(self._render(system, user, tools=self._tools))

    def _asking(self, call: Call) -> Message:
        function = {"name": call.name, "arguments": dict(call.arguments)}
        return {"role": "assistant", "content": "", "tool_calls": [{"type": "function", "function": function}]}

    def _answering(self, name: str, observation: str) -> Message:
        return {"role": "tool", "name": name, "content": observation}

    def read(self, context: Sequence[int], ids: Sequence[int]) -> Call | Malformed:
        message = parse_response(self.codec.tokenizer, list(ids), list(context), self._tools)
        calls = [call["function"] for call in message.get("tool_calls") or ()]
        if len(calls) == 1 and isinstance(calls[0]["name"], str) and isinstance(calls[0]["arguments"], dict):
            return Call(calls[0]["name"], calls[0]["arguments"])
        return ONE_CALL


def dialect_for(codec: Codec, environment: Environment) -> Dialect:
    """The model's own format if a call survives being written and read back in it, and otherwise the plain one."""
    with suppress(ValueError, TypeError, TemplateError):
        if supports_tool_calling(codec.tokenizer):
            if getattr(codec.tokenizer, "response_template", None) is None:
                add_response_schema(codec.tokenizer)
            native = NativeDialect(codec, environment)
            probe = Call("probe", {"key": "two words"})
            read_back = native.read(native.open("?"), native.say(probe))
            if read_back == probe and native.reply(probe, "?"):
                return native
    return Dialect(codec, environment)
