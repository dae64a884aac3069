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
    """Each step's reward. Progress is paid for only where it passes the best so far."""
    rewards = []
    best_progress = 0.0
    failing_tools: set[str] = set()
    for step in steps:
        gain = max(0.0, step.progress - best_progress)
        best_progress = max(best_progress, step.progress)
        rewards.append(_step_reward(step, gain, retry=step.tool in failing_tools))
        if step.failed:
            failing_tools.add(step.tool)
        elif step.useful:
            failing_tools.discard(step.tool)
    return rewards


def _step_reward(step: Step, gain: float, retry: bool) -> float:
    """One step's reward, given its gain in progress and whether its tool has failed since it was last useful."""
    reward = 0.8 * gain + 0.1 if gain else 0.0
    if step.failed:
        reward /= 2
        if step.mutating:
            reward -= 0.08
    elif step.useful and retry:
        reward += 0.02  # it replaces the usual bonus, or failing first would pay
    elif step.useful:
        reward += 0.08 if step.mutating else 0.05
    if step.repeat and not step.useful:
        reward -= 0.05
    if step.rollback:
        reward -= 0.1
    return min(0.99, max(-0.5, reward))


def summarise(steps: Sequence[Step]) -> dict[str, Any]:
    """The dense reward's counts and totals, rounded for display."""
    rewards = step_rewards(steps)
    failed = sum(step.failed for step in steps)
    best_progress = max((step.progress for step in steps), default=0.0)
    return {
        "success_count": len(steps) - failed,
        "fail_count": failed,
        "rollback_count": sum(step.rollback for step in steps),
        "partial_progress": round(best_progress, 4),
        "dense_reward_total": round(sum(rewards), 4),
        "step_rewards": [round(reward, 4) for reward in rewards],
    }


def blend(contract: float, steps: Sequence[Step]) -> float:
    """Blend the contract's reward and the dense total into what GRPO maximises."""
    dense = math.tanh(sum(step_rewards(steps)))  # unlike a clamp, tanh bounds the total without making ties
    return CONTRACT_SHARE * contract + (1 - CONTRACT_SHARE) * dense
