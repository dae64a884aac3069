"""The dense step reward, and its blend with the contract."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

CONTRACT_SHARE = 0.7


@dataclass(frozen=True, slots=True)
class Step:
    """One turn, as the environment judged it."""

    tool: str
    progress: float
    """The share of the evidence found and the faults removed, after this turn."""
    failed: bool = False
    mutating: bool = False
    useful: bool = False
    """It found something new, removed a cause, or was the first check after a removal."""
    harmful: bool = False
    """It changed something that was not a cause."""
    repeat: bool = False
    rollback: bool = False
    """The same mutating tool on the same resource again."""


def step_rewards(steps: Sequence[Step]) -> list[float]:
    rewards, best, failing = [], 0.0, set()
    for step in steps:
        gain, best = max(0.0, step.progress - best), max(best, step.progress)
        reward = 0.8 * gain + (0.1 if gain else 0.0)
        if step.failed:
            reward = reward / 2 - (0.08 if step.mutating else 0.0)
            failing.add(step.tool)
        elif step.useful:
            # A retry's bonus replaces the usual one, or failing first would pay.
            reward += 0.02 if step.tool in failing else 0.08 if step.mutating else 0.05
            failing.discard(step.tool)
        if step.repeat and not step.useful:
            reward -= 0.05
        if step.rollback:
            reward -= 0.1
        rewards.append(min(0.99, max(-0.5, reward)))
    return rewards


def summarise(steps: Sequence[Step]) -> dict[str, Any]:
    rewards, failed = step_rewards(steps), sum(step.failed for step in steps)
    return {
        "success_count": len(steps) - failed,
        "fail_count": failed,
        "rollback_count": sum(step.rollback for step in steps),
        "partial_progress": round(max((step.progress for step in steps), default=0.0), 4),
        "dense_reward_total": round(sum(rewards), 4),
        "step_rewards": [round(reward, 4) for reward in rewards],
    }


def blend(contract: float, steps: Sequence[Step]) -> float:
    """What GRPO maximises. Unlike a clamp, tanh bounds the dense total without making ties."""
    return CONTRACT_SHARE * contract + (1 - CONTRACT_SHARE) * math.tanh(sum(step_rewards(steps)))
