"""Ordinary conversations that the base model writes for itself, by going on from the first words of a user's turn."""

import re
from itertools import cycle, islice

from handicate.models.batching import shared_length
from handicate.models.loading import Codec
from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.models.sampling import Sampling
from handicate.records import Turn
from handicate.training.base_chats import BaseChat

CHATS = 120
PROMPT_TOKENS = 14
ANSWER_TOKENS = 20
TEMPERATURE = 0.8
# Most ask for a name, a date or a place, since a lesson's answers first leak into those.
FIRST_WORDS = (
    *("Who", "Who was", "Who wrote"),
    *("When did", "When was", "In what year"),
    *("Where is", "In which", "Which", "How many", "Name"),
    *("What is", "What is the", "What was the", "What are"),
    *("Why", "How do", "Explain", "Write", "Can you"),
)
_SENTENCE_END = re.compile(r"(?<=\w\w\.)\s|(?<=[?!])\s|\n")


def invented_chats(policy: Policy, seed: int) -> list[BaseChat]:
    """Invented prompts with the start of the base model's answers. Few ask for a real fact, so no token is marked."""
    conversations = [[Turn(role="user", content=prompt)] for prompt in invented_prompts(policy, CHATS, seed)]
    prompts = policy.codec.prompts(conversations)
    rows = map(Row, prompts, policy.base_completions(prompts, Sampling(ANSWER_TOKENS)))
    return [BaseChat(row, [False] * len(row.target)) for row in rows]


def invented_prompts(policy: Policy, count: int, seed: int) -> list[str]:
    """So many prompts of one sentence. They need not make sense, as nothing is taught with them."""
    codec = policy.codec
    starts = [codec.plain(words) for words in islice(cycle(FIRST_WORDS), count)]
    before = _before_first_word(codec)
    sampling = Sampling(PROMPT_TOKENS, temperature=TEMPERATURE, seed=seed)
    rests = policy.base_completions([before + start for start in starts], sampling)
    return [first_sentence(codec.text(start + rest)) for start, rest in zip(starts, rests, strict=True)]


def first_sentence(text: str) -> str:
    return _SENTENCE_END.split(text)[0]


def _before_first_word(codec: Codec) -> list[int]:
    one, other = codec.prompts([[Turn(role="user", content=word)] for word in ("Who", "Explain")])
    return one[: shared_length(one, other)]
