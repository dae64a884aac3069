"""What the judge and a served agent both need of an OpenAI-compatible server: its failures, and its dialect."""

import time
from dataclasses import dataclass
from typing import Any

import openai

from handicate.outages import may_pass, retry_after

TOKEN_LIMIT = "max_tokens"
NEWER_TOKEN_LIMIT = "max_completion_tokens"
"""OpenAI's reasoning models accept only this name, and some other servers know only the older one."""


@dataclass(frozen=True)
class Trouble:
    """Why a request got no usable reply. It holds nothing of the reply's body, which may quote the prompt."""

    cause: str
    status: int | None = None
    """None if no reply came."""
    asked_pause: float | None = None

    @classmethod
    def of(cls, error: openai.APIConnectionError | openai.APIStatusError) -> "Trouble":
        if isinstance(error, openai.APIStatusError):
            pause = retry_after(error.response.headers.get("Retry-After"), time.time())
            return cls(f"HTTP {error.status_code}", error.status_code, pause)
        return cls("no reply in time") if isinstance(error, openai.APITimeoutError) else NO_CONNECTION

    @property
    def may_pass(self) -> bool:
        return self.status is None or may_pass(self.status)

    @property
    def asks_to_wait(self) -> bool:
        return self.may_pass and (self.status == 429 or self.asked_pause is not None)


NO_CONNECTION = Trouble("the connection failed")


def wants_newer_token_limit(error: openai.APIStatusError) -> bool:
    return error.status_code == 400 and NEWER_TOKEN_LIMIT in error.response.text


def model_cards(listing: Any) -> dict[str, dict[str, Any]]:
    """The reply of `/v1/models`, by each model's name. Some servers give the list with nothing around it."""
    cards = listing if isinstance(listing, list) else listing["data"]
    return {str(card["id"]): card for card in cards}
