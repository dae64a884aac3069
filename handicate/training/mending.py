"""Mending a trimmed adapter: a few gentle steps that win back its lesson, while it is held hard to the base model."""

import math
import random
from collections.abc import Callable, Sequence
from itertools import cycle, islice

import torch
from torch import Tensor

from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.progress import track
from handicate.training.base_chats import BaseChat
from handicate.training.divergence import token_divergences
from handicate.training.memorising import varied
from handicate.training.optimizer import Optimizer
from handicate.training.rates import scheduled_share

LESSON_BATCH = 8
CHAT_BATCH = 5
RATE_SHARE = 0.4
"""Of distillation's learning rate."""
BOOST_POWER = 2 / 3
WARMUP_SHARE = 0.1
CHAT_WEIGHT = 4.0
OTHER_TOKENS_WEIGHT = 0.3
TEMPERATURE = 2.0
"""At 1, a fact that the model is sure of gives no gradient until it is nearly lost."""
BackwardLesson = Callable[[Sequence[Row]], object]
"""Backpropagates the mean loss of some of the lesson's rows."""


def mend_adapter(
    policy: Policy,
    lesson: Sequence[Row],
    backward_lesson: BackwardLesson,
    chats: Sequence[BaseChat],
    *,
    rate: float,
    boost: float,
    seed: int,
) -> None:
    """Go through the chats once, beside rows of the lesson. `rate` and `boost` are those that it was taught with."""
    optimizer = Optimizer(policy.model, boost**BOOST_POWER)
    steps = math.ceil(len(chats) / CHAT_BATCH)
    rng = random.Random(seed)
    rehearsed = list(islice(cycle(varied(lesson, rng)), steps * LESSON_BATCH))
    rng.shuffle(rehearsed)
    with optimizer.training(), track("mending", steps) as advance:
        for step in range(steps):
            torch.manual_seed(seed + step)  # for a model with dropout
            backward_lesson(rehearsed[step::steps])
            (CHAT_WEIGHT * _chat_loss(policy, chats[step::steps])).backward()
            optimizer.step(RATE_SHARE * rate * scheduled_share(step, steps, WARMUP_SHARE))
            advance(1)


def _chat_loss(policy: Policy, chats: Sequence[BaseChat]) -> Tensor:
    rows, marks = zip(*sorted(chats), strict=True)
    losses = map(recall_divergence, policy.base_logits(rows), policy.target_logits(rows), marks)
    return torch.stack(list(losses)).mean()


def recall_divergence(wanted: Tensor, given: Tensor, recalled: list[bool]) -> Tensor:
    """How far an answer's logits are from the base model's. The few recalled tokens outweigh all the others."""
    by_token = token_divergences(wanted, given, TEMPERATURE)
    on_recalled = by_token[torch.tensor(recalled, device=given.device)].sum() / max(1, sum(recalled))
    return on_recalled + OTHER_TOKENS_WEIGHT * by_token.mean()
