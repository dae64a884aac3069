"""Counting what a judge is asked, and how long it takes."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from handicate.progress import Advance, unseen
from handicate.rewards.judge.backend import Backend, Failed

CHARS_PER_TOKEN = 4
"""A server does not share its tokenizer, so tokens are counted by this rule for English."""
T = TypeVar("T")


@dataclass
class Cost:
    """Time, and the judge's tokens."""

    seconds: float = 0.0
    read: float = 0.0
    written: float = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, self.read + other.read, self.written + other.written)

    def __mul__(self, factor: float) -> "Cost":
        return Cost(self.seconds * factor, self.read * factor, self.written * factor)


class Meter:
    """Measures work, with the tokens of any judge that it has been put in front of."""

    def __init__(self) -> None:
        self._current = Cost()

    @contextmanager
    def measuring(self) -> Iterator[Cost]:
        cost = self._current = Cost()
        started = time.perf_counter()
        yield cost
        cost.seconds = time.perf_counter() - started
        self._current = Cost()

    def each(self, work: Callable[[], T], count: int) -> tuple[T, Cost]:
        """Do work on `count` things, and give its result with the cost of one."""
        with self.measuring() as cost:
            result = work()
        return result, cost * (1 / max(1, count))

    def count(self, prompts: Sequence[str], written: float) -> None:
        self._current.read += sum(map(len, prompts)) / CHARS_PER_TOKEN
        self._current.written += written


class MeteredBackend:
    """A judge whose calls are counted."""

    def __init__(self, backend: Backend, meter: Meter) -> None:
        self.batch = backend.batch
        self.is_chat = backend.is_chat
        self._backend = backend
        self._meter = meter

    def verdicts(self, prompts: Sequence[str], advance: Advance = unseen) -> list[float | Failed]:
        self._meter.count(prompts, len(prompts))
        return self._backend.verdicts(prompts, advance)

    def write(
        self, prompts: Sequence[str], max_tokens: int, temperature: float, seed: int, advance: Advance = unseen
    ) -> list[str | Failed]:
        replies = self._backend.write(prompts, max_tokens, temperature, seed, advance)
        self._meter.count(prompts, sum(len(reply) for reply in replies if isinstance(reply, str)) / CHARS_PER_TOKEN)
        return replies
