"""The one reward that acceptance and GRPO share. Nothing here calls a model."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from handicate.evaluation.metrics import measure
from handicate.records import Task, Verdict
from handicate.text import questions, share_in, words

MIN_SPREAD = 0.05
"""Rewards closer than this are a tie: the difference is the judge's noise."""
_FRAMING = frozenset(
    """
    a an the is are was were question answer asks asked you your so well q
""".split()
)


def guard(task: Task, answer: str) -> Literal["empty", "restated"] | None:
    """Why an answer earns nothing, whatever a judge would say."""
    if task.references and task.metric != "regex" and measure("exact", answer, task.references):
        return None
    given = set(words(answer))
    if not given:
        return "empty"
    for question in (task.question, *questions(task.question)):
        added = given - set(words(question)) - _FRAMING
        if share_in(question, answer) >= 0.7 and not added:
            return "restated"
    return None


def composite(task: Task, answer: str, judged: float | None, reference_weight: float) -> Verdict:
    """Blend the judge's score with the reference check. Without the judge's score there is no reward at all."""
    reference = measure(task.metric, answer, task.references) if task.references else None
    if judged is None or reference is None:
        return Verdict(reward=judged, judge=judged, reference=reference)
    reward = (1 - reference_weight) * judged + reference_weight * reference
    return Verdict(reward=reward, judge=judged, reference=reference)


def penalised(verdict: Verdict, share: float) -> Verdict:
    """Take a share off the reward. An unscored answer stays unscored."""
    return verdict if verdict.reward is None else verdict.model_copy(update={"reward": verdict.reward * (1 - share)})


def differ(group: Sequence[Verdict]) -> bool:
    rewards = [verdict.reward for verdict in group if verdict.reward is not None]
    return len(rewards) > 1 and max(rewards) - min(rewards) >= MIN_SPREAD


def group_rewards(group: Sequence[Verdict]) -> list[float]:
    """Rewards for GRPO, such that an unscored answer, and every answer of a tied group, has no advantage."""
    scored = [verdict.reward for verdict in group if verdict.reward is not None]
    mean = fmean(scored) if scored else 0.0
    if not differ(group):
        # Exact in float32, so no rounding error is left for Adam to scale up to a full step.
        return [round(mean * 1024) / 1024] * len(group)
    return [mean if verdict.reward is None else verdict.reward for verdict in group]
