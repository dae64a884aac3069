"""How often the gate keeps simulated rounds whose true effect is known: python benchmarks/gate.py"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from handicate.evaluation.rule import decide
from handicate.evaluation.sensitivity import detectable
from handicate.evaluation.slices import slice_changes
from handicate.records import ItemScore


@dataclass(frozen=True)
class World:
    """Right-or-wrong answers, of which a share flips in each round."""

    items: int = 200
    gains: tuple[float, ...] = (0.0,)
    """The true gain on each of some equal slices. One gain means no slices."""
    groups: int | None = None
    lean: float = 0.0
    """Each group draws an effect of its own from plus or minus this, which correlates its items."""
    changing: float = 0.25
    base: bool = False
    """Whether the champion differs from the base model, by a round of no gain."""

    def rounds(
        self, count: int, seed: int = 0
    ) -> Iterator[tuple[list[ItemScore], list[ItemScore], list[ItemScore] | None]]:
        rng, index = np.random.default_rng(seed), np.arange(self.items)
        group, part = index * (self.groups or 1) // self.items, index * len(self.gains) // self.items

        @cache
        def score(item: int, right: bool) -> ItemScore:
            labels = {"group": self.groups and f"g{group[item]}", "slice": f"s{part[item]}" if part[-1] else None}
            return ItemScore(id=str(item), score=right, **labels)

        def flipped(right: np.ndarray, gain: np.ndarray | float) -> np.ndarray:
            # Half of the answers are right, so these chances give the share changing and the gain.
            gain = gain + rng.uniform(-self.lean, self.lean, group[-1] + 1)[group]
            return right ^ (rng.random(self.items) < np.where(right, self.changing - gain, self.changing + gain))

        for _ in range(count):
            champion = rng.random(self.items) < 0.5
            sides = [champion, flipped(champion, np.array(self.gains)[part]), flipped(champion, 0.0)]
            old, new, base = ([score(*pair) for pair in enumerate(side.tolist())] for side in sides)
            yield old, new, base if self.base else None

    def kept(self, require: str, count: int) -> float:
        return np.mean(
            [decide(old, new, require, 0.0, base).outcome == "kept" for old, new, base in self.rounds(count)]
        )

    def flagged(self, count: int) -> float:
        """The share of rounds that the slice guard objects to, whatever the rest of the rule says."""
        tested = (slice_changes(old, new, 0.0, base) for old, new, base in self.rounds(count))
        return np.mean([any(change.lost for change in changes) for changes in tested])

    def at_its_limit(self) -> "World":
        """With the gain that the warning calls detectable."""
        gain = detectable(next(self.rounds(1))[0])
        return World(self.items, (gain,), self.groups, changing=max(self.changing, gain))


PROMOTION = {
    "no gain": World(),
    "no gain, 12 correlated groups": World(groups=12, lean=0.25),
    "no gain, 40 correlated groups": World(groups=40, lean=0.25),
    "a loss of 3 points": World(gains=(-0.03,)),
    "a gain of 10 points": World(gains=(0.1,)),
}
FORGETTING = {
    "20 points lost on 1 slice of 3": World(300, (-0.2, 0.2, 0.2), base=True),
    "20 points lost on 1 slice of 20": World(2000, (-0.2, *[0.05] * 19), base=True),
    "20 points lost on 1 slice of 3, 10 groups each": World(300, (-0.2, 0.2, 0.2), groups=30, base=True),
    "20 points lost on 1 slice of 3, 3 groups each": World(300, (-0.2, 0.2, 0.2), groups=9, base=True),
}
HARMLESS = {
    "no change on 2 slices of 100": World(200, (0.0,) * 2, base=True),
    "no change on 5 slices of 40": World(200, (0.0,) * 5, base=True),
    "no change on 40 slices of 25": World(1000, (0.0,) * 40, base=True),
    "no change on 4 slices of 3 correlated groups": World(240, (0.0,) * 4, groups=12, lean=0.25, base=True),
    "5 points gained on 5 slices of 40": World(200, (0.05,) * 5, base=True),
}
SIZES = [World(20), World(80), World(200), World(200, groups=6), World(200, groups=12), World(1000)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1000)
    count = parser.parse_args().rounds

    print("| true effect, on 200 items | kept by `no-regression` | kept by `improvement` |\n| --- | --- | --- |")
    for name, world in PROMOTION.items():
        print(f"| {name} | {world.kept('no-regression', count):.1%} | {world.kept('improvement', count):.1%} |")
    print("\n| true effect | rejected by the slice guard |\n| --- | --- |")
    for name, world in (FORGETTING | HARMLESS).items():
        print(f"| {name} | {world.flagged(count):.1%} |")
    print("\n| items | groups | gain called detectable | kept by `improvement` |\n| --- | --- | --- | --- |")
    for world in map(World.at_its_limit, SIZES):
        kept = world.kept("improvement", count)
        print(f"| {world.items} | {world.groups or 'none'} | {world.gains[0]:.3f} | {kept:.1%} |")


if __name__ == "__main__":
    main()
