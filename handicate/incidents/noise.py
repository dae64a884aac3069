"""Randomness as a hash of the seed and a key, so that no draw depends on the order of the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from xxhash import xxh3_64_intdigest

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Noise:
    """A source of random draws. The same seed and key always give the same draw."""

    seed: str

    def between(self, key: str, low: float = 0.0, high: float = 1.0) -> float:
        """A uniform draw from [low, high)."""
        bits = xxh3_64_intdigest(f"{self.seed}|{key}".encode()) >> 11  # a float holds 53 of the 64 bits
        return low + (high - low) * bits / (1 << 53)

    def pick(self, key: str, options: Sequence[T]) -> T:
        return options[int(self.between(key, 0, len(options)))]

    def shuffled(self, key: str, names: Sequence[str]) -> list[str]:
        return sorted(names, key=lambda name: self.between(f"{key}|{name}"))
