"""Finding the environment that a config names."""

import inspect
from pathlib import Path
from typing import Any

from handicate import user_code
from handicate.config.schema import EnvironmentConfig, is_function
from handicate.environment import Environment, closing
from handicate.errors import InputError
from handicate.inputs import files_at
from handicate.records import Case, EvalItem, Turn

BUILT_IN = {
    "incidents": "handicate.incidents.environment:Incidents",
    "openenv": "handicate.agents.openenv.environment:OpenEnv",
}
_MEMBERS = [name for name in vars(Environment) if not name.startswith("_")]
_PASSED_ON = {"scenarios", "tiers", "level", "outputs", "url"}


def load_environment(config: EnvironmentConfig) -> Environment:
    """Make the environment, and check that it has the whole interface."""
    name = config.name or ""
    make = _find(BUILT_IN.get(name, name))
    settings = config.model_dump(include=_PASSED_ON, exclude_none=True)
    if twice := settings.keys() & config.options.keys():
        raise InputError(f"environment.options: `{min(twice)}` is also set as environment.{min(twice)}. Remove one.")
    options = settings | config.options
    try:
        inspect.signature(make).bind(**options)
    except TypeError as error:
        raise InputError(
            f"environment.name: {name} cannot be made with {', '.join(options) or 'no arguments'} ({error}). "
            f"It is given each of environment.options, and {', '.join(sorted(_PASSED_ON))} where they are set."
        ) from None
    environment: Environment = make(**options)
    missing = [member for member in _MEMBERS if not hasattr(environment, member)]
    if missing:
        raise InputError(f"environment.name: {name} lacks {', '.join(missing)}. See handicate.environment.Environment.")
    if not any(environment.weights.get(scenario.tier, 0) > 0 for scenario in environment.scenarios()):
        raise InputError(f"environment.name: {name} has no scenario in a tier with a weight. Check environment.tiers.")
    return environment


def _find(name: str) -> Any:
    if not is_function(name):
        raise InputError(f"environment.name: expected incidents, module:Class or file.py:Class, not {name!r}.")
    return user_code.load(name, "environment.name")


def environment_files(config: EnvironmentConfig) -> list[Path]:
    """The user's scenario and environment files. An edit can change a score, and leave each prompt as it was."""
    code = user_code.source_files(config.name) if config.name and is_function(config.name) else []
    return files_at(config.scenarios) + code


def eval_cases(environment: Environment, config: EnvironmentConfig) -> list[EvalItem]:
    """The environment's part of the eval. Each item holds its opening prompt, so a changed scenario is noticed."""
    items = [
        EvalItem(
            id=case.id,
            turns=(Turn(role="user", content=_prompt_of(environment, case, config.max_turns)),),
            answers=("solved",),
            slice=scenario.tier,
            case=case,
        )
        for scenario, case in environment.eval_cases(config.eval_variants)
    ]
    are_distinct = len({item.id for item in items}) == len(items)
    are_held_out = all(item.case and item.case.held_out for item in items)
    if not (items and are_distinct and are_held_out):
        raise InputError(
            f"environment.name: {config.name} must give at least one eval case, each with its own scenario and seed, "
            "and held_out=True. Check environment.tiers and environment.eval_variants."
        )
    return items


def _prompt_of(environment: Environment, case: Case, max_turns: int) -> str:
    with closing(environment.start(case, max_turns)) as episode:
        return episode.prompt
