"""An episode as text, whoever plays it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from handicate.agents import plain
from handicate.environment import Call, Environment, Episode, Malformed, Result, closing
from handicate.errors import HandicateError
from handicate.records import Score, Task, Tokens, Trajectory, Turn

ONE_CALL = Malformed("Reply with exactly one tool call.")
PATIENCE = 3
"""An episode ends after this many turns in a row without a call to a tool that exists."""


@dataclass
class Transcript:
    """An episode in progress, as text."""

    task: Task
    episode: Episode
    tools: frozenset[str]
    turns: list[Turn]
    misses: int = 0

    @classmethod
    def start(cls, environment: Environment, task: Task, max_turns: int) -> "Transcript":
        assert task.case is not None
        episode = environment.start(task.case, max_turns)
        tools = frozenset(tool.name for tool in environment.tools)
        return cls(task, episode, tools, [Turn(role="user", content=episode.prompt)])

    @property
    def over(self) -> bool:
        return self.episode.done or self.misses >= PATIENCE

    def step(self, call: Call | Malformed, text: str = "") -> str:
        """Make a call, and return the reply. A turn that calls no tool is saved as `text`, with no loss."""
        observation = self.episode.step(call)
        is_call = isinstance(call, Call) and call.name in self.tools
        self.misses = 0 if is_call else self.misses + 1
        self.turns += [
            Turn(role="assistant", content=plain.write(call) if isinstance(call, Call) else text, loss=is_call),
            Turn(role="tool", content=observation),
        ]
        return observation

    def replay(self, calls: Sequence[Call]) -> None:
        for call in calls:
            if not self.over:
                self.step(call)

    @cached_property
    def result(self) -> Result:
        """The environment's verdict. Asking for it ends the episode."""
        with closing(self.episode):
            result = self.episode.result()
        if not (math.isfinite(result.reward) and 0 <= result.score <= 1):
            raise HandicateError(
                f"environment.name: {self.task.id} ended with reward {result.reward} and score {result.score}. "
                "A reward must be finite, and a score between 0 and 1."
            )
        return result

    def finish(self, tokens: Tokens | None = None) -> Trajectory:
        """The episode as it stands, with the environment's score."""
        truncated = not self.episode.done
        result = self.result
        score = Score(
            value=result.score,
            shaped=result.reward,
            solved=result.solved,
            harmful=result.harmful,
            feedback=result.feedback,
        )
        return Trajectory(
            task=self.task,
            turns=tuple(self.turns),
            truncated=truncated,
            score=score,
            tokens=tokens,
        )


def demonstration(environment: Environment, task: Task, max_turns: int) -> Trajectory:
    """Play a case the way that the environment itself suggests."""
    assert task.case is not None
    transcript = Transcript.start(environment, task, max_turns)
    transcript.replay(environment.demonstrate(task.case, max_turns)[:max_turns])
    return transcript.finish()
