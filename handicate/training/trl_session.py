"""TRL's GRPO trainer, driven one step at a time. It supplies the advantages, the loss and the reporting."""

import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import PrinterCallback

from handicate.config.schema import TrainConfig
from handicate.models.policy import Policy
from handicate.records import Tokens
from handicate.training.trainer import PackedTrainer, arguments


class TrlSession:
    """Hands TRL finished rollouts and their rewards. It sees only token ids, so no text reaches its logs."""

    def __init__(self, policy: Policy, config: TrainConfig, seed: int, log_folder: Path) -> None:
        self._rollouts: Sequence[Tokens] = ()
        self._rewards: Sequence[float] = ()
        args = arguments(policy, config, seed, log_folder)
        args.run_name = log_folder.name
        args.report_to = list(config.report_to)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*rollout_func")
            self.trainer: Any = PackedTrainer(
                policy,
                processing_class=policy.codec.tokenizer,
                args=args,
                train_dataset=Dataset.from_dict({"prompt": [""]}),  # it must have one, and never reads it
                reward_funcs=self.reward,
                rollout_func=self._rollout,
            )
        self.trainer.remove_callback(PrinterCallback)
        self.trainer.current_gradient_accumulation_steps = 1

    def backward(self, step: int, rollouts: Sequence[Tokens], rewards: Sequence[float]) -> float:
        """Backpropagate GRPO's loss on whole groups that follow one another, and return it."""
        self._rollouts = rollouts
        self._rewards = rewards
        self.trainer.state.global_step = step
        batch = [{"prompt": ""} for _ in rollouts]
        return float(self.trainer.training_step(self.trainer.model, batch, None))

    def entropy(self) -> float | None:
        """The last backward pass's mean entropy. None if all of its groups tied, as no logits were then computed."""
        values = self.trainer._metrics["train"].get("entropy")
        return sum(values) / len(values) if values else None

    def report(self, step: int, metrics: dict[str, float]) -> None:
        """Send a finished step's metrics, with TRL's own, to `train.report_to`."""
        self.trainer.state.global_step = step + 1
        self.trainer.log(metrics)

    def _rollout(self, prompts: list[str], trainer: Any) -> dict[str, Any]:
        return {
            "prompt_ids": [tokens.prompt for tokens in self._rollouts],
            "completion_ids": [tokens.completion for tokens in self._rollouts],
            "env_mask": [tokens.mask for tokens in self._rollouts],
            "logprobs": None,
        }

    def reward(self, **_: Any) -> list[float | None]:
        """TRL's reward function. Its curves bear this method's name."""
        return list(self._rewards)


@contextmanager
def trl_session(policy: Policy, config: TrainConfig, seed: int, run_name: str) -> Iterator[TrlSession]:
    """Open TRL's trainer and its trackers on the policy, and afterwards leave the model as it was."""
    with tempfile.TemporaryDirectory() as unused:
        logs = Path(config.log_dir or "logs") if config.report_to else Path(unused)
        try:
            session = TrlSession(policy, config, seed, logs / run_name)
            trainer = session.trainer
            trainer.callback_handler.on_train_begin(trainer.args, trainer.state, trainer.control)
            yield session
            trainer.callback_handler.on_train_end(trainer.args, trainer.state, trainer.control)
        finally:
            # Each trainer wraps the model's forward, and the wrappers would pile up over the rounds.
            vars(policy.model.get_base_model()).pop("forward", None)
