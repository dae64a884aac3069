"""Reading PromQL, for either backend."""

from typing import Any

import promql_parser

from handicate.incidents.tools import ToolError

MAX_CHARS = 400


def parse(query: str) -> Any:
    """A query's syntax tree. Raises ToolError."""
    if len(query) > MAX_CHARS:
        raise ToolError(f"a query may have {MAX_CHARS} characters")
    try:
        return promql_parser.parse(query)
    except (ValueError, OverflowError) as error:
        raise ToolError(f"parse error: {str(error)[:100]}") from None
