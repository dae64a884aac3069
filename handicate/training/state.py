"""How far a round's training has come."""

from itertools import pairwise
from statistics import fmean

from pydantic import BaseModel

from handicate.records import Curves, Figures, Trajectory

MAX_POINTS = 200
"""Of a curve in the ledger."""


class TrainingState(BaseModel):
    """All that a checkpoint holds, besides the weights and the optimizer."""

    finished: dict[str, Figures] = {}
    """The figures of each stage that has ended."""
    curves: dict[str, Curves] = {}
    """Each stage's metrics, with a point for every step that it has taken."""
    stopped: str | None = None
    """Why training was stopped early. The gate rejects the round for it."""
    revised: list[Trajectory] = []
    """Scored second tries at the round's tasks."""
    distilled_kinds: list[str] = []
    """The task kinds that distillation had examples of."""
    snapshots: dict[str, str] = {}
    """For `eval.by_stage`: the hash of the adapter as it was after a stage."""

    def steps_taken(self, stage: str) -> int:
        return max(map(len, self.curves.get(stage, {}).values()), default=0)

    def steps_in_all(self) -> int:
        return sum(map(self.steps_taken, self.curves))

    def record(self, stage: str, metrics: dict[str, float]) -> None:
        """Add a step. A metric that it lacks, such as entropy when all groups tied, holds its nearest value."""
        steps = self.steps_taken(stage) + 1
        curves = self.curves.setdefault(stage, {})
        latest = {name: values[-1] for name, values in curves.items()} | metrics
        for name, value in latest.items():
            curve = curves.setdefault(name, [])
            curve += [value] * (steps - len(curve))

    def figures(self) -> Figures:
        return {name: value for figures in self.finished.values() for name, value in figures.items()}

    def ledger_curves(self) -> Curves:
        """Every stage's curves, short enough to keep."""
        return {name: _thinned(values) for curves in self.curves.values() for name, values in curves.items()}


def _thinned(values: list[float]) -> list[float]:
    """The means of at most `MAX_POINTS` equal stretches."""
    count = min(len(values), MAX_POINTS)
    bounds = [len(values) * index // count for index in range(count + 1)]
    return [round(fmean(values[start:end]), 4) for start, end in pairwise(bounds)]
