"""GRPO's groups, turn by turn: many calls are drawn at each point of an episode, and it goes on from a good one.

A policy that goes wrong early still gets to practise the later turns, and a call's credit is its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import mode

from handicate.agents.play import SIDE_BY_SIDE, Agent
from handicate.agents.points import Point, Written, point_after, point_at
from handicate.agents.search import way_on
from handicate.config import Config
from handicate.models.sampling import Sampling
from handicate.records import Task, Tokens, Trajectory, derive_seed
from handicate.rewards.groups import Group
from handicate.rewards.turn_credit import ADVANCED, STALLED, credit_of, group_from, mostly_advanced

MOST_DISTINCT = 6
"""How many different calls are worth decoding at one point."""
MIN_P = 0.015
"""Among dozens of draws, the unlikeliest tokens would give more nonsense than alternatives."""


@dataclass
class _Fork:
    """The calls that were tried at one point: where each led, and its credit."""

    start: Point
    ends: list[Point]
    credits: list[float]

    def credit_for(self, end: Point) -> float:
        return self.credits[self.ends.index(end)]

    def count_as_advance(self, end: Point) -> None:
        self.credits = [ADVANCED if own is end else credit for own, credit in zip(self.ends, self.credits, strict=True)]


@dataclass
class _Walk:
    """One case on its way."""

    point: Point
    seed: int
    forks: list[_Fork] = field(default_factory=list)
    goes_on: bool = True

    @property
    def has_stalled(self) -> bool:
        return bool(self.forks) and self.forks[-1].credit_for(self.point) == STALLED


def turn_groups(agent: Agent, tasks: Sequence[Task], seeds: Sequence[int], config: Config) -> list[Group]:
    """A group for each turn of each case, until the case is solved or there is no way on."""
    walks = [_Walk(point_at(agent, task), seed) for task, seed in zip(tasks, seeds, strict=True)]
    for start in range(0, len(walks), SIDE_BY_SIDE):
        active = walks[start : start + SIDE_BY_SIDE]
        with agent.policy.remembering():
            while active:
                for walk, draws in zip(active, _draw(agent, active, config), strict=True):
                    _move_on(agent, walk, _fork(agent, walk.point, draws))
                active = [walk for walk in active if walk.goes_on]
    return [_group(fork, config.train.generations) for walk in walks for fork in walk.forks]


def _draw(agent: Agent, walks: Sequence[_Walk], config: Config) -> list[list[Written]]:
    sampling = Sampling(
        config.environment.turn_tokens,
        samples=config.environment.turn_draws,
        temperature=config.train.temperature,
        seed=tuple(derive_seed(walk.seed, len(walk.forks)) for walk in walks),
        min_p=MIN_P,
        most_distinct=MOST_DISTINCT,
    )
    drawn = agent.policy.generate([walk.point.ids for walk in walks], sampling)
    return [[tuple(ids) for ids in completions] for completions in drawn]


def _fork(agent: Agent, start: Point, draws: Sequence[Written]) -> _Fork:
    tried = {written: point_after(agent, start, written) for written in dict.fromkeys(draws)}
    ends = [tried[written] for written in draws]
    return _Fork(start, ends, [credit_of(start.outcome, end.outcome) for end in ends])


def _move_on(agent: Agent, walk: _Walk, fork: _Fork) -> None:
    may_stall = not walk.has_stalled
    if walk.has_stalled and mostly_advanced(fork.credits):  # it prepared this turn: it looked up a name, say
        walk.forks[-1].count_as_advance(walk.point)
    end = _call_to_follow(fork, may_stall=may_stall)
    if end is None and (end := way_on(agent, fork.start)):
        fork.ends.append(end)
        fork.credits.append(ADVANCED)
    walk.forks.append(fork)
    walk.goes_on = end is not None and not (end.outcome.is_over or end.outcome.score.solved)
    walk.point = end or walk.point


def _call_to_follow(fork: _Fork, *, may_stall: bool) -> Point | None:
    """The policy's commonest call, if it stalls and may yet prove useful. Otherwise its commonest that advances."""
    commonest = mode(fork.ends)
    if may_stall and fork.credit_for(commonest) == STALLED:
        return commonest
    advanced = [end for end, credit in zip(fork.ends, fork.credits, strict=True) if credit == ADVANCED]
    return mode(advanced) if advanced else None


def _group(fork: _Fork, size: int) -> Group:
    return [_example(fork.start, fork.ends[index], reward) for index, reward in group_from(fork.credits, size)]


def _example(start: Point, end: Point, reward: float) -> Trajectory:
    """The episode so far, with a loss on its last call alone."""
    call = list(end.written[-1])
    changes = {
        "tokens": Tokens(prompt=start.ids, completion=call, mask=[1] * len(call)),
        "score": end.outcome.score.model_copy(update={"shaped": reward}),
        "truncated": end.outcome.is_over and end.trajectory.truncated,
    }
    return end.trajectory.model_copy(update=changes)
