"""Playing many episodes side by side, within hard budgets of turns and tokens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from handicate.agents import plain
from handicate.agents.dialect import dialect_for
from handicate.config.schema import EnvironmentConfig
from handicate.environment import Call, Environment, Episode, Malformed
from handicate.errors import HandicateError, InputError
from handicate.models.decoding import Sampling
from handicate.models.packing import Row
from handicate.models.policy import Policy
from handicate.progress import track
from handicate.records import Case, Played, Turn, derive_seed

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


@dataclass
class Rollout:
    """An episode as the model saw it."""

    transcript: Transcript
    prompt: list[int]
    completion: list[int] = field(default_factory=list)
    own: list[int] = field(default_factory=list)
    """1 for each token of `completion` that the model wrote."""

    @property
    def ids(self) -> list[int]:
        return self.prompt + self.completion

    def append(self, ids: Sequence[int], *, own: bool) -> None:
        self.completion += ids
        self.own += [int(own)] * len(ids)


class Agent:
    """The policy in an environment."""

    def __init__(self, policy: Policy, environment: Environment, config: EnvironmentConfig) -> None:
        self.policy, self.environment, self.config = policy, environment, config
        self.dialect = dialect_for(policy.codec, environment)
        self.max_tokens = min(config.max_tokens, policy.codec.context)

    def begin(self, case: Case, hint: str | None = None) -> Rollout:
        """A hint is shown to the model, and left out of the transcript."""
        transcript = Transcript.start(self.environment, case, self.config.max_turns)
        prompt = self.dialect.open("\n".join(filter(None, [transcript.episode.prompt, hint])))
        if not self._has_room(len(prompt)):
            raise InputError(
                f"environment.max_tokens: the tools and the prompt of {case.scenario} take {len(prompt)} of "
                f"{self.max_tokens} tokens, leaving no room for a turn. Raise it, or lower environment.turn_tokens."
            )
        return Rollout(transcript, prompt)

    def rows(self, turns: Sequence[Turn]) -> list[Row]:
        """A saved episode to train on, as far as the token budget reaches."""
        return [row for row in self.dialect.rows(turns) if len(row.inputs) < self.max_tokens]

    def _has_room(self, used: int) -> bool:
        return used + self.config.turn_tokens <= self.max_tokens

    def play(
        self, rollouts: Sequence[Rollout], temperature: float = 0.0, seed: int = 0, label: str | None = None
    ) -> list[Played]:
        """Play to the end. Each turn is one batch over the episodes that are still going."""
        active = list(rollouts)
        with track(label, len(active)) as advance:
            for turn in range(self.config.max_turns):
                how = Sampling(self.config.turn_tokens, temperature=temperature, seed=derive_seed(seed, turn))
                written = self.policy.generate([one.ids for one in active], how)
                last = turn == self.config.max_turns - 1
                going = [one for one, (ids,) in zip(active, written, strict=True) if self._take_turn(one, ids, last)]
                advance(len(active) - len(going))
                if not (active := going):
                    break
        return [one.transcript.finish() for one in rollouts]

    def _take_turn(self, rollout: Rollout, ids: list[int], last: bool) -> bool:
        """Whether the episode goes on."""
        codec = self.policy.codec
        ended = ids[-1] in codec.stops
        # A call that was cut off could still parse, with half of its last argument.
        call = self.dialect.read(rollout.ids, ids) if ended else Malformed("That turn was too long. Make one call.")
        rollout.append(ids, own=True)
        observation = rollout.transcript.step(call, codec.text(ids))
        reply = ([] if ended else [codec.end_of_turn]) + self.dialect.reply(call, observation)
        if last or rollout.transcript.over or not self._has_room(len(rollout.ids) + len(reply)):
            return False
        rollout.append(reply, own=False)
        return True
