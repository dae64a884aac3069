"""Tool calls as a person types them: `kubectl_scale cart 4`, or `kubectl_scale service=cart replicas=4`."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from handicate.environment import Call, Malformed, Tool

_ARGUMENT = re.compile(r"""(?:(\w+)=(?!=))?(?:"([^"]*)"|'([^']*)'|(\S+))""")


def usage(tool: Tool) -> str:
    """How to type a call to a tool, such as `wait [SECONDS]`."""
    words = [tool.name]
    for name, schema in tool.parameters.get("properties", {}).items():
        word = "|".join(map(str, schema.get("enum", [name.upper()])))
        words.append(word if name in tool.parameters.get("required", ()) else f"[{word}]")
    return " ".join(words)


def parse_line(line: str, tools: Mapping[str, Tool]) -> Call | Malformed:
    """Read a typed call. Values with no name fill the tool's other arguments, in order."""
    words = line.split(maxsplit=1)
    name = words[0] if words else ""
    rest = words[1] if len(words) > 1 else ""
    if name not in tools:
        return Call(name)
    tool = tools[name]
    properties = tool.parameters.get("properties", {})
    positional, named = _split_arguments(rest)
    unfilled = [key for key in properties if key not in named]
    if len(unfilled) == 1 and len(positional) > 1 and not named:  # a query needs no quotes
        positional = [rest]
    if len(positional) > len(unfilled):
        return Malformed(f"put quotes round text with spaces: {usage(tool)}")
    texts = dict(zip(unfilled, positional, strict=False)) | named
    return Call(name, {key: _typed(text, properties.get(key, {})) for key, text in texts.items()})


def _typed(text: str, schema: Mapping[str, Any]) -> object:
    """A value as JSON, where the tool wants something other than text."""
    if schema.get("type", "string") != "string":
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def _split_arguments(text: str) -> tuple[list[str], dict[str, str]]:
    """The values that have no name, and those written as `name=value`, without their quotes."""
    positional = []
    named = {}
    for key, double_quoted, single_quoted, unquoted in _ARGUMENT.findall(text):
        value = double_quoted or single_quoted or unquoted
        if key:
            named[key] = value
        else:
            positional.append(value)
    return positional, named
