"""What a judge backend can do: give a verdict from label probabilities, and write."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from handicate.progress import Advance, unseen

MIN_LABEL_MASS = 0.01
"""With less probability than this on Yes and No together, the model was about to say something else."""


@dataclass(frozen=True)
class Failed:
    """A call that gave no result. `cause` holds none of the prompt's text."""

    cause: str
    may_pass: bool = False
    """Whether it was the server's doing, and so no fault in the user's settings."""


class CutOff(str):
    """A reply that ran into its limit on tokens."""


class Backend(Protocol):
    """A model that can serve as the judge, in this process or behind a server."""

    batch: int
    """How many prompts are worth passing at once."""
    is_chat: bool
    """Whether it is a chat model, and so follows instructions that it was not trained on."""

    def verdicts(self, prompts: Sequence[str], advance: Advance = unseen) -> list[float | Failed]:
        """P(Yes) / (P(Yes) + P(No)) for the first token of each reply."""

    def write(
        self, prompts: Sequence[str], max_tokens: int, temperature: float, seed: int, advance: Advance = unseen
    ) -> list[str | Failed]:
        """One reply for each prompt."""


def label_of(token: str) -> str | None:
    """Which of `yes` and `no` a token spells, if either."""
    label = token.strip(" \u2581\u0120").lower()  # SentencePiece and byte-level BPE each have a mark for a space
    return label if label in ("yes", "no") else None


def from_labels(yes: float, no: float) -> float | Failed:
    """The verdict, from the probabilities of Yes and of No."""
    if yes + no >= MIN_LABEL_MASS:  # also false for NaN
        return yes / (yes + no)
    return Failed("its reply does not start with Yes or No, as with a model that thinks first")
