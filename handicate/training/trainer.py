"""TRL's GRPO trainer with a faster forward pass, and its arguments."""

from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import pad
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from handicate.config.schema import TrainConfig
from handicate.models.packing import Row, can_pack, target_logits
from handicate.models.policy import Policy


class PackedTrainer(GRPOTrainer):
    """Computes a group's prompt once, not once for each completion."""

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: Any, attention_mask: Any, logits_to_keep: int, *args: Any, **kwargs: Any
    ) -> Any:
        if not can_pack(model):
            return super()._get_per_token_logps_and_entropies(
                model, input_ids, attention_mask, logits_to_keep, *args, **kwargs
            )
        cut = input_ids.shape[1] - logits_to_keep
        rows = [
            Row(ids[:cut][mask[:cut]].tolist(), ids[cut:][mask[cut:]].tolist())
            for ids, mask in zip(input_ids, attention_mask.bool(), strict=True)
        ]
        order = sorted(range(len(rows)), key=rows.__getitem__)  # TRL has shuffled the groups together
        by_row = dict(zip(order, target_logits(model, [rows[index] for index in order]), strict=True))
        chosen, entropies = [], []
        for index, row in enumerate(rows):
            logps = (by_row[index].float() / self.temperature).log_softmax(dim=-1)
            padding = (0, logits_to_keep - len(row.target))
            chosen.append(pad(logps.gather(1, torch.tensor(row.target, device=logps.device)[:, None])[:, 0], padding))
            entropies.append(pad(torch.special.entr(logps.detach().exp()).sum(dim=-1), padding))
        return torch.stack(chosen), torch.stack(entropies), None


def arguments(policy: Policy, config: TrainConfig, seed: int, folder: Path) -> GRPOConfig:
    on_cpu = policy.hardware.device == "cpu"
    # A CPU has the memory for a few groups at once, and loses their shared prompts if they are split.
    groups_at_once = max(n for n in (1, 2 if on_cpu else 1) if config.prompts_per_step % n == 0)
    args = GRPOConfig(
        output_dir=str(folder),
        max_steps=config.steps,
        learning_rate=config.learning_rate,
        lr_scheduler_type="constant",
        num_generations=config.generations,
        per_device_train_batch_size=config.generations * groups_at_once,
        gradient_accumulation_steps=config.prompts_per_step // groups_at_once,
        max_completion_length=policy.config.max_new_tokens,
        temperature=config.temperature,
        scale_rewards="none",  # dividing by a group's deviation would inflate the judge's noise
        beta=0.0,
        use_cpu=on_cpu,
        bf16=False,  # the weights already have the hardware's dtype; autocast would make training differ from the gate
        activation_checkpointing=policy.hardware.checkpointing,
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
