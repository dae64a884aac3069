"""Ordering items so that the first few are varied."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Item = TypeVar("Item")


def by_turns(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[Item]:
    """The items, ordered so that no key comes again before every other has had its turn."""
    seen: Counter[Hashable] = Counter()
    with_turns = []
    for item in items:
        with_turns.append((seen[key(item)], item))
        seen[key(item)] += 1
    return [item for _, item in sorted(with_turns, key=lambda pair: pair[0])]
