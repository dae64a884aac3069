"""The tools, the checking of calls to them, and the interface behind which a cluster runs them."""

import difflib
import re
from collections.abc import Mapping
from typing import Any, Protocol

from handicate.environment import Call, Tool

MAX_ARGUMENT_CHARS = 2000
Arguments = Mapping[str, Any]


class ToolError(Exception):
    """A call that could not be carried out. The agent is shown the message."""


class Cluster(Protocol):
    """What the tools run against: the simulator, or something that stands where it does."""

    def page(self) -> str:
        """The alerts that woke the engineer."""

    def run(self, tool: str, arguments: Arguments) -> str:
        """Run any tool but `report`, with checked arguments. Raises ToolError."""


def _tool(name: str, description: str, /, optional: tuple[str, ...] = (), **properties: Mapping[str, Any]) -> Tool:
    """A tool with an argument for each keyword, whose value is its JSON schema."""
    required = [key for key in properties if key not in optional]
    return Tool(name, description, {"type": "object", "properties": properties, "required": required})


def _choice(*options: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(options)}


def _integer(low: int, high: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": low, "maximum": high}


_TEXT = {"type": "string"}
INVESTIGATIVE = (
    _tool("jaeger_search", "Failing or slow traces from a service", service=_TEXT),
    _tool("jaeger_get_trace", "A trace's spans", id=_integer(100, 999)),
    _tool("kubectl_logs", "A service's logs", service=_TEXT),
    _tool("kubectl_describe", "A service's state and events", service=_TEXT),
    _tool("kubectl_get", "List resources", kind=_choice("pods", "deployments", "nodes", "networkpolicies")),
    _tool("promql_query", 'A metric now, such as cpu{service="x"}', query=_TEXT),
    _tool("promql_query_range", "A metric over time", ("minutes",), query=_TEXT, minutes=_integer(1, 120)),
    _tool("alertmanager_list_alerts", "Firing alerts"),
    _tool("argocd_app_history", "A service's revisions", service=_TEXT),
    _tool("gcloud_logs_read", "Recent changes in the cluster", ("filter",), filter=_TEXT),
    _tool("cloud_monitoring_query", "A node metric, such as packet_loss", metric=_TEXT),
)
MUTATING = (
    _tool("argocd_rollback", "Go back a revision", service=_TEXT),
    _tool("kubectl_rollout", "Restart pods or undo a revision", action=_choice("restart", "undo"), service=_TEXT),
    _tool("kubectl_scale", "Set replicas", service=_TEXT, replicas=_integer(0, 20)),
    _tool("kubectl_drain", "Move pods off a node", node=_TEXT),
    _tool("kubectl_delete_policy", "Delete a network policy", name=_TEXT),
    _tool("kubectl_reset_dns", "Restore default DNS config", service=_TEXT),
    _tool("kubectl_expand_volume", "Grow a volume", service=_TEXT),
    _tool("alertmanager_silence", "Silence a service's alerts", service=_TEXT),
)
WAIT = _tool("wait", "Wait, then check service levels", ("seconds",), seconds=_integer(1, 600))
REPORT = _tool(
    "report",
    "End the incident. Name each faulty service and its cause",
    ("root_cause", "evidence", "dismissed", "postmortem"),
    outcome=_choice("resolved", "partial", "escalated"),
    root_cause=_TEXT,
    evidence=_TEXT,
    dismissed=_TEXT,
    postmortem=_TEXT,
)
TOOLS = {tool.name: tool for tool in (*INVESTIGATIVE, *MUTATING, WAIT, REPORT)}
MUTATING_NAMES = frozenset(tool.name for tool in MUTATING)


def unknown(what: str, name: str, known: list[str]) -> ToolError:
    """The error for a name that does not exist. It suggests the nearest one, or else lists them."""
    near = difflib.get_close_matches(name[:60], known, n=1)
    hint = f"Did you mean {near[0]}?" if near else f"Known: {', '.join(known[:24]) or 'none'}"
    return ToolError(f"no {what} {name[:40]!a}. {hint}")


def checked_arguments(call: Call) -> dict[str, Any]:
    """A call's arguments, in the order and with the types that its tool declares. Raises ToolError."""
    # A model wrote the call, so its fields may have any type.
    name: object = call.name
    given: object = call.arguments
    if not isinstance(name, str):
        raise unknown("tool", "", list(TOOLS))
    if name not in TOOLS:
        raise unknown("tool", name, list(TOOLS))

    parameters = TOOLS[name].parameters
    properties = parameters["properties"]
    if not isinstance(given, Mapping) or any(key not in properties for key in given):
        raise ToolError(f"{name} takes {', '.join(properties) or 'no arguments'}")
    missing = [key for key in parameters["required"] if given.get(key) is None]
    if missing:
        raise ToolError(f"{name} needs {', '.join(missing)}")

    arguments: dict[str, Any] = {}
    for key, schema in properties.items():
        if given.get(key) is not None:
            convert = _as_integer if schema["type"] == "integer" else _as_text
            arguments[key] = convert(key, given[key], schema)
    return arguments


def _as_integer(key: str, value: object, schema: Mapping[str, Any]) -> int:
    """An argument as an integer within its bounds. "3" and 3.0 are accepted, but not a boolean."""
    if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,9}\s*", value):
        value = int(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int or not schema["minimum"] <= value <= schema["maximum"]:
        raise ToolError(f"{key} must be a whole number from {schema['minimum']} to {schema['maximum']}")
    return value


def _as_text(key: str, value: object, schema: Mapping[str, Any]) -> str:
    """An argument as stripped, lower-case text. A list of strings is joined with commas."""
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        value = ", ".join(value)
    if not isinstance(value, str) or len(value) > MAX_ARGUMENT_CHARS:
        raise ToolError(f"{key} must be text of up to {MAX_ARGUMENT_CHARS} characters")
    text = value.strip().lower()
    if "enum" in schema and text not in schema["enum"]:
        raise ToolError(f"{key} must be {' or '.join(schema['enum'])}")
    return text
