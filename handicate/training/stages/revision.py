"""Revision: the policy tries again with feedback in its prompt. Distillation then teaches what came out well."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from handicate.config import Config
from handicate.inputs import Inputs
from handicate.records import Curves, Figures, Trajectory
from handicate.resource_inputs import rubric_inputs
from handicate.rewards.groups import by_task
from handicate.tasks.kinds import TaskKinds
from handicate.training.stage import Stage, StageContext


@dataclass
class Revision(Stage):
    """Adds scored second tries to the training state. It takes no gradient step."""

    context: StageContext

    @staticmethod
    def inputs(config: Config, kinds: TaskKinds) -> Inputs:
        settings = Inputs.of("train.revisions", "train.distill_epochs", "train.temperature", "judge.accept_threshold")
        return settings | rubric_inputs(config, "revise")

    @classmethod
    def prepare(cls, context: StageContext) -> Self | None:
        train = context.config.train
        return cls(context) if train.revisions and train.distill_epochs else None

    def finish(self, curves: Curves) -> Figures:
        context = self.context
        groups = by_task(context.data.sampled)
        own_tasks = context.processes.shard([group[0].task for group in groups.values()])
        revised: list[Trajectory] = []
        counts: Figures = {}
        for rollouts, tasks in context.kinds.batches(own_tasks).items():
            sampled = [trajectory for task in tasks for trajectory in groups[task.id]]
            batch = rollouts.revise(sampled, context.reward, context.seeds)
            revised += batch.trajectories
            counts |= batch.figures

        totals: Counter[str] = Counter()
        for trajectories, figures in context.processes.gather((revised, counts)):
            context.state.revised += trajectories
            totals.update(figures)
        place = {name: index for index, name in enumerate(groups)}
        context.state.revised.sort(key=lambda trajectory: place[trajectory.task.id])  # whichever rank revised it
        return dict(totals)
