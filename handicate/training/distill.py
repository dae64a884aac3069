"""Supervised training on accepted material, mixed with replay."""

import math
import random
from collections.abc import Sequence

import torch
from torch.nn.functional import cross_entropy

from handicate.config.schema import TrainConfig
from handicate.data.replay import replay_for
from handicate.models.packing import Row, packs, target_logits
from handicate.models.policy import Policy
from handicate.progress import track
from handicate.records import Example, Figures

WARMUP_SHARE, FINAL_RATE_SHARE = 0.05, 0.1


def distill(
    policy: Policy,
    material: Sequence[Example],
    replay: Sequence[Example],
    fraction: float,
    config: TrainConfig,
    seed: int,
) -> Figures:
    fresh, old = ([row for example in examples for row in policy.rows(example)] for examples in (material, replay))
    if not fresh or not config.distill_epochs:
        return {"distill_examples": 0}
    rng = random.Random(seed)
    torch.manual_seed(seed)
    batches: list[list[Row]] = []
    for _ in range(config.distill_epochs):
        mix = fresh + replay_for(len(fresh), old, fraction, rng)
        rng.shuffle(mix)
        count = math.ceil(len(mix) / config.distill_batch)
        batches += [mix[index::count] for index in range(count)]

    weights = [weight for weight in policy.model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=config.distill_learning_rate, weight_decay=0.0, fused=True)
    warmup = math.ceil(WARMUP_SHARE * len(batches))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warmup, 1 - (1 - FINAL_RATE_SHARE) * step / len(batches))
    )
    losses = []
    policy.model.train()
    with track("distilling", len(batches)) as advance:
        for batch in batches:
            losses.append(_backward(policy, batch))
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            advance(1)
    policy.model.eval()
    figures: Figures = {
        "distill_examples": len(fresh),
        "replayed": len(mix) - len(fresh),
        "distill_steps": len(batches),
    }
    return figures | ({"distill_loss": losses[-1]} if math.isfinite(losses[-1]) else {})


def _backward(policy: Policy, batch: Sequence[Row]) -> float:
    """Every example weighs the same, or long notes would drown short answers."""
    total = 0.0
    for pack in packs(sorted(batch), policy.hardware.train_tokens):
        losses = [
            cross_entropy(logits.float(), torch.tensor(row.target, device=logits.device))
            for row, logits in zip(pack, target_logits(policy.model, pack), strict=True)
        ]
        loss = torch.stack(losses).sum() / len(batch)
        loss.backward()
        total += loss.item()
    return total
