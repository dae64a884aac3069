"""Tool calls as one line of text: `name key=value key="two words"`.

A model without a tool-call format of its own speaks this, and saved episodes are written in it.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from handicate.environment import Call, Malformed, Tool

USAGE = 'Reply with one call, such as: tool key=value key="two words"'
_NAME = re.compile(r"\s*([\w.-]+)(?=\s|$)")
_KEY = re.compile(r"[ \t]+([\w.-]+)=")
_BARE = re.compile(r"""[^\s"\[{]\S*""")


def describe(tools: Sequence[Tool]) -> str:
    """How to write a call, and a line on each tool, for the system prompt."""
    lines = [USAGE]
    for tool in tools:
        signature = " ".join([tool.name, *_parameters(tool.parameters)])
        lines.append(f"{signature}: {tool.description}")
    return "\n".join(lines)


def _parameters(schema: Mapping[str, Any]) -> list[str]:
    """Each parameter as `name` or `name=this|that`, in brackets if it is optional."""
    required = schema.get("required", ())
    shown = []
    for name, about in schema.get("properties", {}).items():
        text = name
        if "enum" in about:
            text += "=" + "|".join(map(str, about["enum"]))
        shown.append(text if name in required else f"[{text}]")
    return shown


def write(call: Call) -> str:
    """The call as one line, which `read` turns back into it."""
    arguments = [f"{key}={_write_value(value)}" for key, value in call.arguments.items()]
    return " ".join([call.name, *arguments])


def _write_value(value: object) -> str:
    """A bare word if it would be read back as the same string, and otherwise JSON."""
    is_word = isinstance(value, str) and _BARE.fullmatch(value) and _literal(value) == value
    return str(value) if is_word else json.dumps(value, ensure_ascii=False)


def _literal(word: str) -> object:
    """The number, boolean or null that a bare word spells, or else the word."""
    try:
        return json.loads(word, parse_constant=str)
    except ValueError:
        return word


def _text_parameters(tools: Sequence[Tool], name: str) -> set[str]:
    schemas = [tool.parameters.get("properties", {}) for tool in tools if tool.name == name]
    return {key for properties in schemas for key, about in properties.items() if about.get("type") == "string"}


def read(text: str, tools: Sequence[Tool] = ()) -> Call | Malformed:
    """The call on the first line. Whatever follows it is ignored.

    Where one of `tools` wants text, a bare word stays as it is written: the id `6e59` is no number.
    """
    name = _NAME.match(text)
    if not name:
        return Malformed(USAGE)
    texts = _text_parameters(tools, name[1])
    arguments = {}
    position = name.end()
    while key := _KEY.match(text, position):
        bare = _BARE.match(text, key.end())
        if bare:
            value = bare[0] if key[1] in texts and bare[0] != "null" else _literal(bare[0])
            position = bare.end()
        else:
            try:
                value, position = json.JSONDecoder().raw_decode(text, key.end())
            except (ValueError, RecursionError):
                return Malformed(USAGE)
        arguments[key[1]] = value
    rest_of_line = text[position:].partition("\n")[0]
    if rest_of_line.strip():
        return Malformed(USAGE)
    return Call(name[1], arguments)
