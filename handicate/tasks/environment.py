"""Cases in an environment, as the curriculum picks their scenarios."""

import math
from collections.abc import Sequence
from statistics import fmean

from handicate.agents.transcript import demonstration
from handicate.config import Config
from handicate.inputs import Inputs
from handicate.records import Batch, Case, CurriculumState, Figures, Seeds, Task, Trajectory
from handicate.resource_inputs import environment_inputs
from handicate.tasks.curriculum import SOLVED_SHARE, Curriculum
from handicate.tasks.kind import Request, TaskKind, TaskSet
from handicate.tasks.multi_turn import MultiTurn
from handicate.tasks.variety import most_varied

CURRICULUM = "scenarios"
WEAKEST = 5
"""How many of the scenarios that the policy fails most are named to the environment."""


class EnvironmentCases(TaskKind):
    """Seeded instances of the scenarios of `environment.name`."""

    rollouts = MultiTurn

    @staticmethod
    def is_configured(config: Config) -> bool:
        return bool(config.environment.name)

    def inputs(self) -> Inputs:
        config = self.config
        inputs = Inputs.of("environment.episodes") | environment_inputs(config)
        if config.corpus.source or config.prompts.source:
            inputs |= Inputs.of("environment.share", "train.sampled_tasks")
        return inputs

    def check(self, *, online: bool) -> Figures:
        return {"scenarios": len(self.resources.environment.scenarios())}

    def curate(self, request: Request) -> TaskSet:
        curriculum = Curriculum.named(CURRICULUM, request.ledger.curriculum, self.config.seed)
        tasks = self._new_cases(curriculum, self._count(request.other_tasks), request.seeds, "case")
        return TaskSet(tasks=tasks, curriculum={CURRICULUM: curriculum.state}, figures={"cases": len(tasks)})

    def _new_cases(self, curriculum: Curriculum, count: int, seeds: Seeds, purpose: str) -> list[Task]:
        weak = self._weakest(curriculum)
        return [
            Task.for_case(Case(scenario=scenario, seed=seeds(purpose, index), weak=weak))
            for index, scenario in enumerate(self._draw(curriculum, count))
        ]

    def _count(self, other_tasks: int) -> int:
        """How many cases to draw, so that they are `environment.share` of all that is sampled."""
        config = self.config.environment
        if not other_tasks or config.share == 1:
            return config.episodes
        others_sampled = min(other_tasks, self.config.train.sampled_tasks)
        return min(config.episodes, math.ceil(others_sampled * config.share / (1 - config.share)))

    def _draw(self, curriculum: Curriculum, count: int) -> list[str]:
        environment = self.resources.environment
        pool = [(scenario.id, scenario.tier) for scenario in environment.scenarios()]
        return curriculum.draw(pool, count, environment.weights)

    def _weakest(self, curriculum: Curriculum) -> tuple[str, ...]:
        """The scenarios that the policy fails most, the worst first."""
        weakness = curriculum.weakness(scenario.id for scenario in self.resources.environment.scenarios())
        failed = [id for id, share in weakness.items() if share]
        worst_last = sorted(failed, key=weakness.__getitem__)
        return tuple(reversed(worst_last[-WEAKEST:]))

    def record(self, curated: TaskSet, groups: Sequence[Sequence[Trajectory]]) -> TaskSet:
        curriculum = Curriculum.named(CURRICULUM, curated.curriculum, self.config.seed)
        for group in groups:
            case = group[0].task.case
            assert case is not None
            mean = fmean(episode.score.value or 0.0 for episode in group)
            curriculum.record(case.scenario, mean, _solved_share(group) >= SOLVED_SHARE)
        return TaskSet(curriculum={CURRICULUM: curriculum.state}, figures=dict(curriculum.stats()))

    def demonstration_inputs(self) -> Inputs:
        return Inputs.of("environment.demonstrations", "environment.demonstration_pool")

    def demonstrations(self, curated: TaskSet, sampled: Sequence[Trajectory], seeds: Seeds) -> Batch:
        """The environment's own playthroughs. They fade out as the policy learns to do without them."""
        if not sampled:
            return Batch([], {})
        config = self.config.environment
        count = round(config.demonstrations * (1 - _solved_share(sampled)))
        has_choice = 0 < count < config.demonstration_pool
        played = config.demonstration_pool if has_choice else count
        scenarios = self._draw(Curriculum(CurriculumState(), seeds("demonstrations")), played)
        episodes = []
        for index, scenario in enumerate(scenarios):
            task = Task.for_case(Case(scenario=scenario, seed=seeds("demonstration", index)))
            episode = demonstration(self.resources.environment, task, config.max_turns)
            if episode.score.solved:
                episodes.append(episode)
        if has_choice:
            episodes = most_varied(episodes, count)
        return Batch(episodes, {"demonstrations": len(episodes)})

    def skips_screening(self, *, was_distilled: bool) -> bool:
        """A case on which the champion's episodes tied may no longer tie after a warm start."""
        return was_distilled

    def practice_inputs(self) -> Inputs:
        return Inputs.of("environment.grpo_cases", "environment.turn_draws")

    def practice(self, curated: TaskSet, seeds: Seeds) -> list[Task]:
        """A new case costs nothing to make, whereas trying it beforehand costs as much as learning from it."""
        curriculum = Curriculum.named(CURRICULUM, curated.curriculum, self.config.seed)
        return self._new_cases(curriculum, self.config.environment.grpo_cases, seeds, "practice")


def _solved_share(episodes: Sequence[Trajectory]) -> float:
    return fmean(bool(episode.score.solved) for episode in episodes)
