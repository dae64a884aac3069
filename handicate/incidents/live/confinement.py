"""Keeping a PromQL query to one namespace."""

import json
from typing import Any

import promql_parser as syntax

from handicate.incidents.console.queries import parse
from handicate.incidents.tools import ToolError

_SIGNS = {"Equal": "=", "NotEqual": "!=", "Re": "=~", "NotRe": "!~"}


def confined(query: str, namespace: str) -> str:
    """The query, with each selector matching only series of this namespace or of none."""

    def confine(node: Any) -> Any:
        return syntax.parse(_selector(node, namespace)) if isinstance(node, syntax.VectorSelector) else None

    try:
        return syntax.transform(parse(query), post_visit=confine).prettify()
    except ValueError:
        raise ToolError("that query cannot be kept to the namespace. Use plain metric and label names") from None


def _selector(node: Any, namespace: str) -> str:
    """Written out here, since the library does not escape the values in a selector that has been changed."""
    if node.at or node.matchers.or_matchers or (node.offset and node.offset.days < 0):
        raise ToolError("@, a negative offset, and `or` inside a selector are not supported")
    matchers = [
        f"{matcher.name}{_SIGNS[str(matcher.op).rpartition('.')[2]]}{json.dumps(matcher.value, ensure_ascii=False)}"
        for matcher in node.matchers.matchers
    ]
    matchers.append(f'namespace=~"{namespace}|"')
    offset = f" offset {syntax.display_duration(node.offset)}" if node.offset else ""
    return f"{node.name or ''}{{{','.join(matchers)}}}{offset}"
