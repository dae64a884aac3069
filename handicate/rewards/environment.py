"""An environment's own result, as a scorer."""

from collections.abc import Sequence

from handicate.records import Score, Trajectory
from handicate.rewards.scorer import Scorer


class EnvironmentResult(Scorer):
    """Passes on the score that the environment gave an episode when it ended."""

    def score(self, trajectories: Sequence[Trajectory], label: str | None = None) -> list[Score]:
        return [trajectory.score for trajectory in trajectories]
