"""OpenEnv's actions and observations, as tools and text."""

import json
from collections.abc import Mapping
from typing import Any

from handicate.environment import Call, Tool

ACT = "act"
"""The one tool of an environment that has an action type of its own."""
LIST_TOOLS = {"type": "list_tools"}


def own_action(schema: Mapping[str, Any]) -> Tool | None:
    """The action type as a tool. None if the environment lists its tools instead."""
    properties = {name: about for name, about in schema.get("properties", {}).items() if name != "metadata"}
    if not properties or "tool_name" in properties:
        return None
    definitions = schema.get("$defs", {})
    for name, about in properties.items():  # pydantic keeps an enum's values apart
        if "$ref" in about:
            properties[name] = definitions.get(about["$ref"].rpartition("/")[2], about)
    description = str(schema.get("description") or "Take an action").strip().splitlines()[0]
    return Tool(ACT, description, {"type": "object", "properties": properties, "required": schema.get("required", [])})


def listed_tools(observation: Mapping[str, Any]) -> list[Tool]:
    return [Tool(tool["name"], tool["description"], tool["input_schema"]) for tool in observation.get("tools", ())]


def tool_action(call: Call) -> dict[str, Any]:
    return {"type": "call_tool", "tool_name": call.name, "arguments": dict(call.arguments)}


def as_text(observation: Mapping[str, Any]) -> str:
    """What the policy is shown. Metadata is for the trainer, and is shown only if there is nothing else."""
    if "tool_name" in observation:
        error = observation.get("error")
        return f"error: {error.get('message')}" if isinstance(error, dict) else _result(observation.get("result"))
    fields = {name: value for name, value in observation.items() if name != "metadata" and value not in (None, "")}
    fields = fields or observation.get("metadata") or {}
    return _text(next(iter(fields.values())) if len(fields) == 1 else fields) if fields else "Go on."


def _result(result: Any) -> str:
    """A tool's result, out of the wrapping that MCP gives it."""
    if isinstance(result, dict) and isinstance(result.get("content"), list):
        return "\n".join(str(part.get("text", "")) for part in result["content"] if isinstance(part, dict))
    return _text(result)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
