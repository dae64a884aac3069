"""The user's own reward function or metric, as a scorer."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from handicate import user_code
from handicate.errors import HandicateError, InputError
from handicate.progress import log
from handicate.records import UNSCORED, Score, Task, Tokens, Trajectory
from handicate.rewards import function_call
from handicate.rewards.function_call import Nonsense, TrainerState
from handicate.rewards.scorer import Scorer

TRIAL_ANSWER = "This is a trial answer."


@dataclass(frozen=True)
class Failure:
    """A call that gave no score."""

    summary: str
    """It holds no training text, so it may be logged."""
    traceback: str = ""


@dataclass(frozen=True)
class UserFunction:
    """A function with TRL's signature, and how messages name it."""

    setting: str
    name: str
    function: Callable[..., Any]

    @classmethod
    def load(cls, name: str, setting: str) -> "UserFunction":
        function = user_code.load(name, setting)
        if not callable(function) or inspect.isclass(function):
            raise InputError(f"{setting}: {name} is not a function. To use several, name one that adds them up.")
        return cls(setting, name, function)

    def __str__(self) -> str:
        return f"{self.setting}: {self.name}"

    def call(self, trajectories: Sequence[Trajectory], state: TrainerState) -> list[Score | Failure]:
        """Call it once. If it raises, call it on each trajectory alone, to find those that it cannot score."""
        given = function_call.accepted_by(self.function, function_call.arguments(trajectories, state))
        try:
            results = function_call.as_list(_awaited(self.function(**given)), len(trajectories))
        except Nonsense as nonsense:
            return [Failure(f"it returned {nonsense}")] * len(trajectories)
        except (Exception, SystemExit) as error:
            if len(trajectories) == 1:
                return [Failure(f"it raised {type(error).__name__}", user_code.traceback_of(error))]
            return [self.call([trajectory], state)[0] for trajectory in trajectories]
        return [_read(result) for result in results]

    def check_columns(self, task: Task, source: str | None) -> None:
        """Refuse a function that needs an argument which this task's row does not have."""
        given = function_call.arguments([Trajectory.of_answer(task, "")], TrainerState(max_steps=1))
        missing = function_call.missing_from(given, self.function)
        if missing:
            columns = ", ".join(function_call.row_of(task))[:200]
            raise InputError(
                f"{self} needs `{missing[0]}`, but {source} has no such column. Columns found: {columns}. "
                "The function is called by keyword, with `prompts`, `completions` and each other column."
            )

    def try_once(self, task: Task) -> str:
        """Call it on one made-up answer, with no model, and say what it gave. A failure is an error."""
        answer = task.reference_answer or TRIAL_ANSWER
        tokens = Tokens(completion=[0] * len(answer.split()))  # there is no tokenizer, so each word stands for one
        (result,) = self.call([Trajectory.of_answer(task, answer, tokens=tokens)], TrainerState(max_steps=1))
        if isinstance(result, Failure):
            raise InputError(
                f"{self} failed on the trial answer {answer!r:.60}: {result.summary}. For any answer at all, it must "
                f"give a number, None, or a dict with `score` and `feedback`.\n{result.traceback}".strip()
            )
        score = "no score" if result.value is None else f"{result.value:g}"
        feedback = f", with the feedback {result.feedback!r:.200}" if result.feedback else ""
        return f"{self.setting} gives the trial answer {answer!r:.60} {score}{feedback}."


class FunctionScorer(Scorer):
    """Scores with the user's function. It counts failures, so each step makes its own."""

    def __init__(self, function: UserFunction, state: TrainerState, max_unscored: float, expected: int = 0) -> None:
        """`expected` is how many samples the step will score in all, so that one unlucky batch does not stop it."""
        self.function = function
        self.state = state
        self.max_unscored = max_unscored
        self.expected = expected
        self.samples = 0
        self.failures = 0

    def score(self, trajectories: Sequence[Trajectory], label: str | None = None) -> list[Score]:
        if not trajectories:
            return []
        results = self.function.call(trajectories, self.state)
        self.samples += len(results)
        failures = [result for result in results if isinstance(result, Failure)]
        if failures:
            self._count(failures)
        return [UNSCORED if isinstance(result, Failure) else result for result in results]

    def _count(self, failures: Sequence[Failure]) -> None:
        first = failures[0]
        is_news = not self.failures
        self.failures += len(failures)
        if self.failures > self.max_unscored * max(self.samples, self.expected):
            raise HandicateError(
                f"{self.function} failed on {self.failures} of {self.samples} samples, past reward.max_unscored "
                f"({self.max_unscored:g}): {first.summary}. The round is stopped and the champion is untouched. "
                f"Mend the function, then run again to resume.\n{first.traceback}".strip()
            )
        if is_news:
            log.warning("%s left %d sample(s) unscored: %s.", self.function, len(failures), first.summary)


def _read(result: Any) -> Score | Failure:
    try:
        return function_call.as_score(result)
    except Nonsense as nonsense:
        return Failure(f"it returned {nonsense}")


def _awaited(returned: Any) -> Any:
    """The result of an `async def` function. Any other is returned as it is."""
    if not inspect.iscoroutine(returned):
        return returned
    return asyncio.run_coroutine_threadsafe(returned, _event_loop()).result()


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One loop for all calls, since an async client belongs to the loop that first used it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
