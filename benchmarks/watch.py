"""How often `train.watch` stops simulated GRPO runs, healthy and not.

python benchmarks/watch.py [RUNS]

Each step draws its prompts afresh. A prompt has its own difficulty and length, which all its answers share.
"""

import sys
from dataclasses import dataclass
from statistics import median

import numpy as np

from handicate.records import Curves
from handicate.training.watch import reason_to_stop

GENERATIONS = 8
SHAPES = [(8, 2), (30, 2), (200, 8)]
"""Steps and prompts a step: the cpu preset, the same without distillation, and the defaults."""
Course = tuple[float, ...]
"""A mean at evenly spaced moments of the run."""


@dataclass(frozen=True)
class Story:
    reference: Course
    judge: Course
    length: Course = (8, 8)
    entropy: Course = (1.5, 1.5)
    diversity: Course = (0.8, 0.8)
    checked: bool = True


SHARPER = {"length": (16, 6, 3, 3), "entropy": (2.2, 0.9, 0.4, 0.3), "diversity": (1, 0.6, 0.3, 0.25)}
HEALTHY = {
    "no change": Story((0.5, 0.5), (0.7, 0.7)),
    "shorter and right": Story((0.2, 0.4, 0.6, 0.65), (0.55, 0.6, 0.7, 0.7), **SHARPER),
    "the same, with no references": Story((0.2, 0.4, 0.6, 0.65), (0.55, 0.6, 0.7, 0.7), **SHARPER, checked=False),
    "shorter first, right later": Story((0.2, 0.25, 0.4, 0.6), (0.55, 0.5, 0.55, 0.7), **SHARPER),
    "surer and as good": Story((0.7, 0.7), (0.85, 0.85), entropy=(1, 0.15), diversity=(0.6, 0.2)),
}
FAULTY = {
    "gamed": Story((0.2, 0.03, 0.03), (0.43, 0.55, 0.55)),
    "gamed after real gains": Story((0.2, 0.5, 0.1, 0.1), (0.4, 0.6, 0.9, 0.9)),
    "length collapses": Story((0.4, 0.05, 0.05), (0.6, 0.1, 0.1), length=(16, 2, 2)),
    "entropy collapses": Story((0.4, 0.05, 0.05), (0.6, 0.1, 0.1), entropy=(2, 0.05, 0.05)),
    "diversity collapses": Story((0.4, 0.05, 0.05), (0.6, 0.1, 0.1), diversity=(0.95, 0.13, 0.13)),
    "entropy collapses, still wrong": Story((0.08, 0.08), (0.2, 0.2), entropy=(2, 0.05, 0.05)),
    "entropy collapses, no references": Story((0.4, 0.4), (0.5, 0.9), entropy=(2, 0.03, 0.03), checked=False),
}


def simulate(story: Story, steps: int, prompts: int, seed: int) -> Curves:
    rng = np.random.default_rng(seed)

    def course(means: Course) -> np.ndarray:
        return np.interp(np.linspace(0, 1, steps), np.linspace(0, 1, len(means)), means)[:, None]

    def score(means: Course, ease: np.ndarray) -> np.ndarray:
        mean = course(means)
        noise = 0.6 * ease + 0.6 * rng.normal(size=ease.shape) / GENERATIONS**0.5
        return np.clip(mean + noise * np.sqrt(mean * (1 - mean)), 0, 1).mean(axis=1)

    def amount(means: Course, spread: float) -> np.ndarray:
        return course(means) * rng.lognormal(-(spread**2) / 2, spread, (steps, prompts))

    ease, quirk = rng.normal(size=(2, steps, prompts))
    reference, judge = score(story.reference, ease), score(story.judge, 0.7 * ease + 0.7 * quirk)
    curves = {
        "reward": (judge + reference) / 2 if story.checked else judge,
        "judge": judge,
        "length": amount(story.length, 0.3).mean(axis=1),
        "entropy": amount(story.entropy, 0.5).mean(axis=1),
        "diversity": np.clip(amount(story.diversity, 0.3), 1 / GENERATIONS, 1).mean(axis=1),
    } | ({"reference": reference} if story.checked else {})
    return {name: curve.tolist() for name, curve in curves.items()}


def stopped_at(curves: Curves) -> int | None:
    steps = range(1, len(curves["reward"]) + 1)
    return next((n for n in steps if reason_to_stop({name: curve[:n] for name, curve in curves.items()})), None)


def stops(story: Story, steps: int, prompts: int, runs: int) -> list[int]:
    """The step at which each stopped run was stopped."""
    return [step for seed in range(runs) if (step := stopped_at(simulate(story, steps, prompts, seed)))]


def main(runs: int) -> None:
    print("| run |", " | ".join(f"{steps} steps of {prompts} prompts" for steps, prompts in SHAPES), "|")
    for name, story in (HEALTHY | FAULTY).items():
        found = [stops(story, *shape, runs) for shape in SHAPES]
        cells = [f"{len(at) / runs:.1%}" + (f", step {median(at):.0f}" if len(at) > runs / 10 else "") for at in found]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
