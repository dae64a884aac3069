"""Tool calls as a person types them: `kubectl_scale cart 4`, or `kubectl_scale service=cart replicas=4`."""

import re

from handicate.environment import Call, Malformed, Tool
from handicate.incidents.tools import TOOLS

_ARGUMENT = re.compile(r"""(?:(\w+)=(?!=))?(?:"([^"]*)"|'([^']*)'|(\S+))""")


def usage(tool: Tool) -> str:
    words = [tool.name]
    for name, schema in tool.parameters["properties"].items():
        word = "|".join(schema.get("enum", [name.upper()]))
        words.append(word if name in tool.parameters["required"] else f"[{word}]")
    return " ".join(words)


def parse_line(line: str) -> Call | Malformed:
    name, rest = [*line.split(maxsplit=1), "", ""][:2]
    if name not in TOOLS:
        return Call(name)
    found = [(key, "".join(value)) for key, *value in _ARGUMENT.findall(rest)]
    named, bare = {key: value for key, value in found if key}, [value for key, value in found if not key]
    free = [key for key in TOOLS[name].parameters["properties"] if key not in named]
    if len(free) == 1 < len(bare) and not named:  # a query needs no quotes
        bare = [rest]
    if len(bare) > len(free):
        return Malformed(f"put quotes round text with spaces: {usage(TOOLS[name])}")
    return Call(name, dict(zip(free, bare, strict=False)) | named)
