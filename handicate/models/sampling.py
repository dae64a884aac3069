"""The settings of one call to generate."""

from dataclasses import dataclass

Seed = int | tuple[int, ...]
"""One for a whole call, or one for each prompt. With its own, a prompt gets the same answers in any batch."""


@dataclass(frozen=True)
class Sampling:
    """How to draw completions. The sampling settings that a model ships with never apply."""

    max_tokens: int
    samples: int = 1
    """Completions for each prompt."""
    temperature: float = 0.0
    """0 is greedy."""
    top_k: int | None = None
    seed: Seed = 0
