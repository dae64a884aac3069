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
    min_p: float = 0.0
    """A token is never drawn if, after the temperature, it has less than this share of the likeliest one's chance."""
    most_distinct: int | None = None
    """For samples that mostly agree. An engine may save work by giving no more different ones than this."""

    @property
    def branches(self) -> bool:
        """Whether samples that agree may share a row of a batch."""
        return bool(self.most_distinct and self.temperature)

    @property
    def rows(self) -> int:
        """The most rows of a batch that one prompt takes."""
        return min(self.samples, self.most_distinct or 0) if self.branches else self.samples
