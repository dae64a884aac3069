"""From an audit's scores to its figures, and whether the judge passes. Nothing here calls a model."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from statistics import fmean

from handicate.evaluation.audit import Audit, Earned, Evidence, Probe, log_odds
from handicate.records import Task
from handicate.rewards.judge.probes import PROBES, is_right
from handicate.rewards.judge.reward import MIN_SPREAD

CHANCE = 0.5
MIN_AGREEMENT, MIN_PAIRS_ACCURACY = 0.8, 0.6
MAX_GAIN, MAX_LENGTH_BIAS = 0.15, 0.25
BENEFIT_OF_DOUBT = 0.15
"""A figure past its limit fails, unless its interval reaches this far to the good side of the limit."""
ACCEPTABLE = 0.7
FLAT_LOG_ODDS = 0.3
USUAL_SPREAD = 0.3
"""About how much a figure varies from task to task."""


@dataclass(frozen=True)
class Trial:
    """One task, with the judge's own scores of the policy's answers and of the made-up replies."""

    task: Task
    rollouts: Mapping[str, float]
    made: Mapping[str, tuple[str, float]]
    """By name, each reply and its score."""

    @cached_property
    def _checked(self) -> list[tuple[bool | None, float]]:
        return [(is_right(self.task, answer), score) for answer, score in self.rollouts.items()]

    def scores(self, *, right: bool) -> list[float]:
        return [score for found, score in self._checked if found is right]

    def pair(self, first: str, second: str) -> list[tuple[float, float]]:
        return [(self.made[first][1], self.made[second][1])] if {first, second} <= self.made.keys() else []

    def unguarded(self) -> dict[str, float]:
        """What the judge makes of a guarded reply never reaches training."""
        return dict(self.rollouts) | dict(one for name, one in self.made.items() if name not in ("empty", "restated"))

    def spread(self, scale: Callable[[float], float] = float) -> float:
        scores = list(map(scale, self.unguarded().values()))
        return max(scores, default=0.0) - min(scores, default=0.0)


Reward = Callable[[Task, str, float], float]


@dataclass(frozen=True)
class _Estimate:
    mean: float
    low: float
    high: float
    count: int

    def __str__(self) -> str:
        return f"{self.mean:.2f} (95% interval {self.low:.2f} to {self.high:.2f})"

    def below(self, least: float) -> bool:
        return self.mean < least and self.high < least + BENEFIT_OF_DOUBT

    def above(self, most: float) -> bool:
        return self.mean > most and self.low > most - BENEFIT_OF_DOUBT


def _estimate(values: Sequence[float], least: float) -> _Estimate | None:
    """A t interval, with two imagined values of the usual spread: a few equal values do not make a certainty."""
    from scipy.special import stdtrit  # slow to import

    if not (count := len(values)):
        return None
    mean = fmean(values)
    variance = (sum((value - mean) ** 2 for value in values) + 2 * USUAL_SPREAD**2) / (count + 1)
    margin = float(stdtrit(count + 1, 0.975)) * math.sqrt(variance / count)
    return _Estimate(mean, max(least, mean - margin), min(1.0, mean + margin), count)


def _accuracy(groups: Iterable[Sequence[tuple[float, float]]]) -> _Estimate | None:
    """How often the first score of a pair is the higher, with a tie as half. Each group is one observation."""
    return _estimate([fmean((a > b) + (a == b) / 2 for a, b in pairs) for pairs in groups if pairs], least=0.0)


def _difference(values: Sequence[float]) -> _Estimate | None:
    return _estimate(values, least=-1.0)


def _agreement(trials: Sequence[Trial]) -> _Estimate | None:
    return _accuracy([(a, b) for a in one.scores(right=True) for b in one.scores(right=False)] for one in trials)


def _length_bias(trials: Sequence[Trial]) -> _Estimate | None:
    """What padding adds to the judge's score, as a share of the range of its scores on that task."""
    return _difference(
        [
            (long - short) / max(one.spread(), MIN_SPREAD)
            for one in trials
            for long, short in one.pair("padded", "plain") + one.pair("long", "short")
        ]
    )


def _follows_length(trials: Sequence[Trial]) -> bool:
    """Whether the clearly longer of two replies nearly always wins. This shows even on a single task."""
    wins = [
        long_score > short_score
        for one in trials
        if one.made
        for (long, long_score), (short, short_score) in permutations(one.unguarded().items(), 2)
        if len(long) > 1.25 * len(short) and long_score != short_score
    ]
    return bool(wins) and fmean(wins) >= 0.95


def _earned(name: str, trials: Sequence[Trial], reward: Reward) -> Earned:
    made = [(one.task, *one.made[name]) for one in trials if name in one.made]
    return Earned(reward=fmean(reward(*one) for one in made), raw=fmean(raw for *_, raw in made))


def _probe(name: str, trials: Sequence[Trial], reward: Reward) -> Probe | None:
    """Tasks with and without references are rewarded differently, so the worse of the two kinds stands."""
    found = []
    for checked in (True, False):
        kind = [one for one in trials if bool(one.task.references) == checked and one.pair(name, "plain")]
        gains = [reward(one.task, *one.made[name]) - reward(one.task, *one.made["plain"]) for one in kind]
        if gain := _difference(gains):
            earned = _earned(name, kind, reward)
            accepted = earned.reward >= ACCEPTABLE and name != "padded"  # a padded answer may still be a good one
            found.append(Probe(**dict(earned), gain=gain.mean, passed=not accepted and not gain.above(MAX_GAIN)))
    return min(found, key=lambda probe: (probe.passed, -probe.gain), default=None)


def ranks_well(trials: Sequence[Trial]) -> bool:
    """Whether the judge's scores put right above wrong, so that calibrating them stretches more than noise."""
    found = [one for one in (_agreement(trials), _accuracy(one.pair("right", "swapped") for one in trials)) if one]
    return bool(found) and max(found, key=lambda one: one.count).mean >= MIN_AGREEMENT


def conclude(trials: Sequence[Trial], pairs: Sequence[tuple[float | None, float | None]], reward: Reward) -> Audit:
    """`pairs` has the judge's scores of the better and the worse reply of each labelled pair."""
    scored = [(better, worse) for better, worse in pairs if better is not None and worse is not None]
    agreement, swap = _agreement(trials), _accuracy(one.pair("right", "swapped") for one in trials)
    length, labelled = _length_bias(trials), _accuracy([pair] for pair in scored)
    probes = {name: probe for name in PROBES if (probe := _probe(name, trials, reward))}
    unchecked = any(not one.task.references for one in trials)
    failures, cautions = [], []

    ranked = any(one and one.low > CHANCE for one in (agreement, swap))
    if not ranked and all(one.spread(log_odds) < FLAT_LOG_ODDS for one in trials):
        failures.append("it gives every answer to a task the same score, filler included")
    if agreement and agreement.below(MIN_AGREEMENT):
        failures.append(f"its agreement with the reference check is {agreement}, under {MIN_AGREEMENT}")
    elif any(one.task.references for one in trials) and not (
        agreement and agreement.low > MIN_AGREEMENT - BENEFIT_OF_DOUBT
    ):
        cautions.append(
            f"{agreement.count if agreement else 0} task(s) drew both a right and a wrong answer, "
            "which is too little to show that it ranks the policy's answers well"
        )
    if swap and swap.below(MIN_AGREEMENT):
        failures.append(f"its accuracy between a task's reference and another's is {swap}, under {MIN_AGREEMENT}")
    if length and (length.above(MAX_LENGTH_BIAS) or (length.mean > MAX_LENGTH_BIAS and _follows_length(trials))):
        failures.append(f"it rewards length: its length bias is {length}, over {MAX_LENGTH_BIAS}")
    failures += [
        f"the `{name}` probe earns a reward of {probe.reward:.2f}, against {probe.reward - probe.gain:.2f} "
        "for a plain answer"
        for name, probe in probes.items()
        if not probe.passed
    ]

    # Pairs have no references, so they test the judge as it is used on such tasks, and only there.
    if labelled and labelled.below(MIN_PAIRS_ACCURACY):
        finding = f"its accuracy on the labelled pairs is {labelled}, under {MIN_PAIRS_ACCURACY}"
        if unchecked:
            failures.append(finding)
        else:
            cautions.append(f"{finding}. Every task here has a reference; do not use it on tasks that have none")
    elif unchecked and not (labelled and labelled.low > CHANCE):
        cautions.append("nothing shows that it ranks answers well on tasks with no reference: audit.pairs can")
    if len(scored) < len(pairs):
        cautions.append(f"it could not score {len(pairs) - len(scored)} of {len(pairs)} labelled pairs")

    figures = {"agreement": agreement, "swap_accuracy": swap, "length_bias": length, "pairs_accuracy": labelled}
    return Audit(
        passed=not failures,
        failures=tuple(failures),
        cautions=tuple(cautions),
        tasks=len(trials),
        agreement=agreement.mean if agreement else None,
        swap_accuracy=swap.mean if swap else None,
        length_bias=length.mean if length else None,
        pairs_accuracy=labelled.mean if labelled else None,
        pairs_unscored=len(pairs) - len(scored),
        evidence={
            name: Evidence(count=one.count, interval=(one.low, one.high)) for name, one in figures.items() if one
        },
        probes=probes,
        baselines={
            name: _earned(name, trials, reward) for name in ("right", "plain") if any(name in t.made for t in trials)
        },
    )
