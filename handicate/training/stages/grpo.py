"""On-policy GRPO. Handicate draws and rewards each step's groups, and TRL turns them into a loss."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from statistics import fmean
from typing import Self

import torch

from handicate.config import Config
from handicate.config.schema import TrainConfig
from handicate.inputs import Inputs
from handicate.models.policy import Policy
from handicate.records import Curves, Figures, Task, Tokens, Trajectory, derive_seed
from handicate.rewards.groups import Group, group_rewards, is_tied, scores_of
from handicate.tasks.kinds import TaskKinds
from handicate.training.distributed import ProcessGroup
from handicate.training.stage import GradientStage, StageContext
from handicate.training.trl_session import TrlSession, trl_session
from handicate.training.watch import reason_to_stop

DrawGroups = Callable[[Sequence[Task], int, Sequence[int]], list[Group]]
"""Takes tasks, the step, and a seed for each task. Gives each task's scored groups, from the policy as it is now."""


class Grpo(GradientStage):
    """Makes the better trajectories of each group likelier than the worse."""

    def __init__(
        self,
        policy: Policy,
        tasks: Sequence[Task],
        draw_groups: DrawGroups,
        config: TrainConfig,
        seed: int,
        processes: ProcessGroup,
        run_name: str,
    ) -> None:
        self.policy = policy
        self.tasks = random.Random(seed).sample(tasks, len(tasks))
        self.draw_groups = draw_groups
        self.config = config
        self.steps = config.steps
        self.seed = seed
        self.processes = processes
        self.run_name = run_name
        self._trl: TrlSession
        self._to_report: dict[str, float] = {}

    @staticmethod
    def inputs(config: Config, kinds: TaskKinds) -> Inputs:
        if not config.train.steps:
            return Inputs.of("train.steps")
        own = Inputs.of(
            "train.steps",
            "train.prompts_per_step",
            "train.generations",
            "train.temperature",
            "train.learning_rate",
            "train.schedule",
            "train.cut_off_penalty",
            "train.watch",
        )
        return own | Inputs.joined(kind.practice_inputs() for kind in kinds.configured.values())

    @classmethod
    def prepare(cls, context: StageContext) -> Self | None:
        config = context.config.train
        tasks = choose_tasks(context) if config.steps else []
        if not tasks:
            return None
        draw = partial(_draw_groups, context)
        seed = context.seeds("grpo")
        return cls(context.policy, tasks, draw, config, seed, context.processes, f"round-{context.round}")

    @contextmanager
    def running(self) -> Iterator[None]:
        for_this_rank = {
            "prompts_per_step": self.config.prompts_per_step // self.processes.world_size,
            "report_to": self.config.report_to if self.processes.is_main else (),
        }
        config = self.config.model_copy(update=for_this_rank)
        with trl_session(self.policy, config, self.seed, self.run_name) as self._trl:
            yield

    def learning_rate(self, step: int) -> float:
        share = 1 - step / self.steps if self.config.schedule == "linear" else 1.0
        return self.config.learning_rate * share

    def backward(self, step: int) -> dict[str, float]:
        with self.policy.in_process.taping():
            return self._draw_and_backward(step)

    def _draw_and_backward(self, step: int) -> dict[str, float]:
        tasks = self._tasks_for(step)
        # A seed for each group, so that the samples do not depend on how many processes share the step.
        seeds = [derive_seed(self.seed, step, place) for place in range(len(tasks))]
        groups = self.draw_groups(self.processes.shard(tasks), step, self.processes.shard(seeds))
        all_groups = [group for gathered in self.processes.gather(groups) for group in gathered]
        rollouts = [_tokens(trajectory) for group in groups for trajectory in group]
        rewards = [reward for group in groups for reward in group_rewards(scores_of(group))]

        torch.manual_seed(derive_seed(self.seed, step))  # TRL shuffles the batch, and the order decides the rounding
        loss = self._trl.backward(step, rollouts, rewards)
        # TRL's loss is a mean over this rank's tokens, and the loop adds up the ranks' gradients.
        self._scale_gradients(_policy_tokens(groups) / _policy_tokens(all_groups))

        metrics = measure(all_groups)
        self._to_report = {"loss": loss} | {f"handicate/{name}": value for name, value in metrics.items()}
        entropies = [entropy for entropy in self.processes.gather(self._trl.entropy()) if entropy]
        if entropies:
            metrics["entropy"] = fmean(entropies)
        return metrics

    def has_gradient(self, metrics: dict[str, float]) -> bool:
        return metrics["tied"] < 1

    def _tasks_for(self, step: int) -> list[Task]:
        """The next tasks in the shuffled order, which starts again when it runs out."""
        first = step * self.config.prompts_per_step
        return [self.tasks[place % len(self.tasks)] for place in range(first, first + self.config.prompts_per_step)]

    def _scale_gradients(self, share: float) -> None:
        if share == 1:
            return
        for weight in self.policy.model.parameters():
            if weight.grad is not None:
                weight.grad *= share

    def after_step(self, step: int, gradient_norm: float) -> None:
        optimizer = {"grad_norm": gradient_norm, "learning_rate": self.learning_rate(step)}
        self._trl.report(step, self._to_report | optimizer)

    def reason_to_stop(self, curves: Curves) -> str | None:
        return reason_to_stop(curves) if self.config.watch else None

    def finish(self, curves: Curves) -> Figures:
        if not curves:
            return {"grpo_steps": 0}
        rewards = curves["reward"]
        quarter = max(1, len(rewards) // 4)
        return {
            "grpo_steps": len(rewards),
            "reward_first": fmean(rewards[:quarter]),
            "reward_last": fmean(rewards[-quarter:]),
            "tied_share": fmean(curves["tied"]),
            "truncated_share": fmean(curves["truncated"]),
        }


def choose_tasks(context: StageContext) -> list[Task]:
    """The tasks on which the champion's rewards differed, all of a kind that skips that screening, and new ones."""
    tasks = {task.id: task for task in context.data.curated.tasks}
    chosen = [tasks[name] for name in context.data.marked]
    for name, kind in context.kinds.configured.items():
        if kind.skips_screening(was_distilled=name in context.state.distilled_kinds):
            own = [task for task in tasks.values() if task.kind == name]
            chosen += [task for task in own if context.kinds.rollouts_for(task).fits(task)]
        chosen += kind.practice(context.data.curated, context.seeds)
    return list(dict.fromkeys(chosen))


def _draw_groups(context: StageContext, tasks: Sequence[Task], step: int, seeds: Sequence[int]) -> list[Group]:
    context.reward_state.global_step = step
    groups = []
    for rollouts, batch in context.kinds.batches(tasks).items():
        own = [seed for task, seed in zip(tasks, seeds, strict=True) if context.kinds.rollouts_for(task) is rollouts]
        groups += rollouts.scored_groups(batch, context.reward, own)
    return groups


def measure(groups: Sequence[Group]) -> dict[str, float]:
    """One point of each curve. The judge and the reference check are averaged over the same trajectories."""
    trajectories = [trajectory for group in groups for trajectory in group]
    scored = [score for score in scores_of(trajectories) if score.reward is not None]
    judged = [score for score in scored if score.judge is not None]
    checked = [score for score in judged if score.reference is not None]
    metrics = {
        "reward": fmean(score.reward or 0.0 for score in scored) if scored else 0.0,
        "length": _policy_tokens(groups) / len(trajectories),
        "diversity": fmean(_distinct_share(group) for group in groups),
        "tied": fmean(is_tied(scores_of(group)) for group in groups),
        "truncated": fmean(trajectory.truncated for trajectory in trajectories),
    }
    if judged:
        metrics["judge"] = fmean(score.judge or 0.0 for score in checked or judged)
    if checked:
        metrics["reference"] = fmean(score.reference or 0.0 for score in checked)
    return metrics


def _distinct_share(group: Group) -> float:
    return len({tuple(_tokens(trajectory).completion) for trajectory in group}) / len(group)


def _policy_tokens(groups: Sequence[Group]) -> int:
    return sum(sum(_tokens(trajectory).mask) for group in groups for trajectory in group)


def _tokens(trajectory: Trajectory) -> Tokens:
    assert trajectory.tokens is not None
    return trajectory.tokens
