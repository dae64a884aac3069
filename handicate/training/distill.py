"""Supervised training on accepted material, mixed with replay."""

import math
import random
from collections.abc import Sequence

import torch
from torch.nn.functional import cross_entropy

from handicate.config.schema import TrainConfig
from handicate.data.replay import replay_for
from handicate.models.batching import packs
from handicate.models.engines.choose import target_logits
from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.progress import track
from handicate.records import Example, Figures
from handicate.training.checkpoint import Progress

WARMUP_SHARE, FINAL_RATE_SHARE = 0.05, 0.1
Lesson = list[Row]
"""The rows of one example. They stay in one batch, where an episode's turns share what came before them."""


def distill(
    policy: Policy,
    material: Sequence[Example],
    replay: Sequence[Example],
    fraction: float,
    config: TrainConfig,
    seed: int,
    episodes: Sequence[Lesson] = (),
    progress: Progress | None = None,
) -> Figures:
    fresh = [rows for rows in (*map(policy.rows, material), *episodes) if rows]
    old = [rows for rows in map(policy.rows, replay) if rows]
    if not fresh or not config.distill_epochs:
        return {"distill_examples": 0}
    rng = random.Random(seed)
    batches: list[list[Lesson]] = []
    for _ in range(config.distill_epochs):
        mix = fresh + replay_for(len(fresh), old, fraction, rng)
        rng.shuffle(mix)
        count = math.ceil(len(mix) / config.distill_batch)
        batches += [mix[index::count] for index in range(count)]

    progress = progress or Progress(policy)
    _optimise(policy, batches, config.distill_learning_rate, seed, progress)
    figures: Figures = {
        "distill_examples": len(fresh),
        "replayed": len(mix) - len(fresh),
        "distill_steps": len(batches),
    }
    losses = progress.curves.get("distill_loss")
    return figures | ({"distill_loss": losses[-1]} if losses else {})


def _optimise(policy: Policy, batches: Sequence[Sequence[Lesson]], rate: float, seed: int, progress: Progress) -> None:
    weights = [weight for weight in policy.model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=rate, weight_decay=0.0, fused=True)
    progress.restore("distill", optimizer)
    team, done, warmup = progress.team, progress.steps("distill_loss"), math.ceil(WARMUP_SHARE * len(batches))
    policy.model.train()
    try:
        with track("distilling", len(batches) - done) as advance:
            for step, batch in list(enumerate(batches))[done:]:
                torch.manual_seed(seed + step)  # for a model with dropout
                loss = sum(team.gather(_backward(policy, team.share(batch), len(batch))))
                team.add_gradients(weights)
                torch.nn.utils.clip_grad_norm_(weights, 1.0)
                falling = 1 - (1 - FINAL_RATE_SHARE) * step / len(batches)
                optimizer.param_groups[0]["lr"] = rate * min((step + 1) / warmup, falling)
                optimizer.step()
                optimizer.zero_grad()
                if not math.isfinite(loss):  # and so are the weights, which the gate will reject
                    return
                progress.curves.setdefault("distill_loss", []).append(loss)
                advance(1)
                progress.step_done("distill", optimizer)
    finally:
        policy.model.eval()


def _backward(policy: Policy, lessons: Sequence[Lesson], batch_size: int) -> float:
    """Every example weighs the same, or long notes would drown short answers."""
    weighted = sorted((row, 1 / (len(rows) * batch_size)) for rows in lessons for row in rows)
    shares, total = (share for _, share in weighted), 0.0
    for pack in packs([row for row, _ in weighted], policy.hardware.train_tokens):
        losses = [
            next(shares) * cross_entropy(logits.float(), torch.tensor(row.target, device=logits.device))
            for row, logits in zip(pack, target_logits(policy.model, pack), strict=True)
        ]
        loss = torch.stack(losses).sum()
        loss.backward()
        total += loss.item()
    return total
