"""Which scenarios and prompts to practise next: the untried and the weak first, the mastered at growing intervals."""

import hashlib
import heapq
import math
import random
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple, Self

from handicate.errors import InputError
from handicate.records import CurriculumState, derive_seed

# What an item's priority gains for being untried, weak and due, and loses for having just been drawn.
UNTRIED = 100
WEAK = 50
DUE = 30
RECENT = 20

WINDOW = 10
"""How many of an item's latest rewards make up its success rate."""
DECAY = 0.85
"""Each of them weighs this share of the next."""
SOLVED_SHARE = 0.5
"""A group has solved its task if this share of its members have."""
GRADUATION_ATTEMPTS = 3
GRADUATION_RATE = 0.7
INTERVALS = (3, 6, 12, 24, 48)
"""The results from one review of a graduated item to the next."""
TOP = 3
"""Most draws are among this many items of the highest priority."""
LAST = 2
"""How many of the latest draws count as recent."""
REVIEW_SHARE = 0.2
"""The share of draws that go to due reviews."""
POOL_SHARE = 0.2
"""The share that go to any item at all, so that none starves."""

_LEAST_PRIORITY = 1.0  # a draw in proportion to priority needs it positive
_GOLDEN = (math.sqrt(5) - 1) / 2
_PLAIN_ID = re.compile(r"[\w/.:-]{1,64}", re.ASCII)


class History(NamedTuple):
    """One item's results, and when it is next to be reviewed."""

    attempts: int = 0
    interval: int = 0
    """Episodes from one review to the next, or 0 before graduation."""
    review_at: int = 0
    rewards: tuple[float, ...] = ()

    @classmethod
    def unpack(cls, line: str) -> Self:
        attempts, interval, review_at, *rewards = line.split()
        return cls(int(attempts), int(interval), int(review_at), tuple(map(float, rewards)))

    def pack(self) -> str:
        return " ".join([*map(str, self[:3]), *(f"{reward:g}" for reward in self.rewards)])

    @property
    def rate(self) -> float:
        """The success rate: a mean of the latest rewards that favours the newest."""
        if not self.rewards:
            return 0.0
        weights = [DECAY**age for age in reversed(range(len(self.rewards)))]
        mean = sum(weight * reward for weight, reward in zip(weights, self.rewards, strict=True)) / sum(weights)
        return round(mean, 9)  # equal rewards must tie, however many there are

    def is_due(self, episodes: int) -> bool:
        return self.interval > 0 and episodes >= self.review_at

    def priority(self, episodes: int) -> float:
        """How much the item needs practice, before the penalty for having just been drawn."""
        return UNTRIED * (not self.attempts) + WEAK * (1 - self.rate) + DUE * self.is_due(episodes)

    def after(self, reward: float, solved: bool, episodes: int) -> Self:
        """The history with one more result. `episodes` counts the results of all items."""
        new = self._replace(attempts=self.attempts + 1, rewards=(*self.rewards, reward)[-WINDOW:])
        if not self.interval:
            if not (solved and new.attempts >= GRADUATION_ATTEMPTS and new.rate >= GRADUATION_RATE):
                return new
            interval = INTERVALS[0]
        elif not solved:
            interval = INTERVALS[0]
        elif self.is_due(episodes):
            interval = next((longer for longer in INTERVALS if longer > self.interval), INTERVALS[-1])
        else:  # a pass before the review says nothing about what lasts
            return new
        return new._replace(interval=interval, review_at=episodes + interval)


_NEW = History()


class Curriculum:
    """Draws items to practise, and records their results. The same state and seed give the same draws."""

    def __init__(self, state: CurriculumState, seed: int) -> None:
        self._seed = seed
        self._draws = state.draws
        self._episodes = state.episodes
        self._recent = state.recent
        self._items = {key: History.unpack(line) for key, line in state.items.items()}

    @classmethod
    def named(cls, name: str, states: Mapping[str, CurriculumState], run_seed: int) -> Self:
        """One of a run's curricula, from its saved state if there is one."""
        return cls(states.get(name, CurriculumState()), derive_seed(run_seed, "curriculum", name))

    @property
    def state(self) -> CurriculumState:
        items = {key: history.pack() for key, history in self._items.items()}
        return CurriculumState(draws=self._draws, episodes=self._episodes, recent=self._recent, items=items)

    def draw(
        self,
        pool: Iterable[tuple[str, str]],
        count: int,
        weights: Mapping[str, float] | None = None,
        *,
        unique: bool = False,
    ) -> list[str]:
        """Draw ids from `(id, tier)` pairs. Without `weights`, a tier weighs as much as it has items.

        With `unique` no id comes twice, so a small pool gives fewer than `count`.
        """
        rng = random.Random(derive_seed(self._seed, self._draws, self._episodes))
        ids: dict[str, str] = {}
        members: dict[str, dict[str, History]] = {}
        for name, tier in dict(pool).items():
            key = _key(name)
            ids[key] = name
            members.setdefault(tier, {})[key] = self._items.get(key, _NEW)
        shares = _shares({tier: len(items) for tier, items in members.items()}, weights)
        tiers = {tier: _Tier(members[tier], self._episodes, rng, unique) for tier in shares}

        start = random.Random(self._seed).random()
        drawn: list[str] = []
        while shares and len(drawn) < count:
            # Steps of the golden ratio hold the tiers to their weights in every stretch of draws, not just on average.
            bounds = list(accumulate(shares.values()))
            point = (start + self._draws * _GOLDEN) % 1 * bounds[-1]
            tier = list(shares)[bisect(bounds, point, hi=len(bounds) - 1)]
            key = tiers[tier].take(self._recent)
            if tiers[tier].is_spent:
                del shares[tier]
            self._draws += 1
            self._recent = (*self._recent, key)[-LAST:]
            drawn.append(ids[key])
        return drawn

    def record(self, id: str, reward: float, solved: bool) -> None:
        """Record one result for a whole group: its mean reward, and whether the item was really solved."""
        if not math.isfinite(reward):
            raise ValueError(f"{id}: the reward is {reward}. Leave an unscored group out.")
        self._episodes += 1
        key = _key(id)
        bounded = round(min(max(reward, 0.0), 1.0), 3)
        self._items[key] = self._items.get(key, _NEW).after(bounded, solved, self._episodes)

    def weakness(self, ids: Iterable[str]) -> dict[str, float]:
        """One minus the success rate, for each of these items that has a result."""
        histories = {id: self._items.get(_key(id)) for id in ids}
        return {id: round(1 - history.rate, 9) for id, history in histories.items() if history}

    def stats(self) -> dict[str, int]:
        return {
            "total_episodes": self._episodes,
            "scenarios_tried": len(self._items),
            "graduated": sum(history.interval > 0 for history in self._items.values()),
            "due_for_resurface": sum(history.is_due(self._episodes) for history in self._items.values()),
        }


class _Tier:
    """One tier during one draw, while no new result can come in."""

    def __init__(self, items: dict[str, History], episodes: int, rng: random.Random, unique: bool) -> None:
        self._items = items
        self._rng = rng
        self._unique = unique
        self._taken: Counter[str] = Counter()
        self._keys = list(items)
        rng.shuffle(self._keys)
        due = [key for key in self._keys if items[key].is_due(episodes)]
        self._due = sorted(due, key=lambda key: -items[key].review_at)
        self._heap = [(-history.priority(episodes), rng.random(), key, 0) for key, history in items.items()]
        heapq.heapify(self._heap)

    @property
    def is_spent(self) -> bool:
        return self._unique and len(self._taken) == len(self._items)

    def take(self, recent: Sequence[str]) -> str:
        chance = self._rng.random()
        key = None
        if chance < POOL_SHARE:
            key = self._next_fresh(self._keys)
        elif chance < POOL_SHARE + REVIEW_SHARE:
            key = self._next_fresh(self._due)
        if key is None:
            key = self._among_top(recent)
        self._taken[key] += 1
        if not self._unique:
            # It is now as good as tried and reviewed. Dividing what is left shares a long draw out by weakness.
            times = self._taken[key]
            priority = max(WEAK * (1 - self._items[key].rate), _LEAST_PRIORITY) / (times + 1)
            heapq.heappush(self._heap, (-priority, self._rng.random(), key, times))
        return key

    def _next_fresh(self, keys: list[str]) -> str | None:
        while keys:
            key = keys.pop()
            if key not in self._taken:
                return key
        return None

    def _among_top(self, recent: Sequence[str]) -> str:
        best: list[tuple[float, float, str, int]] = []
        while self._heap and len(best) < TOP + LAST:
            entry = heapq.heappop(self._heap)
            _, _, key, times = entry
            if times == self._taken[key]:  # otherwise a later entry has replaced it
                best.append(entry)
        for entry in best:
            heapq.heappush(self._heap, entry)
        priorities = {key: -negated - RECENT * (key in recent) for negated, _, key, _ in best}
        top = sorted(priorities, key=lambda key: -priorities[key])[:TOP]
        return self._rng.choices(top, [max(priorities[key], _LEAST_PRIORITY) for key in top])[0]


def _shares(sizes: dict[str, int], weights: Mapping[str, float] | None) -> dict[str, float]:
    """The weight of each tier that can be drawn from."""
    if weights is None:
        return {tier: sizes[tier] for tier in sorted(sizes)}
    for tier in sizes:
        if not 0 <= weights.get(tier, math.nan) < math.inf:
            raise InputError(f"The tier {tier!r} has no usable weight. Give it a number, 0 or more.")
    shares = {tier: weights[tier] for tier in sorted(sizes) if weights[tier]}
    if sizes and not shares:
        raise InputError(f"Every tier to draw from ({', '.join(sizes)}) has weight 0. Give one a weight above 0.")
    return shares


def _key(name: str) -> str:
    """The id, or a hash of one that could be someone's text."""
    if _PLAIN_ID.fullmatch(name):
        return name
    return "#" + hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:16]
