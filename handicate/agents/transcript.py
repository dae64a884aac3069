"""An episode as text, whoever plays it."""

import math
from dataclasses import dataclass

from handicate.agents import plain
from handicate.environment import Call, Environment, Episode, Malformed
from handicate.errors import HandicateError
from handicate.records import Case, Played, Turn

ONE_CALL = Malformed("Reply with exactly one tool call.")
PATIENCE = 3
"""An episode ends after this many turns in a row without a call to a tool that exists."""


@dataclass
class Transcript:
    """An episode in progress, as text."""

    case: Case
    episode: Episode
    tools: frozenset[str]
    turns: list[Turn]
    misses: int = 0

    @classmethod
    def start(cls, environment: Environment, case: Case, max_turns: int) -> "Transcript":
        episode, tools = environment.start(case, max_turns), frozenset(tool.name for tool in environment.tools)
        return cls(case, episode, tools, [Turn(role="user", content=episode.prompt)])

    @property
    def over(self) -> bool:
        return self.episode.done or self.misses >= PATIENCE

    def step(self, call: Call | Malformed, text: str = "") -> str:
        observation = self.episode.step(call)
        is_call = isinstance(call, Call) and call.name in self.tools
        self.misses = 0 if is_call else self.misses + 1
        self.turns += [
            Turn(role="assistant", content=plain.write(call) if isinstance(call, Call) else text, loss=is_call),
            Turn(role="tool", content=observation),
        ]
        return observation

    def finish(self) -> Played:
        result = self.episode.result()
        if not (math.isfinite(result.reward) and 0 <= result.score <= 1):
            raise HandicateError(
                f"environment.name: {self.case.scenario} ended with reward {result.reward} and score {result.score}. "
                "A reward must be finite, and a score between 0 and 1."
            )
        return Played(
            case=self.case,
            turns=tuple(self.turns),
            reward=result.reward,
            score=result.score,
            solved=result.solved,
            feedback=result.feedback,
            truncated=not self.episode.done,
        )


def demonstration(environment: Environment, case: Case, max_turns: int) -> Played:
    transcript = Transcript.start(environment, case, max_turns)
    for call in environment.demonstrate(case, max_turns)[:max_turns]:
        if not transcript.over:
            transcript.step(call)
    return transcript.finish()
