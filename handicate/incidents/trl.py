"""An environment in the shape that the `environment_factory` of TRL's GRPOTrainer expects. It imports no TRL."""

import json
import random
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from handicate.environment import Call, Case, Environment, Episode, Tool
from handicate.errors import InputError

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


def training_rows(environment: Environment, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Rows for `Dataset.from_list`. TRL gives a group one row, so its members get the same incident."""
    rng = random.Random(seed)
    scenarios = environment.scenarios()
    tiers = [scenario.tier for scenario in scenarios]
    weights = [environment.weights[tier] / tiers.count(tier) for tier in tiers]
    prompt = [{"role": "system", "content": environment.instructions}, {"role": "user", "content": ""}]
    return [
        {"prompt": prompt, "scenario": scenario.id, "seed": rng.getrandbits(31)}
        for scenario in rng.choices(scenarios, weights, k=count)
    ]


def environment_factory(environment: Environment, max_turns: int = 20) -> type:
    """A class with `reset`, `get_reward` and a method for each tool. TRL takes any other public method for a tool."""

    class Rollout:
        """Plays one episode at a time. TRL resets it with the columns of a row."""

        _episode: Episode

        def reset(self, scenario: str | None = None, seed: int = 0, held_out: bool = False, **_: object) -> str:
            if scenario is None:
                raise InputError("The dataset needs `scenario` and `seed` columns. Make it with training_rows().")
            self._episode = environment.start(Case(scenario=scenario, seed=seed, held_out=held_out), max_turns)
            return self._episode.prompt

        def get_reward(self) -> float:
            return self._episode.result().reward

    methods = {tool.name: _tool_method(tool) for tool in environment.tools}
    return type(type(environment).__name__, (Rollout,), methods)


def _tool_method(tool: Tool) -> Callable[..., str]:
    """A method that calls a tool, with the signature and docstring from which TRL reads the tool's schema."""

    # It takes any arguments, so that a bad call reaches the episode and has its cost.
    def method(self: Any, /, **arguments: Any) -> str:
        episode: Episode = self._episode
        return episode.step(Call(tool.name, arguments))

    receiver = Parameter("self", Parameter.POSITIONAL_ONLY)
    parameters = _parameters(tool)
    method.__name__ = tool.name
    method.__doc__ = _docstring(tool)
    method.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(method)["__signature__"] = Signature([receiver, *parameters])
    return method


def _parameters(tool: Tool) -> list[Parameter]:
    """A keyword parameter for each of a tool's arguments. An optional one defaults to None."""
    required = tool.parameters.get("required", ())
    parameters = []
    for name, schema in tool.parameters.get("properties", {}).items():
        default = Parameter.empty if name in required else None
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=_TYPES[schema["type"]]))
    return parameters


def _docstring(tool: Tool) -> str:
    """A tool's description and arguments, in the Google style that transformers parses."""
    properties = tool.parameters.get("properties", {})
    lines = [tool.description, ""]
    if properties:
        lines.append("Args:")
    for name, schema in properties.items():
        description = schema.get("description", name.replace("_", " "))
        choices = f" (choices: {json.dumps(schema['enum'])})" if "enum" in schema else ""
        lines.append(f"    {name}: {description}{choices}")
    return "\n".join(lines)
