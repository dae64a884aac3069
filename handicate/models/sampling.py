"""The settings of one call to generate."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sampling:
    """How to draw completions. The sampling settings that a model ships with never apply."""

    max_tokens: int
    samples: int = 1
    """Completions for each prompt."""
    temperature: float = 0.0
    """0 is greedy."""
    top_k: int | None = None
    seed: int = 0
