"""The user's own prompts, as the curriculum picks them."""

from collections.abc import Sequence
from statistics import fmean

from handicate.config import Config
from handicate.data.prompts import read_prompts
from handicate.data.sources import is_readable, source_files
from handicate.errors import InputError
from handicate.inputs import Inputs
from handicate.records import Figures, Task, Trajectory
from handicate.tasks.curriculum import SOLVED_SHARE, Curriculum
from handicate.tasks.kind import Request, TaskKind, TaskSet

CURRICULUM = "prompts"


class Prompts(TaskKind):
    """Rows of `prompts.source`, with or without answers."""

    @staticmethod
    def is_configured(config: Config) -> bool:
        return bool(config.prompts.source)

    def inputs(self) -> Inputs:
        files = source_files(self.config.prompts, "prompts.source")
        return Inputs.of("prompts", files=files, values=[self._keeps_rows])

    @property
    def _keeps_rows(self) -> bool:
        return bool(self.config.reward.function)

    def read(self) -> list[Task]:
        """Every prompt that does not touch the eval."""
        tasks = read_prompts(self.config.prompts, keep_rows=self._keeps_rows)
        return [task for task in tasks if not self.guard.touches(task.turns, *task.references)]

    def check(self, *, online: bool) -> Figures:
        config = self.config
        if not is_readable(config.prompts.source, online=online):
            return {}
        tasks = self.read()
        if not tasks:
            raise InputError(f"{config.prompts.source}: every prompt is in the eval too. Train on other prompts.")
        if not config.judge.enabled and not config.reward.function:
            unscorable = [task for task in tasks if task.scorer == "reference" and not task.references]
            if unscorable:
                raise InputError(
                    f"{config.prompts.source}: {len(unscorable)} prompt(s) have no answer, and with judge.enabled "
                    "false nothing can score them. Set reward.function, add answers, or enable the judge."
                )
        return {"prompts": len(tasks)}

    def curate(self, request: Request) -> TaskSet:
        tasks = {task.id: task for task in self.read()}
        curriculum = Curriculum.named(CURRICULUM, request.ledger.curriculum, self.config.seed)
        drawn = curriculum.draw([(name, "prompts") for name in tasks], self.config.prompts.per_round, unique=True)
        return TaskSet(
            tasks=[tasks[name] for name in drawn],
            curriculum={CURRICULUM: curriculum.state},
            figures={"prompts": len(drawn)},
        )

    def record(self, curated: TaskSet, groups: Sequence[Sequence[Trajectory]]) -> TaskSet:
        curriculum = Curriculum.named(CURRICULUM, curated.curriculum, self.config.seed)
        threshold = self.config.judge.accept_threshold
        for group in groups:
            scores = [answer.score for answer in group if answer.score.value is not None]
            if scores:
                mean = fmean(score.value or 0.0 for score in scores)
                solved = fmean(score.passes(threshold) for score in scores) >= SOLVED_SHARE
                curriculum.record(group[0].task.id, mean, solved)
        return TaskSet(curriculum={CURRICULUM: curriculum.state})

    def skips_screening(self, *, was_distilled: bool) -> bool:
        """Screening saves a judge's work. Without one, more prompts teach more, and a tied group costs no update."""
        return not self.config.judge.enabled
