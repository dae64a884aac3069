"""One client's side of an environment that we serve: a message in, and a message out."""

import json
import secrets
import uuid
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from handicate.environment import Call, Case, Environment, Episode, close
from handicate.errors import InputError

Message = dict[str, Any]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Reset(Strict):
    """With no scenario, the seed picks one. With no seed, the episode is a random one."""

    seed: int | None = Field(default=None, ge=0, lt=1 << 64)
    scenario: str | None = None
    held_out: bool = False
    episode_id: str | None = Field(default=None, max_length=255)


class Action(Strict):
    """List the tools, or call one."""

    type: Literal["list_tools", "call_tool"] = "call_tool"
    tool_name: str = ""
    arguments: dict[str, Any] = {}
    metadata: dict[str, Any] = {}


def error(code: str, message: str) -> Message:
    return {"type": "error", "data": {"message": message, "code": code}}


class Session:
    """The episodes of one connection. The whole reward comes with an episode's last step."""

    def __init__(self, environment: Environment, max_turns: int) -> None:
        self._environment = environment
        self._max_turns = max_turns
        self._episode: Episode | None = None
        self._episode_id: str | None = None
        self._steps = 0
        self._is_over = False

    def answer(self, text: str) -> Message | None:
        """The reply to a frame. None if the client is leaving."""
        try:
            message = json.loads(text)
        except (ValueError, RecursionError):
            return error("INVALID_JSON", "That is not JSON.")
        if not isinstance(message, dict) or message.keys() - {"type", "data"}:
            return error("VALIDATION_ERROR", "A message has `type` and `data`, and nothing else.")
        try:
            return self._answer(message.get("type"), message.get("data", {}))
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            return error("VALIDATION_ERROR", f"{'.'.join(map(str, problem['loc']))[:80]}: {problem['msg']}")
        except InputError as refused:
            return error("EXECUTION_ERROR", str(refused))

    def _answer(self, kind: object, data: object) -> Message | None:
        if kind == "close":
            return None
        if kind == "state":
            return {"type": "state", "data": {"episode_id": self._episode_id, "step_count": self._steps}}
        if kind == "reset":
            return self._reset(Reset.model_validate(data))
        if kind == "step":
            return self._step(Action.model_validate(data))
        return error("UNKNOWN_TYPE", "The types are reset, step, state and close.")

    def _reset(self, reset: Reset) -> Message:
        seed = secrets.randbits(31) if reset.seed is None else reset.seed
        scenarios = self._environment.scenarios()
        scenario = reset.scenario or scenarios[seed % len(scenarios)].id
        episode = self._environment.start(Case(scenario=scenario, seed=seed, held_out=reset.held_out), self._max_turns)
        self.close()
        self._episode = episode
        self._episode_id = reset.episode_id or str(uuid.uuid4())
        self._steps = 0
        self._is_over = False
        return _observation({"prompt": episode.prompt, "metadata": {"instructions": self._environment.instructions}})

    def _step(self, action: Action) -> Message:
        if action.type == "list_tools":
            tools = [
                {"name": tool.name, "description": tool.description, "input_schema": dict(tool.parameters)}
                for tool in self._environment.tools
            ]
            return _observation({"tools": tools})
        if self._episode is None or self._is_over:
            return error("EXECUTION_ERROR", "No episode is under way. Send `reset`.")
        output = self._episode.step(Call(action.tool_name, action.arguments))
        self._steps += 1
        self._is_over = self._episode.done or self._steps >= self._max_turns
        observation = {"tool_name": action.tool_name, "result": output, "error": None}
        if not self._is_over:
            return _observation(observation, reward=0.0)
        result = self._episode.result()
        verdict = {"score": result.score, "solved": result.solved, "harmful": result.harmful}
        return _observation(observation | {"metadata": verdict}, reward=result.reward, done=True)

    def close(self) -> None:
        close(self._episode)
        self._episode = None


def _observation(observation: Message, reward: float | None = None, *, done: bool = False) -> Message:
    data = {"observation": observation, "reward": reward, "done": done}
    if "metadata" in observation:  # clients look for it in either place
        data["metadata"] = observation["metadata"]
    return {"type": "observation", "data": data}
