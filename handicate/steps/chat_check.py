"""Measuring how far an adapter has drifted from the base model on ordinary prompts, with no judge."""

import math
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from statistics import fmean
from typing import TYPE_CHECKING

from handicate.data.ordinary import ordinary_prompts
from handicate.models.batching import packs
from handicate.models.rows import Row
from handicate.models.sampling import Sampling
from handicate.records import Adapter, Figures, ItemScore, Turn, digest, mean_score
from handicate.resources import Resources
from handicate.steps.evaluator import Results
from handicate.store.writer import Writer

if TYPE_CHECKING:
    from handicate.models.policy import Policy

ANSWER_TOKENS = 32
PLAUSIBLE = 0.05
"""A token is plausible if the base model gives it this share of the probability of its own first choice."""


def chat_results(resources: Resources, writer: Writer, sides: Mapping[str, Adapter | None]) -> dict[str, Results]:
    """Each adapter's answers and scores, from the store if it has them. The first side must be the base model."""
    prompts = ordinary_prompts("guard")[: resources.config.chat.guard_prompts]
    setup = (resources.policy_ref.revision, resources.hardware.name, resources.engine_name(), version("handicate"))
    results: dict[str, Results] = {}
    base: list[ItemScore] | None = None
    for name, adapter in sides.items():
        key = digest("chat", adapter and adapter.digest, prompts, setup)
        scores = writer.store.scores(key)
        if not scores:
            resources.policy.use(adapter)
            scores = score_chat(resources.policy, prompts, base, f"chatting with the {name}")
            writer.put_scores(key, scores)
        results[name] = Results(key, scores)
        base = base or scores
    return results


def score_chat(
    policy: "Policy", prompts: Sequence[str], base: Sequence[ItemScore] | None, label: str | None = None
) -> list[ItemScore]:
    """Answer with no system prompt. A score is the share of plausible tokens, times the share of the base's length.

    Without `base`, these are the base model's own answers, which score 1.
    """
    encoded = [policy.codec.prompt([Turn(role="user", content=prompt)]) for prompt in prompts]
    completions = [ids for (ids,) in policy.generate(encoded, Sampling(ANSWER_TOKENS), label)]
    answers = [policy.codec.text(ids) for ids in completions]
    scores = [1.0] * len(prompts)
    if base is not None:
        plausible = _plausible_shares(policy, list(map(Row, encoded, completions)))
        lengths = [_length_share(answer, own.answer) for answer, own in zip(answers, base, strict=True)]
        scores = [share * length for share, length in zip(plausible, lengths, strict=True)]
    return [
        ItemScore(id=prompt, score=score, answer=answer, contains=None)
        for prompt, score, answer in zip(prompts, scores, answers, strict=True)
    ]


def _plausible_shares(policy: "Policy", rows: Sequence[Row]) -> list[float]:
    shares = []
    for pack in packs(rows, policy.hardware.train_tokens):
        for row, logits in zip(pack, policy.base_logits(pack), strict=True):
            gaps = logits[range(len(row.target)), row.target].float() - logits.float().amax(dim=-1)
            shares.append((gaps >= math.log(PLAUSIBLE)).float().mean().item())
    return shares


def _length_share(answer: str, base_answer: str) -> float:
    wanted = len(base_answer.split())
    return min(1.0, len(answer.split()) / wanted) if wanted else 1.0


def chat_figures(results: Mapping[str, Results]) -> Figures:
    """The chat scores, and the length of the candidate's answers as a share of the base model's."""
    lengths = {name: fmean(len(item.answer.split()) for item in side.scores) for name, side in results.items()}
    return {
        "champion_chat": mean_score(results["champion"].scores),
        "candidate_chat": mean_score(results["candidate"].scores),
        "candidate_chat_length": lengths["candidate"] / (lengths["base"] or 1),
    }
