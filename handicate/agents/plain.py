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
    lines = [" ".join([tool.name, *_parameters(tool.parameters)]) + f": {tool.description}" for tool in tools]
    return "\n".join([USAGE, *lines])


def _parameters(schema: Mapping[str, Any]) -> list[str]:
    shown = []
    for name, about in schema.get("properties", {}).items():
        text = f"{name}={'|'.join(map(str, about['enum']))}" if "enum" in about else name
        shown.append(text if name in schema.get("required", ()) else f"[{text}]")
    return shown


def write(call: Call) -> str:
    def value(given: object) -> str:
        is_word = isinstance(given, str) and _BARE.fullmatch(given) and _literal(given) == given
        return str(given) if is_word else json.dumps(given, ensure_ascii=False)

    return " ".join([call.name, *(f"{key}={value(given)}" for key, given in call.arguments.items())])


def _literal(word: str) -> object:
    try:
        return json.loads(word, parse_constant=str)
    except ValueError:
        return word


def read(text: str) -> Call | Malformed:
    """The call on the first line. Whatever follows it is ignored."""
    if not (name := _NAME.match(text)):
        return Malformed(USAGE)
    arguments, place = {}, name.end()
    while key := _KEY.match(text, place):
        if bare := _BARE.match(text, key.end()):
            arguments[key[1]], place = _literal(bare[0]), bare.end()
            continue
        try:
            arguments[key[1]], place = json.JSONDecoder().raw_decode(text, key.end())
        except (ValueError, RecursionError):
            return Malformed(USAGE)
    return Malformed(USAGE) if text[place:].partition("\n")[0].strip() else Call(name[1], arguments)
