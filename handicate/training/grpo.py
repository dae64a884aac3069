"""On-policy GRPO with TRL's trainer and loss. Handicate supplies the rollouts, the reward and the forward pass."""

import random
import warnings
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from datasets import Dataset
from transformers import PrinterCallback, TrainerCallback

from handicate.agents.play import Agent
from handicate.config.schema import TrainConfig
from handicate.models.policy import Policy
from handicate.progress import Advance, track
from handicate.records import Curves, Figures, Task, derive_seed
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.reward import group_rewards
from handicate.training.checkpoint import Progress
from handicate.training.rollouts import Group, Rollouts, measure
from handicate.training.trainer import PackedTrainer, arguments
from handicate.training.watch import reason_to_stop

MAX_GRADIENT_NORM = 1.0


class _Steps(TrainerCallback):
    """TRL's "prompts" are task ids, so no training text passes through its datasets or logs."""

    def __init__(
        self, rollouts: Rollouts, tasks: Sequence[Task], seed: int, progress: Progress, advance: Advance
    ) -> None:
        self.rollouts, self.seed, self.progress, self.advance = rollouts, seed, progress, advance
        self.tasks, self.team = {task.id: task for task in tasks}, progress.team
        self.groups: list[Group] = []
        self.point: dict[str, float] = {}
        self.share = 1.0

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        state.global_step = self.progress.steps("reward")
        self.progress.restore("grpo", kwargs["optimizer"])

    def play(self, names: list[str], trainer: Any) -> dict[str, Any]:
        seed = derive_seed(self.seed, self.progress.steps("reward")) + self.team.rank
        self.groups = self.rollouts.draw(
            [self.tasks[name] for name in names[:: self.rollouts.config.generations]], seed
        )
        torch.manual_seed(seed)  # TRL shuffles the batch next, and the order decides the rounding
        members = [member for group in self.groups for member in group]
        return {
            "prompt_ids": [member.prompt for member in members],
            "completion_ids": [member.completion for member in members],
            "env_mask": [member.own for member in members],
            "logprobs": None,
        }

    def reward(self, log_metric: Any, **_: Any) -> list[float | None]:
        everyone = [group for groups in self.team.gather(self.groups) for group in groups]
        self.point, self.share = measure(everyone), _tokens(self.groups) / _tokens(everyone)
        for name, value in self.point.items():
            log_metric(f"handicate/{name}", value)
        return [reward for group in self.groups for reward in group_rewards([member.verdict for member in group])]

    def on_pre_optimizer_step(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        weights = [weight for weight in kwargs["model"].parameters() if weight.requires_grad]
        self.team.add_gradients(weights, self.share)  # TRL's loss is a mean over this process's tokens
        torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM)

    def on_log(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        """The last thing in a step."""
        if not self.point:
            return
        progress = self.progress
        if entropies := [value for value in self.team.gather(kwargs["logs"].get("entropy")) if value]:
            self.point["entropy"] = fmean(entropies)
        progress.curves = extended(progress.curves, self.point)
        self.point = {}
        if self.rollouts.config.watch and (reason := reason_to_stop(progress.curves)):
            progress.stopped, control.should_training_stop = reason, True
        self.advance(1)
        progress.step_done("grpo", kwargs["optimizer"])


def extended(curves: Curves, point: dict[str, float]) -> Curves:
    """GRPO's curves stay in step. One that was not measured, such as entropy when all groups tied, holds its value."""
    steps = len(curves.get("reward", ())) + 1
    held = {name: values[-1] for name, values in curves.items() if name != "distill_loss"}
    return curves | {name: (curves.get(name, []) + [value] * steps)[:steps] for name, value in (held | point).items()}


def _tokens(groups: Sequence[Group]) -> int:
    return sum(sum(member.own) for group in groups for member in group)


def grpo(
    policy: Policy,
    judge: Judge | None,
    tasks: Sequence[Task],
    config: TrainConfig,
    seed: int,
    folder: Path,
    agent: Agent | None = None,
    progress: Progress | None = None,
) -> Figures:
    """Tasks with a case need the agent, and the others the judge. `folder` is for `train.report_to`."""
    if not tasks or not config.steps:
        return {"grpo_steps": 0}
    progress = progress or Progress(policy)
    team, done = progress.team, progress.steps("reward")
    if done == config.steps or progress.stopped:
        return _figures(progress.curves)

    order = cycle(random.Random(seed).sample(tasks, len(tasks)))
    left = list(islice(order, done * config.prompts_per_step, config.steps * config.prompts_per_step))
    mine = config.model_copy(update={"prompts_per_step": config.prompts_per_step // team.size})
    args = arguments(policy, mine, seed, folder)
    args.max_grad_norm = 0.0  # clipping has to follow the team's sum
    with track("GRPO", config.steps - done) as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*rollout_func")
        steps = _Steps(Rollouts(policy, judge, agent, config), tasks, seed, progress, advance)
        try:
            trainer = PackedTrainer(
                model=policy.model,
                processing_class=policy.codec.tokenizer,
                args=_reporting(args, config.report_to if team.rank == 0 else ()),
                train_dataset=Dataset.from_dict({"prompt": [task.id for task in team.share(left)]}),
                reward_funcs=steps.reward,
                rollout_func=steps.play,
                callbacks=[steps],
            )
            trainer.remove_callback(PrinterCallback)
            trainer.train()
        finally:
            # Each trainer wraps the model's forward, and the wrappers would pile up over the rounds.
            vars(policy.model.get_base_model()).pop("forward", None)
            policy.model.zero_grad()
            policy.model.eval()
    return _figures(progress.curves)


def _reporting(args: Any, report_to: Sequence[str]) -> Any:
    args.report_to, args.run_name = list(report_to), Path(args.output_dir).name
    return args.set_logging("steps", steps=1, report_to=args.report_to)


def _figures(curves: Curves) -> Figures:
    rewards = curves["reward"]
    quarter = max(1, len(rewards) // 4)
    return {
        "grpo_steps": len(rewards),
        "reward_first": fmean(rewards[:quarter]),
        "reward_last": fmean(rewards[-quarter:]),
        "tied_share": fmean(curves["tied"]),
        "truncated_share": fmean(curves["truncated"]),
    }
