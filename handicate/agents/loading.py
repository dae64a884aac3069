"""Finding the environment that a config names."""

import hashlib
import inspect
import pkgutil
import runpy
from pathlib import Path
from typing import Any

from handicate.config.schema import EnvironmentConfig
from handicate.environment import Environment
from handicate.errors import InputError, first_line
from handicate.records import EvalItem, Turn, digest

BUILT_IN = {"incidents": "handicate.incidents.environment:Incidents"}
_MEMBERS = [name for name in vars(Environment) if not name.startswith("_")]


def load_environment(config: EnvironmentConfig) -> Environment:
    name = config.name or ""
    make = _find(BUILT_IN.get(name, name))
    options = config.model_dump(include={"scenarios", "tiers"}, exclude_none=True)
    try:
        inspect.signature(make).bind(**options)
    except TypeError as error:
        raise InputError(
            f"environment.name: {name} cannot be made with {', '.join(options) or 'no arguments'} ({error}). "
            "It is given environment.scenarios and environment.tiers where they are set, and nothing else."
        ) from None
    environment: Environment = make(**options)
    if missing := [member for member in _MEMBERS if not hasattr(environment, member)]:
        raise InputError(f"environment.name: {name} lacks {', '.join(missing)}. See handicate.environment.Environment.")
    if not any(environment.weights.get(scenario.tier, 0) > 0 for scenario in environment.scenarios()):
        raise InputError(f"environment.name: {name} has no scenario in a tier with a weight. Check environment.tiers.")
    return environment


def _find(name: str) -> Any:
    place, _, member = name.rpartition(":")
    if not place or not member:
        raise InputError(f"environment.name: expected incidents, module:Class or file.py:Class, not {name!r}.")
    try:
        if place.endswith(".py"):
            return runpy.run_path(place)[member]
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, KeyError, OSError, SyntaxError, ValueError) as error:
        cause = f"{type(error).__name__}: {first_line(error)}"
        raise InputError(f"environment.name: cannot load {name} ({cause}). Check the name, or install it.") from None


def files_digest(config: EnvironmentConfig) -> str:
    """Of the user's scenario and environment files. An edit can change a score, and leave each prompt as it was."""
    named = [Path(name) for name in (config.scenarios, (config.name or "").rpartition(":")[0]) if name]
    paths = [path for one in named if one.is_absolute() for path in (one, *sorted(one.glob("[!.]*")))]
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file()])


def eval_cases(environment: Environment, config: EnvironmentConfig) -> list[EvalItem]:
    """The environment's part of the eval. Each item holds its opening prompt, so a changed scenario is noticed."""
    items = [
        EvalItem(
            id=case.id,
            turns=(Turn(role="user", content=environment.start(case, config.max_turns).prompt),),
            answers=("solved",),
            slice=scenario.tier,
            case=case,
        )
        for scenario, case in environment.eval_cases(config.eval_variants)
    ]
    if not items or len({item.id for item in items}) < len(items) or not all(i.case and i.case.held_out for i in items):
        raise InputError(
            f"environment.name: {config.name} must give at least one eval case, each with its own scenario and seed, "
            "and held_out=True. Check environment.tiers and environment.eval_variants."
        )
    return items
