"""The base model's answers to general questions, with the tokens marked that it had to recall.

A lesson of names and numbers disturbs those tokens several times as much as the words around them.
"""

import math
import random
import re
from collections.abc import Sequence
from typing import NamedTuple

from handicate.data.contamination import EvalGuard
from handicate.data.ordinary import ordinary_prompts
from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.models.sampling import Sampling
from handicate.records import Turn

MOST_CHATS = 360
CHATS_PER_STEP = 2
ORDINARY_SHARE = 1 / 6
ANSWER_TOKENS = 24
_NAME = re.compile(r"(?<=[^.!?\s][ \t])\W?[A-ZÀ-Þ]\w+")
"""A capitalised word that does not open a sentence."""


class BaseChat(NamedTuple):
    """A prompt with no system prompt, and the start of the base model's answer."""

    row: Row
    recalled: list[bool]
    """For each token of the answer, whether it is a digit or brings a new name."""


def chat_count(lesson_steps: int) -> int:
    """A short lesson gets fewer, or they would take longer than the lesson did."""
    return min(MOST_CHATS, CHATS_PER_STEP * lesson_steps)


def chat_prompts(count: int, guard: EvalGuard, rng: random.Random) -> list[str]:
    """So many prompts, in a random order. Most are general questions, and none carries an eval question."""

    def draw(prompts: list[str], most: int) -> list[str]:
        allowed = [prompt for prompt in prompts if not guard.carries(prompt)]
        return rng.sample(allowed, min(most, len(allowed)))

    ordinary = draw(ordinary_prompts("training"), math.ceil(ORDINARY_SHARE * count))
    drawn = ordinary + draw(ordinary_prompts("knowledge"), count - len(ordinary))
    rng.shuffle(drawn)
    return drawn


def base_chats(policy: Policy, prompts: Sequence[str]) -> list[BaseChat]:
    """The base model's answer to each prompt. One that recalls something ends with the last such token."""
    contexts = policy.codec.prompts([[Turn(role="user", content=prompt)] for prompt in prompts])
    answers = policy.base_completions(contexts, Sampling(ANSWER_TOKENS))
    chats = []
    for context, answer in zip(contexts, answers, strict=True):
        so_far = [policy.codec.text(answer[: index + 1]) for index in range(len(answer))]
        recalled = recalled_tokens(Row(context, answer), so_far)
        end = max((index + 1 for index, is_recalled in enumerate(recalled) if is_recalled), default=len(answer))
        chats.append(BaseChat(Row(context, answer[:end]), recalled[:end]))
    return chats


def recalled_tokens(row: Row, so_far: Sequence[str]) -> list[bool]:
    """Which target tokens are digits, or parts of a name that are not copied. `so_far` is the text up to each."""
    in_names = {place for name in _NAME.finditer(so_far[-1]) for place in range(*name.span())}
    seen = set(row.context)
    recalled = []
    for token, before, text in zip(row.target, ["", *so_far], so_far, strict=False):
        piece = text[len(before) :].strip()
        is_new_name = piece.isalpha() and len(text) - 1 in in_names and token not in seen
        recalled.append(piece.isdigit() or is_new_name)
        seen.add(token)
    return recalled
