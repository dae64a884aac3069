"""An environment in the shape that the `environment_factory` of TRL's GRPOTrainer expects. It imports no TRL."""

import inspect
import json
import random
from collections.abc import Callable
from typing import Any

from handicate.environment import Call, Case, Environment, Episode, Tool
from handicate.errors import InputError

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


def training_rows(environment: Environment, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Rows for `Dataset.from_list`. TRL gives a group one row, so its members get the same incident."""
    scenarios, rng = environment.scenarios(), random.Random(seed)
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
        _episode: Episode

        def reset(self, scenario: str | None = None, seed: int = 0, held_out: bool = False, **_: object) -> str:
            if scenario is None:
                raise InputError("The dataset needs `scenario` and `seed` columns. Make it with training_rows().")
            self._episode = environment.start(Case(scenario=scenario, seed=seed, held_out=held_out), max_turns)
            return self._episode.prompt

        def get_reward(self) -> float:
            return self._episode.result().reward

    return type(type(environment).__name__, (Rollout,), {tool.name: _method(tool) for tool in environment.tools})


def _method(tool: Tool) -> Callable[..., str]:
    """TRL reads the schema from the signature and docstring. Any arguments get through, so that a bad call costs."""

    def method(self: Any, /, **arguments: Any) -> str:
        episode: Episode = self._episode
        return episode.step(Call(tool.name, arguments))

    parameters, lines = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)], []
    for name, schema in tool.parameters.get("properties", {}).items():
        default = inspect.Parameter.empty if name in tool.parameters.get("required", ()) else None
        kind = _TYPES[schema["type"]]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind))
        choices = f" (choices: {json.dumps(schema['enum'])})" if "enum" in schema else ""
        lines.append(f"    {name}: {schema.get('description', name.replace('_', ' '))}{choices}")
    method.__name__ = tool.name
    method.__doc__ = "\n".join([tool.description, "", *(["Args:", *lines] if lines else [])])
    method.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters[1:]}
    vars(method)["__signature__"] = inspect.Signature(parameters)
    return method
