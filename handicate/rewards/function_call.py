"""TRL's calling convention for a reward function: the arguments that it gets, and the results that it may give."""

import copy
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from handicate.records import UNSCORED, Score, Task, Trajectory

ROUNDING = 1e-6
"""A function has no noise, so any larger difference between its scores counts."""
LARGEST = 1e30
"""Rewards pass through float32."""
_OWN_ARGUMENTS = ("prompt", "completion", "completion_ids")


class Nonsense(Exception):
    """A result that is no score."""


@dataclass
class TrainerState:
    """The part of transformers' `TrainerState` that a reward function's schedule reads."""

    max_steps: int
    global_step: int = 0


def row_of(task: Task) -> dict[str, Any]:
    """The user's row. A task that the judge wrote gets one made of its parts."""
    if task.row is not None:
        return task.row
    return {"prompt": task.turns[-1].content, "answer": task.reference_answer, "passage": task.passage}


def arguments(trajectories: Sequence[Trajectory], state: TrainerState) -> dict[str, Any]:
    """The keyword arguments that TRL would pass. They are copies, so a function is free to change them."""
    rows = [copy.deepcopy(row_of(trajectory.task)) for trajectory in trajectories]
    names = dict.fromkeys(name for row in rows for name in row if name not in _OWN_ARGUMENTS)
    columns = {name: [row.get(name) for row in rows] for name in names}
    completions: list[Any] = []
    for trajectory, row in zip(trajectories, rows, strict=True):
        is_conversation = isinstance(row["prompt"], list)
        message = {"role": "assistant", "content": trajectory.answer}
        completions.append([message] if is_conversation else trajectory.answer)
    return columns | {
        "prompts": [row["prompt"] for row in rows],
        "completions": completions,
        "completion_ids": [list(each.tokens.completion) if each.tokens else [] for each in trajectories],
        "trainer_state": copy.copy(state),
        "log_metric": _discard,
        "log_extra": _discard,
    }


def _discard(name: str, value: object) -> None:
    """Stands for TRL's logging callbacks. What a function logs could be training text, which is never kept."""


def accepted_by(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """All of the arguments for a function that takes `**kwargs`, and otherwise those that it names."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return dict(given)
    return {name: value for name, value in given.items() if name in parameters}


def missing_from(given: Mapping[str, Any], function: Callable[..., Any]) -> list[str]:
    """The function's required parameters that no argument fills."""
    return [
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        and name not in given
    ]


def as_list(returned: Any, count: int) -> list[Any]:
    """One result for each completion, from a list, a generator, an array or a tensor."""
    if hasattr(returned, "tolist"):
        returned = returned.tolist()
    if isinstance(returned, str | bytes | Mapping | set) or not hasattr(returned, "__iter__"):
        raise Nonsense(f"{_describe(returned)}, not a list with one result for each completion")
    results = list(returned)
    if len(results) != count:
        raise Nonsense(f"{len(results)} result(s) for {count} completion(s)")
    return results


def as_score(result: Any) -> Score:
    """Read one result: a number, None, or a dict with `score` and optional `feedback`."""
    feedback = None
    if isinstance(result, Mapping):
        if "score" not in result:
            raise Nonsense("a dict with no `score`")
        feedback = result.get("feedback")
        result = result["score"]
    if feedback is not None and not isinstance(feedback, str):
        raise Nonsense(f"{_describe(feedback)} as feedback, not text")
    if result is None:
        return UNSCORED
    text = (feedback or "").encode(errors="replace").decode().strip()
    return Score(value=_as_number(result), feedback=text or None, noise=ROUNDING)


def _as_number(result: Any) -> float:
    if isinstance(result, str | bytes):
        raise Nonsense(f"{_describe(result)}, not a number")
    try:
        number = float(result)
    except (TypeError, ValueError, OverflowError, RuntimeError):  # the last is torch's, for several numbers in one
        raise Nonsense(f"{_describe(result)}, not a number") from None
    if math.isnan(number) or abs(number) > LARGEST:
        raise Nonsense(f"{number:g}, not a number of usable size")
    return number


def _describe(value: object) -> str:
    """Its type alone. The value could be training text, which stays out of logs."""
    return "None" if value is None else f"a {type(value).__name__}"
