"""Tool calls as a person types them: `kubectl_scale cart 4`, or `kubectl_scale service=cart replicas=4`."""

import re

from handicate.environment import Call, Malformed, Tool
from handicate.incidents.tools import TOOLS

_ARGUMENT = re.compile(r"""(?:(\w+)=(?!=))?(?:"([^"]*)"|'([^']*)'|(\S+))""")


def usage(tool: Tool) -> str:
    """How to type a call to a tool, such as `wait [SECONDS]`."""
    words = [tool.name]
    for name, schema in tool.parameters["properties"].items():
        word = "|".join(schema.get("enum", [name.upper()]))
        words.append(word if name in tool.parameters["required"] else f"[{word}]")
    return " ".join(words)


def parse_line(line: str) -> Call | Malformed:
    """Read a typed call. Values with no name fill the tool's other arguments, in order."""
    words = line.split(maxsplit=1)
    name = words[0] if words else ""
    rest = words[1] if len(words) > 1 else ""
    if name not in TOOLS:
        return Call(name)
    tool = TOOLS[name]
    positional, named = _split_arguments(rest)
    unfilled = [key for key in tool.parameters["properties"] if key not in named]
    if len(unfilled) == 1 and len(positional) > 1 and not named:  # a query needs no quotes
        positional = [rest]
    if len(positional) > len(unfilled):
        return Malformed(f"put quotes round text with spaces: {usage(tool)}")
    arguments = dict(zip(unfilled, positional, strict=False))
    return Call(name, arguments | named)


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
