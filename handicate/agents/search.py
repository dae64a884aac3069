"""Looking for a way on where the policy draws none: each tool's name is put in its mouth, and it fills in the rest."""

from collections.abc import Iterator, Sequence

from handicate.agents.play import Agent
from handicate.agents.points import Point, point_after
from handicate.environment import Call, Tool
from handicate.models.sampling import Sampling
from handicate.rewards.turn_credit import ADVANCED, STALLED, credit_of


def way_on(agent: Agent, start: Point) -> Point | None:
    """The end of a call that advances the episode, or else of one after which the policy's own next call does."""
    beginnings = [agent.dialect.begin_call(call) for call in beginnings_of(agent.environment.tools)]
    ends = _finish(agent, [(start, beginning) for beginning in beginnings])
    advanced = [end for end in ends if credit_of(start.outcome, end.outcome) == ADVANCED]
    if advanced:
        # While there is evidence left to find, a cure that works is a lucky guess.
        return min(advanced, key=lambda end: end.outcome.reward)
    stalled = [end for end in ends if credit_of(start.outcome, end.outcome) == STALLED]
    further = _finish(agent, [(end, []) for end in stalled])
    pairs = zip(stalled, further, strict=True)
    prepared = [end for end, after in pairs if credit_of(end.outcome, after.outcome) == ADVANCED]
    return max(prepared, key=lambda end: end.outcome.reward, default=None)


def beginnings_of(tools: Sequence[Tool]) -> Iterator[Call]:
    """Each tool with no arguments, or with each choice of its first argument if that has a list of them."""
    for tool in tools:
        first = list(tool.parameters.get("properties", {}).items())[:1]
        choices = [Call(tool.name, {name: choice}) for name, schema in first for choice in schema.get("enum", ())]
        yield from choices or [Call(tool.name)]


def _finish(agent: Agent, begun: Sequence[tuple[Point, list[int]]]) -> list[Point]:
    """Let the policy finish each turn greedily, and make the call."""
    if not begun:
        return []
    room = max(1, agent.config.turn_tokens - max(len(beginning) for _, beginning in begun))
    rests = agent.policy.generate([point.ids + beginning for point, beginning in begun], Sampling(room))
    return [
        point_after(agent, point, (*beginning, *rest)) for (point, beginning), (rest,) in zip(begun, rests, strict=True)
    ]
