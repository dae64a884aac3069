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


def make_tool(name: str, description: str, /, optional: tuple[str, ...] = (), **properties: Mapping[str, Any]) -> Tool:
    """A tool with an argument for each keyword, whose value is its JSON schema."""
    required = [key for key in properties if key not in optional]
    return Tool(name, description, {"type": "object", "properties": properties, "required": required})


def _choice(*options: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(options)}


def integer(low: int, high: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": low, "maximum": high}


TEXT = {"type": "string"}
INVESTIGATIVE = (
    make_tool("jaeger_search", "Failing or slow traces from a service", service=TEXT),
    make_tool("jaeger_get_trace", "A trace's spans", id=integer(100, 999)),
    make_tool("kubectl_logs", "A service's logs", service=TEXT),
    make_tool("kubectl_describe", "A service's state and events", service=TEXT),
    make_tool("kubectl_get", "List resources", kind=_choice("pods", "deployments", "nodes", "networkpolicies")),
    make_tool("promql_query", 'A metric now, such as cpu{service="x"}', query=TEXT),
    make_tool("promql_query_range", "A metric over time", ("minutes",), query=TEXT, minutes=integer(1, 120)),
    make_tool("alertmanager_list_alerts", "Firing alerts"),
    make_tool("argocd_app_history", "A service's revisions", service=TEXT),
    make_tool("gcloud_logs_read", "Recent changes in the cluster", ("filter",), filter=TEXT),
    make_tool("cloud_monitoring_query", "A node metric, such as packet_loss", metric=TEXT),
)
MUTATING = (
    make_tool("argocd_rollback", "Go back a revision", service=TEXT),
    make_tool("kubectl_rollout", "Restart pods or undo a revision", action=_choice("restart", "undo"), service=TEXT),
    make_tool("kubectl_scale", "Set replicas", service=TEXT, replicas=integer(0, 20)),
    make_tool("kubectl_drain", "Move pods off a node", node=TEXT),
    make_tool("kubectl_delete_policy", "Delete a network policy", name=TEXT),
    make_tool("kubectl_reset_dns", "Restore default DNS config", service=TEXT),
    make_tool("kubectl_expand_volume", "Grow a volume", service=TEXT),
    make_tool("alertmanager_silence", "Silence a service's alerts", service=TEXT),
)
WAIT = make_tool("wait", "Wait, then check service levels", ("seconds",), seconds=integer(1, 600))
REPORT = make_tool(
    "report",
    "End the incident. Name each faulty service and its cause",
    ("root_cause", "evidence", "dismissed", "postmortem"),
    outcome=_choice("resolved", "partial", "escalated"),
    root_cause=TEXT,
    evidence=TEXT,
    dismissed=TEXT,
    postmortem=TEXT,
)
TOOLS = {tool.name: tool for tool in (*INVESTIGATIVE, *MUTATING, WAIT, REPORT)}
MUTATING_NAMES = frozenset(tool.name for tool in MUTATING)


def unknown(what: str, name: str, known: list[str]) -> ToolError:
    """The error for a name that does not exist. It suggests the nearest one, or else lists them."""
    near = difflib.get_close_matches(name[:60], known, n=1)
    hint = f"Did you mean {near[0]}?" if near else f"Known: {', '.join(known[:24]) or 'none'}"
    return ToolError(f"no {what} {name[:40]!a}. {hint}")


def checked_arguments(call: Call, tools: Mapping[str, Tool] = TOOLS, *, keep_case: bool = False) -> dict[str, Any]:
    """A call's arguments, in the order and with the types that its tool declares. Raises ToolError."""
    # A model wrote the call, so its fields may have any type.
    name: object = call.name
    given: object = call.arguments
    if not isinstance(name, str):
        raise unknown("tool", "", list(tools))
    if name not in tools:
        raise unknown("tool", name, list(tools))

    parameters = tools[name].parameters
    properties = parameters["properties"]
    if not isinstance(given, Mapping) or any(key not in properties for key in given):
        raise ToolError(f"{name} takes {', '.join(properties) or 'no arguments'}")
    missing = [key for key in parameters["required"] if given.get(key) is None]
    if missing:
        raise ToolError(f"{name} needs {', '.join(missing)}")

    arguments: dict[str, Any] = {}
    for key, schema in properties.items():
        value = given.get(key)
        if value is None:
            continue
        if schema["type"] == "integer":
            arguments[key] = _as_integer(key, value, schema)
        elif schema["type"] == "boolean":
            arguments[key] = _as_boolean(key, value)
        else:
            arguments[key] = _as_text(key, value, schema, keep_case=keep_case)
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


def _as_boolean(key: str, value: object) -> bool:
    word = str(value).lower() if isinstance(value, bool | str) else ""
    if word not in ("true", "false"):
        raise ToolError(f"{key} must be true or false")
    return word == "true"


def _as_text(key: str, value: object, schema: Mapping[str, Any], *, keep_case: bool) -> str:
    """An argument as stripped text, by default in lower case. A list of strings is joined with commas."""
    if key == "id" and type(value) is int and abs(value) < 1 << 128:  # a trace's id may have only digits
        value = str(value)
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        value = ", ".join(value)
    if not isinstance(value, str) or len(value) > MAX_ARGUMENT_CHARS:
        raise ToolError(f"{key} must be text of up to {MAX_ARGUMENT_CHARS} characters")
    text = value.strip() if keep_case and "enum" not in schema else value.strip().lower()
    if "enum" in schema and text not in schema["enum"]:
        raise ToolError(f"{key} must be {' or '.join(schema['enum'])}")
    return text
