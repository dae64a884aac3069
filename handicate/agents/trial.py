"""Playing an environment with no model, to find what would break a run."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from handicate import user_code
from handicate.agents.transcript import ONE_CALL
from handicate.config.schema import EnvironmentConfig
from handicate.environment import Call, Case, Environment, Malformed, Result, Tool, closing
from handicate.errors import HandicateError, InputError, first_line
from handicate.progress import log

_SAMPLES: dict[str, object] = {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}
_BAD_CALLS: tuple[Call | Malformed, ...] = (ONE_CALL, Call("no_such_tool"))
Played = tuple[list[str], Result]


def try_environment(environment: Environment, config: EnvironmentConfig) -> str:
    """Play a training case well and badly, and say how it went. Raises InputError if the environment is broken."""
    case = Case(scenario=environment.scenarios()[0].id, seed=1)
    place = f"environment.name: {config.name}, on {case.id},"
    try:
        demonstration = list(environment.demonstrate(case, config.max_turns))
        calls = demonstration or [_made_up(tool) for tool in environment.tools]
        first, again = (_play(environment, case, calls, config.max_turns) for _ in range(2))
        without_arguments = [Call(tool.name) for tool in environment.tools]
        bad = _play(environment, case, [*_BAD_CALLS, *without_arguments], config.max_turns)
    except HandicateError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise InputError(
            f"{place} raised {type(error).__name__}: {first_line(error)}. "
            f"Even a bad call must get a message, never an exception.\n{user_code.traceback_of(error)}".strip()
        ) from None
    for played in (first, bad):
        if problem := _problem(*played):
            raise InputError(f"{place} {problem}.")
    if first != again:
        log.warning("%s gave two different episodes for the same calls. The gate's comparison will be noisy.", place)
    _, result = first
    if demonstration and not result.solved:
        log.warning("%s is not solved by its own demonstration, which will not be trained on.", place)
    how = "its demonstration" if demonstration else "a made-up call to each tool"
    return f"The environment gives {case.id} a score of {result.score:.2f} for {how}."


def _play(environment: Environment, case: Case, calls: Sequence[Call | Malformed], max_turns: int) -> Played:
    with closing(environment.start(case, max_turns)) as episode:
        texts = [episode.prompt]
        for call in calls[:max_turns]:
            if not episode.done:
                texts.append(episode.step(call))
        return texts, episode.result()


def _problem(texts: Sequence[object], result: object) -> str | None:
    for text in texts:
        if not isinstance(text, str):
            return f"gave {type(text).__name__} as a prompt or from step(). Both must be text"
    if not isinstance(result, Result):
        return f"gave {type(result).__name__} from result(). It must be a handicate.environment.Result"
    if not (isinstance(result.score, int | float) and 0 <= result.score <= 1):
        return f"ended with a score of {result.score!r}. It must be between 0 and 1"
    if not (isinstance(result.reward, int | float) and math.isfinite(result.reward)):
        return f"ended with a reward of {result.reward!r}. It must be a finite number"
    return None


def _made_up(tool: Tool) -> Call:
    properties = tool.parameters.get("properties", {})
    return Call(tool.name, {name: _sample(properties.get(name, {})) for name in tool.parameters.get("required", ())})


def _sample(schema: Mapping[str, Any]) -> object:
    if schema.get("enum"):
        return schema["enum"][0]
    return schema.get("minimum", _SAMPLES.get(str(schema.get("type")), "a"))
