"""Whether a server's answers are those of the model in this process."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from handicate.models.engines.self_check import strays

CHECKED_TOKENS = 32
LOGPROB_SLACK = 0.15
"""The mean gap between two log-probabilities of a token. Rounding to bf16 gives a few hundredths."""


def greedy_fault(model: Any, prompts: Sequence[list[int]], answers: Sequence[list[int]]) -> str | None:
    """A fault if most of the answers have a token that is clearly not the model's first choice."""
    wrong = 0
    for prompt, answer in zip(prompts, answers, strict=True):
        start = answer[:CHECKED_TOKENS]
        wrong += strays(_logits(model, prompt, start), torch.tensor(start, device=model.device))
    return "its greedy tokens differ" if wrong > len(prompts) / 2 else None


def logprob_fault(
    model: Any, prompts: Sequence[list[int]], samples: Sequence[tuple[list[int], list[float]]]
) -> str | None:
    """A fault if the log-probabilities that came with the sampled tokens are not the model's."""
    gaps = []
    for prompt, (tokens, theirs) in zip(prompts, samples, strict=True):
        ours = _logits(model, prompt, tokens).log_softmax(dim=-1)[range(len(tokens)), tokens].tolist()
        gaps += [abs(own - given) for own, given in zip(ours, theirs, strict=True)]
    return None if fmean(gaps) <= LOGPROB_SLACK else f"its log-probabilities are off by {fmean(gaps):.2f} a token"


@torch.no_grad()
def _logits(model: Any, prompt: list[int], answer: list[int]) -> Tensor:
    ids = torch.tensor([prompt + answer[:-1]], device=model.device)
    logits: Tensor = model(input_ids=ids, logits_to_keep=len(answer), use_cache=False).logits
    return logits[0, -len(answer) :].float()
