"""Groups: the trajectories of one task, which GRPO compares with each other."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from handicate.records import Score, Trajectory

Group = list[Trajectory]


def by_task(trajectories: Iterable[Trajectory]) -> dict[str, Group]:
    """Each task's group under the task's id, in the order of first appearance."""
    groups: dict[str, Group] = {}
    for trajectory in trajectories:
        groups.setdefault(trajectory.task.id, []).append(trajectory)
    return groups


def scores_of(trajectories: Iterable[Trajectory]) -> list[Score]:
    return [trajectory.score for trajectory in trajectories]


def is_tied(scores: Sequence[Score]) -> bool:
    """Whether a group's rewards differ by no more than noise, so that it has nothing to teach."""
    rewards = [score.reward for score in scores if score.reward is not None]
    if len(rewards) < 2:
        return True
    noise = max(score.noise for score in scores if score.reward is not None)
    return max(rewards) - min(rewards) < noise


def group_rewards(scores: Sequence[Score]) -> list[float]:
    """Rewards for GRPO, such that an unscored trajectory, and every one of a tied group, has no advantage."""
    rewards = [score.reward for score in scores if score.reward is not None]
    mean = fmean(rewards) if rewards else 0.0
    if is_tied(scores):
        # With so few bits a sum is exact in float32, so no rounding error is left for Adam to scale up to a full step.
        mantissa, exponent = math.frexp(mean)
        return [math.ldexp(round(mantissa * 1024) / 1024, exponent)] * len(scores)
    return [mean if score.reward is None else score.reward for score in scores]


def penalised(score: Score, share: float) -> Score:
    """Lower the reward by a share of its size. An unscored trajectory stays unscored."""
    if score.reward is None:
        return score
    factor = 1 - share if score.reward >= 0 else 1 + share
    return score.model_copy(update={"shaped": score.reward * factor})


def best_short_of(threshold: float, group: Sequence[Trajectory]) -> Trajectory | None:
    """The best of those under the threshold. It is the likeliest to be mended by feedback."""
    short = [
        trajectory
        for trajectory in group
        if trajectory.score.value is not None and trajectory.score.value < threshold and not trajectory.score.guard
    ]
    return max(short, key=lambda trajectory: trajectory.score.value or 0.0, default=None)
