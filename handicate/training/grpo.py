"""On-policy GRPO with TRL's trainer and loss. Handicate supplies the rollouts, the reward and the forward pass."""

import random
import warnings
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean
from typing import Any

from datasets import Dataset
from transformers import PrinterCallback
from trl.trainer.grpo_trainer import GRPOTrainer

from handicate.config.schema import TrainConfig
from handicate.judges.judge import Judge
from handicate.judges.reward import differ, group_rewards, penalised
from handicate.models.decoding import Sampling
from handicate.models.policy import Policy
from handicate.progress import Advance, track
from handicate.records import Figures, Task, derive_seed
from handicate.training.trainer import PackedTrainer, arguments


class _Rollouts:
    """TRL's "prompts" are task ids, so no training text passes through its datasets or logs."""

    def __init__(
        self,
        policy: Policy,
        judge: Judge,
        tasks: Sequence[Task],
        config: TrainConfig,
        seed: int,
        advance: Advance,
    ) -> None:
        self.policy, self.judge, self.config, self.seed, self.advance = policy, judge, config, seed, advance
        self.tasks = {task.id: task for task in tasks}
        self.rewards: list[float] = []
        self.tied: list[bool] = []
        self.truncated: list[bool] = []

    def play(self, names: list[str], trainer: GRPOTrainer) -> dict[str, Any]:
        size, seed = self.config.generations, derive_seed(self.seed, trainer.state.global_step)
        prompts = [self.tasks[name].turns for name in names[::size]]
        groups = self.policy.complete(
            prompts, Sampling(self.policy.config.max_new_tokens, size, self.config.temperature, seed=seed)
        )
        return {
            "prompt_ids": [ids for ids in map(self.policy.prompt_ids, prompts) for _ in range(size)],
            "completion_ids": [ids for group in groups for ids in group],
            "logprobs": None,
        }

    def reward(self, prompts: list[str], completion_ids: list[list[int]], **_: Any) -> list[float | None]:
        tasks = [self.tasks[name] for name in prompts]
        candidates = [self.policy.candidate(task, ids) for task, ids in zip(tasks, completion_ids, strict=True)]
        verdicts = self.judge.score([(task, one.answer) for task, one in zip(tasks, candidates, strict=True)])
        size, penalty = self.config.generations, self.config.cut_off_penalty
        verdicts = [penalised(v, penalty) if one.truncated else v for v, one in zip(verdicts, candidates, strict=True)]
        groups = [verdicts[start : start + size] for start in range(0, len(verdicts), size)]
        rewards = [reward for group in groups for reward in group_rewards(group)]
        self.rewards.append(fmean(rewards))
        self.tied += [not differ(group) for group in groups]
        self.truncated += [one.truncated for one in candidates]
        self.advance(1)
        return list(rewards)

    def figures(self) -> Figures:
        quarter = max(1, len(self.rewards) // 4)
        return {
            "grpo_steps": len(self.rewards),
            "reward_first": fmean(self.rewards[:quarter]),
            "reward_last": fmean(self.rewards[-quarter:]),
            "tied_share": fmean(self.tied),
            "truncated_share": fmean(self.truncated),
        }


def grpo(policy: Policy, judge: Judge, tasks: Sequence[Task], config: TrainConfig, seed: int, folder: Path) -> Figures:
    if not tasks or not config.steps:
        return {"grpo_steps": 0}
    order = cycle(random.Random(seed).sample(tasks, len(tasks)))
    names = [task.id for task in islice(order, config.steps * config.prompts_per_step)]
    with track("GRPO", config.steps) as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*rollout_func")
        rollouts = _Rollouts(policy, judge, tasks, config, seed, advance)
        try:
            trainer = PackedTrainer(
                model=policy.model,
                processing_class=policy.codec.tokenizer,
                args=arguments(policy, config, seed, folder),
                train_dataset=Dataset.from_dict({"prompt": names}),
                reward_funcs=rollouts.reward,
                rollout_func=rollouts.play,
            )
            trainer.remove_callback(PrinterCallback)
            trainer.train()
        finally:
            # Each trainer wraps the model's forward, and the wrappers would pile up over the rounds.
            vars(policy.model.get_base_model()).pop("forward", None)
            policy.model.zero_grad()
            policy.model.eval()
    return rollouts.figures()
