"""The experts' paths: turning their steps into calls, and holding an agent's calls against them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from handicate.environment import Call

_STEP_ARGUMENTS = {
    "GetResources": ("resource_type",),
    "DescribeResource": ("resource_type", "name"),
    "GetAppYAML": ("app_name",),
    "GetServiceDependencies": ("service_name",),
    "GetErrorLogs": ("service_name",),
    "GetRecentLogs": ("service_name",),
    "CheckServiceConnectivity": ("service_name", "port"),
    "CheckNodeServiceStatus": ("node_name", "service_name"),
}
Made = tuple[str, Mapping[str, Any]]
"""A tool, and the normal arguments that it was called with."""


def _parts(step: str) -> tuple[str, dict[str, str]]:
    tool, *values = step.split("::")
    return tool, dict(zip(_STEP_ARGUMENTS.get(tool, ()), values, strict=False))


def _is_instance(name: str, app: str) -> bool:
    """A step names an app, where a call names one of its pods or replica sets."""
    return name == app or name.startswith(f"{app}-")


def call_for(step: str, keys: Iterable[str]) -> Call:
    """The call that takes a step. `keys` are the recording's, which have the names of its pods."""
    tool, arguments = _parts(step)
    if tool == "DescribeResource" and "name" in arguments:
        described = [json.loads(key.partition(":")[2]) for key in keys if key.startswith(f"{tool}:")]
        names = [one["name"] for one in described if one["resource_type"] == arguments["resource_type"]]
        instances = [name for name in names if _is_instance(name, arguments["name"])]
        arguments["name"] = min(instances, key=len, default=arguments["name"])
    return Call(tool, arguments)


def _takes(made: Made, step: str) -> bool:
    tool, wanted = _parts(step)
    given = {key: str(made[1].get(key)) for key in wanted}
    return made[0] == tool and all(
        _is_instance(given[key], value) if key == "name" else given[key] == value for key, value in wanted.items()
    )


def overlap(calls: Sequence[Made], paths: Iterable[Sequence[str]]) -> tuple[float, float]:
    """The share of the nearest path that was taken, and the share of the calls that were on it."""
    overlaps = []
    for path in paths:
        taken = sum(any(_takes(made, step) for made in calls) for step in path)
        on_path = sum(any(_takes(made, step) for step in path) for made in calls)
        overlaps.append((taken / (len(path) or 1), on_path / (len(calls) or 1)))
    return max(overlaps)
