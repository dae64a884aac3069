"""TRL's GRPO trainer with a faster update, and its arguments."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import nll_loss
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from handicate.config.schema import TrainConfig
from handicate.models.compiling import CompiledOnGpu
from handicate.models.packing import Row, can_pack, pack_slices, packed_logits
from handicate.models.policy import Policy


@dataclass
class PackedConfig(GRPOConfig):
    pass_tokens: int = 4096


@CompiledOnGpu
def _logps_and_entropies(logits: Tensor, targets: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    logps = (logits.float() / temperature).log_softmax(dim=-1)
    return -nll_loss(logps, targets, reduction="none"), -(logps.detach().exp() * logps.detach()).sum(dim=-1)


def _rows(ids: Tensor, mask: Tensor, completion_width: int) -> list[Row]:
    cut = ids.shape[1] - completion_width
    return [
        Row(row[:cut][kept[:cut]].tolist(), row[cut:][kept[cut:]].tolist())
        for row, kept in zip(ids.cpu().numpy(), mask.bool().cpu().numpy(), strict=True)
    ]


class PackedTrainer(GRPOTrainer):
    """Takes a step's completions as one batch, and runs TRL's loss and the backward pass on one pack at a time.

    TRL's own micro-batches would scatter each group, and its loss is a sum over tokens, so any split gives the same.
    It must see one process, since the number of packs varies: `team.Team` adds up the gradients of several.
    """

    args: PackedConfig
    model: Any
    num_generations: int
    _counted: Tensor | None = None
    """The pack's tokens that have a loss, which TRL does not hand to the forward pass."""

    def _passes(self, inputs: dict[str, Any]) -> list[list[int]]:
        """The rows of each pass. One with no advantage has no gradient, so tied groups are in none."""
        ids, mask = (torch.cat([inputs[f"prompt_{part}"], inputs[f"completion_{part}"]], 1) for part in ("ids", "mask"))
        rows = _rows(ids, mask, inputs["completion_ids"].shape[1])
        order = sorted(inputs["advantages"].nonzero()[:, 0].tolist(), key=rows.__getitem__)
        if can_pack(self.model):
            return [order[part] for part in pack_slices([rows[row].inputs for row in order], self.args.pass_tokens)]
        return [order[start : start + self.num_generations] for start in range(0, len(order), self.num_generations)]

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Tensor:
        total = torch.zeros((), device=self.accelerator.device)
        for rows in self._passes(inputs):
            part = {name: value[rows] if value.dim() else value for name, value in inputs.items()}
            self._counted = (part["completion_mask"] * part.get("tool_mask", 1)).bool()
            loss = self._compute_loss(self.model, part)  # type: ignore[no-untyped-call]
            self._counted = None
            loss.backward()
            total += loss.detach()
        for weight in self.model.parameters():
            if weight.requires_grad and weight.grad is None:  # Adam would skip it, where stock TRL gives it zeros
                weight.grad = torch.zeros_like(weight)
        return total.requires_grad_()  # the trainer's own backward pass then has nothing left to do

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: Any, attention_mask: Any, logits_to_keep: int, *args: Any, **kwargs: Any
    ) -> Any:
        counted = self._counted
        if counted is None or not can_pack(model):
            return super()._get_per_token_logps_and_entropies(
                model, input_ids, attention_mask, logits_to_keep, *args, **kwargs
            )
        rows, targets = _rows(input_ids, attention_mask, logits_to_keep), input_ids[:, -logits_to_keep:][counted]
        marks = [marks[: len(row.target)] for row, marks in zip(rows, counted.tolist(), strict=True)]
        logps, entropies = _logps_and_entropies(packed_logits(model, rows, marks), targets, self.temperature)
        blank = logps.new_zeros(counted.shape)
        return blank.masked_scatter(counted, logps), blank.masked_scatter(counted, entropies), None


def arguments(policy: Policy, config: TrainConfig, seed: int, folder: Path) -> GRPOConfig:
    args = PackedConfig(
        pass_tokens=policy.hardware.train_tokens,
        output_dir=str(folder),
        max_steps=config.steps,
        learning_rate=config.learning_rate,
        lr_scheduler_type="constant",
        num_generations=config.generations,
        per_device_train_batch_size=config.generations * config.prompts_per_step,
        max_completion_length=policy.config.max_new_tokens,
        temperature=config.temperature,
        scale_rewards="none",  # dividing by a group's deviation would inflate the judge's noise
        beta=0.0,
        loss_type="dapo",
        use_cpu=policy.hardware.device == "cpu",
        bf16=False,  # the weights already have the hardware's dtype; autocast would make training differ from the gate
        activation_checkpointing=policy.hardware.checkpointing and not can_pack(policy.model),
        pad_to_multiple_of=None,
        shuffle_dataset=False,
        dataloader_pin_memory=False,
        save_strategy="no",
        logging_strategy="no",
        report_to="none",
        disable_tqdm=True,
        seed=seed,
    )
    args._n_gpu = min(args.n_gpu, 1)  # with several GPUs in sight, Trainer would try DataParallel
    return args
