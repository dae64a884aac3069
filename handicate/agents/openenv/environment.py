"""An OpenEnv server as an environment. What the protocol lacks comes from `environment.options`."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from handicate.agents.openenv import translation
from handicate.agents.openenv.connection import Connection, RefusedError, action_schema
from handicate.environment import Call, Case, Malformed, Result, Scenario, Tool
from handicate.errors import HandicateError, InputError
from handicate.outages import Patience

RESERVED_SEEDS = 10_000
"""Seeds below this are the eval's, and training gets the others."""
_SEEDS = 1 << 31


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    instructions: str = "Complete the task. Call one tool a turn."
    connections: Annotated[int, Field(ge=1, le=64)] = 1
    resets: Annotated[dict[str, dict[str, Any]], Field(min_length=1)] = {"default": {}}
    held_out: dict[str, Any] = {}
    rewards: tuple[float, float] = (0.0, 1.0)
    solved_at: Annotated[float, Field(ge=0, le=1)] = 0.7

    @model_validator(mode="after")
    def _rewards_rise(self) -> Self:
        if self.rewards[0] >= self.rewards[1]:
            raise ValueError("rewards must be the lowest total and then the highest")
        return self


class OpenEnv:
    """An `Environment`. An episode holds a connection only from its first step until it is closed."""

    def __init__(self, url: str | None = None, **options: Any) -> None:
        if not url:
            raise InputError("environment.url: an OpenEnv server's address is needed, and a store does not keep it.")
        try:
            self.options = Options(**options)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"environment.options: {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None
        self.url = url
        self.instructions = self.options.instructions
        self.side_by_side = self.options.connections
        self.weights = {"default": 1.0}
        self.patience = Patience.with_storage(f"environment.url: {url}")
        self._open: set[Connection] = set()
        self._prompts: dict[Case, str] = {}

    @cached_property
    def own_action(self) -> Tool | None:
        return translation.own_action(self.patience.wait_out(lambda: action_schema(self.url)))

    @cached_property
    def tools(self) -> Sequence[Tool]:
        if self.own_action:
            return [self.own_action]
        try:
            tools = translation.listed_tools(self.patience.wait_out(self._list_tools))
        except (RefusedError, LookupError, TypeError):
            tools = []
        if not tools:
            raise InputError(f"environment.url: {self.url} has no action type of its own, and lists no tools.")
        return tools

    def _list_tools(self) -> Mapping[str, Any]:
        with closing(Connection(self.url)) as connection:
            return dict(connection.ask("step", translation.LIST_TOOLS)["observation"])

    def scenarios(self) -> Sequence[Scenario]:
        return [Scenario(name) for name in self.options.resets]

    def eval_cases(self, variants: int) -> Sequence[tuple[Scenario, Case]]:
        """A server silently ignores a seed that its environment does not take, so a few are tried twice."""
        cases = [
            (scenario, Case(scenario=scenario.id, seed=seed, held_out=True))
            for scenario in self.scenarios()
            for seed in range(variants + 1)
        ]
        for _, case in cases[:5] * 2:
            self._look_at(case)
        return cases

    def _look_at(self, case: Case) -> None:
        self.release(self.patience.wait_out(lambda: self.begin(case)))

    def prompt_of(self, case: Case) -> str:
        if case not in self._prompts:
            self._look_at(case)
        return self._prompts[case]

    def begin(self, case: Case) -> Connection:
        """A connection on which the case has just begun. Raises AwayError."""
        connection = Connection(self.url)
        self._open.add(connection)
        try:
            prompt = translation.as_text(self._reset(connection, case))
            if self._prompts.setdefault(case, prompt) != prompt:
                raise InputError(
                    f"environment.url: {self.url} began {case.id} in two ways, so no gate could compare scores. "
                    "Its environment's reset() must take `seed`, and use it."
                )
        except BaseException:
            self.release(connection)
            raise
        return connection

    def _reset(self, connection: Connection, case: Case) -> Mapping[str, Any]:
        if case.scenario not in self.options.resets:
            raise InputError(f"environment.options: resets has no {case.scenario[:60]!r}.")
        seed = case.seed if case.held_out else RESERVED_SEEDS + case.seed % (_SEEDS - RESERVED_SEEDS)
        data = self.options.resets[case.scenario] | (self.options.held_out if case.held_out else {}) | {"seed": seed}
        try:
            return dict(connection.ask("reset", data).get("observation") or {})
        except RefusedError as error:
            raise InputError(f"environment.url: {self.url} refuses to begin {case.id} ({error}).") from None

    def release(self, connection: Connection) -> None:
        self._open.discard(connection)
        connection.close()

    def start(self, case: Case, max_turns: int) -> "OpenEnvEpisode":
        return OpenEnvEpisode(self, case)

    def demonstrate(self, case: Case, max_turns: int) -> Sequence[Call]:
        return []

    def close(self) -> None:
        for connection in list(self._open):
            self.release(connection)


class OpenEnvEpisode:
    """An `Episode`. After an outage, its actions so far are made again on a new connection."""

    def __init__(self, server: OpenEnv, case: Case) -> None:
        self._server = server
        self._case = case
        self._tools = [tool.name for tool in server.tools]
        self._connection: Connection | None = None
        self._actions: list[Mapping[str, Any]] = []
        self._total = 0.0
        self.prompt = server.prompt_of(case)
        self.done = False

    def step(self, call: Call | Malformed) -> str:
        if isinstance(call, Malformed):
            return f"error: {call.problem}"
        if call.name not in self._tools:
            return f"error: no such tool. Use {', '.join(self._tools)}"
        action = dict(call.arguments) if self._server.own_action else translation.tool_action(call)
        try:
            answer = self._server.patience.wait_out(lambda: self._act(action))
        except RefusedError as error:
            return f"error: {error}"
        self._actions.append(action)
        reward = answer.get("reward") or 0.0
        if not (isinstance(reward, int | float) and math.isfinite(reward)):
            raise HandicateError(
                f"environment.url: {self._server.url} gave {self._case.id} a reward of {reward!r:.40}."
            )
        self._total += reward
        self.done = bool(answer.get("done"))
        return translation.as_text(answer.get("observation") or {})

    def _act(self, action: Mapping[str, Any]) -> dict[str, Any]:
        try:
            if self._connection is None:
                self._connection = self._server.begin(self._case)
                for earlier in self._actions:
                    self._connection.ask("step", earlier)
            return self._connection.ask("step", action)
        except RefusedError:
            raise
        except BaseException:
            self.close()
            raise

    def result(self) -> Result:
        options = self._server.options
        low, high = options.rewards
        score = min(1.0, max(0.0, (self._total - low) / (high - low)))
        return Result(self._total, score, solved=score >= options.solved_at)

    def close(self) -> None:
        if self._connection:
            self._server.release(self._connection)
            self._connection = None
