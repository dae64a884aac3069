"""Playing many episodes side by side, within hard budgets of turns and tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from handicate.agents.dialect import dialect_for
from handicate.agents.transcript import Transcript
from handicate.config.schema import EnvironmentConfig
from handicate.environment import Environment, Malformed
from handicate.errors import InputError
from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.models.sampling import Sampling, Seed
from handicate.progress import Advance, track
from handicate.records import Task, Tokens, Trajectory, Turn, derive_seed

SIDE_BY_SIDE = 64
"""The policy remembers about this many episodes' earlier turns, and need not read them again."""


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

    def finish(self) -> Trajectory:
        return self.transcript.finish(Tokens(prompt=self.prompt, completion=self.completion, mask=self.own))


class Agent:
    """The policy in an environment."""

    def __init__(self, policy: Policy, environment: Environment, config: EnvironmentConfig) -> None:
        self.policy = policy
        self.environment = environment
        self.config = config
        self.dialect = dialect_for(policy.codec, environment)
        self.max_tokens = min(config.max_tokens, policy.codec.context)

    def begin(self, task: Task, hint: str | None = None) -> Rollout:
        """Start an episode. A hint is shown to the model, and left out of the transcript."""
        transcript = Transcript.start(self.environment, task, self.config.max_turns)
        prompt = self.dialect.open("\n".join(filter(None, [transcript.episode.prompt, hint])))
        if not self._has_room(len(prompt)):
            raise InputError(
                f"environment.max_tokens: the tools and the prompt of {task.id} take {len(prompt)} of "
                f"{self.max_tokens} tokens, leaving no room for a turn. Raise it, or lower environment.turn_tokens."
            )
        return Rollout(transcript, prompt)

    def replay(self, task: Task, written: Sequence[Sequence[int]]) -> tuple[Rollout, bool]:
        """An episode after turns that the model has written before, and whether it goes on."""
        rollout = self.begin(task)
        goes_on = True
        for turn, ids in enumerate(written, 1):
            goes_on = goes_on and self._take_turn(rollout, list(ids), last=turn == self.config.max_turns)
        return rollout, goes_on

    def rows(self, turns: Sequence[Turn]) -> list[Row]:
        """A saved episode to train on, as far as the token budget reaches."""
        return [row for row in self.dialect.rows(turns) if len(row.inputs) < self.max_tokens]

    def _has_room(self, used: int) -> bool:
        return used + self.config.turn_tokens <= self.max_tokens

    def play(
        self, rollouts: Sequence[Rollout], temperature: float = 0.0, seed: Seed = 0, label: str | None = None
    ) -> list[Trajectory]:
        """Play begun episodes to their ends. Each may have a seed of its own."""
        width = min(SIDE_BY_SIDE, getattr(self.environment, "side_by_side", SIDE_BY_SIDE))
        played = []
        with track(label, len(rollouts)) as advance:
            for start in range(0, len(rollouts), width):
                part = slice(start, start + width)
                own = derive_seed(seed, start) if isinstance(seed, int) else seed[part]
                with self.policy.remembering():
                    self._play(rollouts[part], temperature, own, advance)
                played += [rollout.finish() for rollout in rollouts[part]]
        return played

    def _play(self, active: Sequence[Rollout], temperature: float, seed: Seed, advance: Advance) -> None:
        """Take turns in all episodes together: each turn is one batch over those that are still going."""
        place = {id(rollout): index for index, rollout in enumerate(active)}
        for turn in range(self.config.max_turns):
            if isinstance(seed, int):
                turn_seed: Seed = derive_seed(seed, turn)
            else:
                turn_seed = tuple(derive_seed(seed[place[id(rollout)]], turn) for rollout in active)
            sampling = Sampling(self.config.turn_tokens, temperature=temperature, seed=turn_seed)
            written = self.policy.generate([rollout.ids for rollout in active], sampling)
            last = turn == self.config.max_turns - 1
            going = []
            for rollout, (ids,) in zip(active, written, strict=True):
                if self._take_turn(rollout, ids, last):
                    going.append(rollout)
            advance(len(active) - len(going))
            if not going:
                return
            active = going

    def _take_turn(self, rollout: Rollout, ids: list[int], last: bool) -> bool:
        """Carry out what the model wrote, and say whether the episode goes on."""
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
