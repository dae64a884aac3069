"""TRL's GRPO trainer with a faster update, and its arguments."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import nll_loss
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from handicate.config.schema import TrainConfig
from handicate.models.batching import pack_slices
from handicate.models.engines.fast.compiling import CompiledOnGpu
from handicate.models.engines.fast.engine import FastEngine
from handicate.models.policy import Policy
from handicate.models.rows import Row


@CompiledOnGpu
def _logps_and_entropies(logits: Tensor, targets: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    """Each target's log-probability, and the entropy of the distribution that it was drawn from."""
    logits = logits.float() if temperature == 1 else logits.float() / temperature
    logps = logits.log_softmax(dim=-1)
    target_logps = -nll_loss(logps, targets, reduction="none")
    entropies = -logits.detach().softmax(dim=-1).mul_(logps.detach()).sum(dim=-1)
    return target_logps, entropies


def _unpadded_rows(ids: Tensor, mask: Tensor, completion_width: int) -> list[Row]:
    """Turn TRL's padded batch, whose last `completion_width` columns are the completions, into rows."""
    cut = ids.shape[1] - completion_width
    rows = []
    for tokens, kept in zip(ids.cpu().numpy(), mask.bool().cpu().numpy(), strict=True):
        prompt = tokens[:cut][kept[:cut]]
        completion = tokens[cut:][kept[cut:]]
        rows.append(Row(prompt.tolist(), completion.tolist()))
    return rows


class PackedTrainer(GRPOTrainer):
    """Takes a step's completions as one batch, and runs TRL's loss and the backward pass on one pack at a time.

    TRL's own micro-batches would scatter each group, and its loss is a sum over tokens, so any split gives the same.
    It must see one process, since the number of packs varies: the gradients of several ranks are added up outside it.
    """

    model: Any
    num_generations: int
    _loss_mask: Tensor | None = None
    """The pack's tokens that have a loss, which TRL does not hand to the forward pass."""

    def __init__(self, policy: Policy, *arguments: Any, **options: Any) -> None:
        super().__init__(policy.model, *arguments, **options)
        self.policy = policy

    def _passes(self, inputs: dict[str, Any]) -> list[list[int]]:
        """The indices of the rows in each pass. One with no advantage has no gradient, so tied groups are in none."""
        ids = torch.cat([inputs["prompt_ids"], inputs["completion_ids"]], 1)
        mask = torch.cat([inputs["prompt_mask"], inputs["completion_mask"]], 1)
        rows = _unpadded_rows(ids, mask, inputs["completion_ids"].shape[1])
        with_advantage = inputs["advantages"].nonzero()[:, 0].tolist()
        order = sorted(with_advantage, key=rows.__getitem__)
        hardware = self.policy.hardware
        sequences = [rows[index].inputs for index in order]
        if isinstance(self.policy.in_process, FastEngine):
            parts = pack_slices(sequences, hardware.train_tokens, strict=hardware.strict_packs)
            return [order[part] for part in parts]
        size = self.num_generations
        if hardware.strict_packs:
            size = min(size, max(1, hardware.train_tokens // ids.shape[1]))
        return [order[start : start + size] for start in range(0, len(order), size)]

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Tensor:
        """Compute the step's loss, and also its gradient."""
        total = torch.zeros((), device=self.accelerator.device)
        for indices in self._passes(inputs):
            part = {name: value[indices] if value.dim() else value for name, value in inputs.items()}
            self._loss_mask = (part["completion_mask"] * part.get("tool_mask", 1)).bool()
            loss = self._compute_loss(self.model, part)  # type: ignore[no-untyped-call]
            self._loss_mask = None
            loss.backward()
            total += loss.detach()
        for weight in self.model.parameters():
            if weight.requires_grad and weight.grad is None:  # Adam would skip it, where stock TRL gives it zeros
                weight.grad = torch.zeros_like(weight)
        return total.requires_grad_()  # the trainer's own backward pass then has nothing left to do

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: Any, attention_mask: Any, logits_to_keep: int, *args: Any, **kwargs: Any
    ) -> Any:
        """Do as TRL does, in a packed pass, and only for the tokens that have a loss. The others get zeros."""
        loss_mask = self._loss_mask
        engine = self.policy.in_process
        if loss_mask is None or not isinstance(engine, FastEngine):
            return super()._get_per_token_logps_and_entropies(
                model, input_ids, attention_mask, logits_to_keep, *args, **kwargs
            )
        rows = _unpadded_rows(input_ids, attention_mask, logits_to_keep)
        targets = input_ids[:, -logits_to_keep:][loss_mask]
        row_masks = [mask[: len(row.target)] for row, mask in zip(rows, loss_mask.tolist(), strict=True)]
        logps, entropies = _logps_and_entropies(engine.masked_logits(rows, row_masks), targets, self.temperature)
        zeros = logps.new_zeros(loss_mask.shape)
        return zeros.masked_scatter(loss_mask, logps), zeros.masked_scatter(loss_mask, entropies), None


def arguments(policy: Policy, config: TrainConfig, seed: int, folder: Path) -> GRPOConfig:
    """The arguments of `PackedTrainer`, with TRL's own saving, logging and shuffling switched off."""
    args = GRPOConfig(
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
        activation_checkpointing=policy.hardware.checkpointing and not isinstance(policy.in_process, FastEngine),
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
