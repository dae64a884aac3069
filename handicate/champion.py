"""Asking a stored run's champion, from Python."""

import os
import sys
from collections.abc import Sequence
from typing import overload

from handicate.errors import InputError
from handicate.records import Turn
from handicate.resources import Resources
from handicate.store.settings import stored_config
from handicate.store.store import Store

__all__ = ["ask"]
Address = str | os.PathLike[str]


@overload
def ask(store: Address, prompt: str, *, max_tokens: int | None = None, trust_remote_code: bool = False) -> str: ...


@overload
def ask(
    store: Address, prompt: list[str], *, max_tokens: int | None = None, trust_remote_code: bool = False
) -> list[str]: ...


def ask(
    store: Address, prompt: str | Sequence[str], *, max_tokens: int | None = None, trust_remote_code: bool = False
) -> str | list[str]:
    """The champion's greedy answer, behind the run's system prompt. Each call loads the model: ask many as a list."""
    if max_tokens is not None and max_tokens < 1:
        raise InputError("max_tokens must be 1 or more.")
    opened = Store.existing(os.fspath(store))
    ledger = opened.ledger()
    overrides: dict[str, object] = {
        "policy.max_prompt_tokens": sys.maxsize,
        "policy.trust_remote_code": trust_remote_code,
    }
    overrides["policy.engine"] = "transformers"  # each call would start a server
    if max_tokens:
        overrides["policy.max_new_tokens"] = max_tokens
    policy = Resources(stored_config(opened, ledger, overrides), lambda: ledger, "answer").policy
    policy.use(opened.round_adapter(ledger, ledger.champion))

    prompts = [prompt] if isinstance(prompt, str) else prompt
    conversations = [[Turn(role="user", content=text)] for text in prompts]
    if not all(map(policy.fits, conversations)):
        raise InputError(f"A prompt and max_tokens are over the model's {policy.codec.context} tokens.")
    answers = policy.answer(conversations)
    return answers[0] if isinstance(prompt, str) else answers
