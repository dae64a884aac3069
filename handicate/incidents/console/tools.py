"""The tools, with the arguments that an engineer would give them."""

from dataclasses import replace
from typing import Any

from handicate.environment import Tool
from handicate.incidents import tools as standard
from handicate.incidents.tools import TEXT, integer

_TARGET: dict[str, Any] = {"pod": TEXT, "selector": TEXT, "namespace": TEXT}
_NAMESPACE: dict[str, Any] = {"namespace": TEXT}


def _widened(name: str, /, description: str = "", optional: str = "", **more: Any) -> Tool:
    """A standard tool with further arguments, which are optional, or with wider types for its own."""
    tool = standard.TOOLS[name]
    parameters = {
        "type": "object",
        "properties": tool.parameters["properties"] | more,
        "required": [key for key in tool.parameters["required"] if key != optional],
    }
    return replace(tool, description=description or tool.description, parameters=parameters)


_WIDENED = (
    _widened("jaeger_get_trace", id=TEXT),
    _widened("kubectl_logs", optional="service", **_TARGET, tail=integer(1, 200)),
    _widened("kubectl_describe", optional="service", **_TARGET),
    _widened(
        "kubectl_get",
        "List pods, deployments, services, nodes, networkpolicies or events",
        kind=TEXT,
        name=TEXT,
        selector=TEXT,
        namespace=TEXT,
    ),
    _widened("promql_query", 'PromQL now, such as saturation{service="x"} > 0.9'),
    _widened("kubectl_rollout", **_NAMESPACE),
    _widened("kubectl_scale", **_NAMESPACE),
    _widened("kubectl_delete_policy", **_NAMESPACE),
    _widened("kubectl_reset_dns", **_NAMESPACE),
    _widened("kubectl_expand_volume", **_NAMESPACE),
)
TOOLS = standard.TOOLS | {tool.name: tool for tool in _WIDENED}
INSTRUCTIONS = (
    "You are on call. Find the faulty service and prove the cause from its logs, metrics or traces. "
    "Remove it, check that service levels are met, then report. A wrong change does harm, so if unsure, escalate. "
    "Call one tool a turn."
)
