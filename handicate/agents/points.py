"""Points in an episode from which several calls can be tried. An episode cannot be copied, so each is played anew."""

from dataclasses import dataclass

from handicate.agents.play import Agent
from handicate.errors import InputError
from handicate.records import Task, Trajectory
from handicate.rewards.turn_credit import Outcome

Written = tuple[int, ...]
"""The tokens of one turn."""


@dataclass(frozen=True, eq=False)
class Point:
    """An episode after some turns."""

    written: tuple[Written, ...]
    ids: list[int]
    """All that the model sees before its next turn."""
    trajectory: Trajectory
    outcome: Outcome


def point_at(agent: Agent, task: Task, written: tuple[Written, ...] = ()) -> Point:
    rollout, goes_on = agent.replay(task, written)
    trajectory = rollout.transcript.finish()
    outcome = Outcome(trajectory.score, is_over=not goes_on, called_tool=not rollout.transcript.misses)
    return Point(written, rollout.ids, trajectory, outcome)


def point_after(agent: Agent, start: Point, written: Written) -> Point:
    """Where one more turn leads."""
    task = start.trajectory.task
    end = point_at(agent, task, (*start.written, written))
    if end.ids[: len(start.ids)] != start.ids:
        raise InputError(
            f"environment.turn_draws: {task.id} gave other replies to the same calls, so its turns cannot be drawn "
            "again. Make the environment depend on the case's seed alone, or set this to 0."
        )
    return end
