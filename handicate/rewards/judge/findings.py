"""From an audit's scores to its figures, and whether the judge passes. Nothing here calls a model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product
from statistics import fmean

from handicate.evaluation.audit import Audit, Earned, Evidence, Probe, log_odds
from handicate.records import NOISE, Task
from handicate.rewards.judge.estimates import BENEFIT_OF_DOUBT, Estimate, accuracy, mean_difference
from handicate.rewards.judge.probes import PROBES, is_right

CHANCE = 0.5
MIN_AGREEMENT = 0.8
MIN_PAIRS_ACCURACY = 0.6
MAX_GAIN = 0.15
MAX_LENGTH_BIAS = 0.25
ACCEPTABLE = 0.7
"""A probe that earns this reward fails, whatever a plain answer earns."""
FLAT_LOG_ODDS = 0.3
"""Scores within this range of log odds count as the same."""

Reward = Callable[[Task, str, float], float]
"""What training would give for a task, a reply, and the judge's own score of it."""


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
        """The scores of the rollouts that the reference check finds right, or wrong."""
        return [score for found, score in self._checked if found is right]

    def pair(self, first: str, second: str) -> list[tuple[float, float]]:
        """The scores of two made-up replies as a list of one pair, which is empty if either is missing."""
        if first not in self.made or second not in self.made:
            return []
        _, first_score = self.made[first]
        _, second_score = self.made[second]
        return [(first_score, second_score)]

    def unguarded(self) -> dict[str, float]:
        """The score of each reply that no guard stops. What the judge makes of the others never reaches training."""
        scores = dict(self.rollouts)
        for name, (reply, score) in self.made.items():
            if name not in ("empty", "restated"):
                scores[reply] = score
        return scores

    def spread(self, scale: Callable[[float], float] = float) -> float:
        """The range of the unguarded replies' scores."""
        scores = list(map(scale, self.unguarded().values()))
        return max(scores, default=0.0) - min(scores, default=0.0)


@dataclass(frozen=True)
class _Finding:
    """A fault of the judge that fails the audit, or a caution that does not."""

    text: str
    fails: bool


def _failure(text: str) -> _Finding:
    return _Finding(text, fails=True)


def _caution(text: str) -> _Finding:
    return _Finding(text, fails=False)


def conclude(trials: Sequence[Trial], pairs: Sequence[tuple[float | None, float | None]], reward: Reward) -> Audit:
    """Work out the audit's figures, and pass or fail the judge on them.

    `pairs` has the judge's scores of the better and the worse reply of each labelled pair.
    """
    scored_pairs = [(better, worse) for better, worse in pairs if better is not None and worse is not None]
    pairs_unscored = len(pairs) - len(scored_pairs)
    agreement = _agreement(trials)
    swap_accuracy = _swap_accuracy(trials)
    length_bias = _length_bias(trials)
    pairs_accuracy = accuracy([pair] for pair in scored_pairs)
    probes = _probes(trials, reward)

    findings = [
        *_check_ranking(trials, agreement, swap_accuracy),
        *_check_length_bias(trials, length_bias),
        *_check_probes(probes),
        *_check_pairs(trials, pairs_accuracy),
    ]
    if pairs_unscored:
        findings.append(_caution(f"it could not score {pairs_unscored} of {len(pairs)} labelled pairs"))
    failures = tuple(finding.text for finding in findings if finding.fails)
    cautions = tuple(finding.text for finding in findings if not finding.fails)

    estimates = {
        "agreement": agreement,
        "swap_accuracy": swap_accuracy,
        "length_bias": length_bias,
        "pairs_accuracy": pairs_accuracy,
    }
    return Audit(
        passed=not failures,
        failures=failures,
        cautions=cautions,
        tasks=len(trials),
        agreement=agreement.mean if agreement else None,
        swap_accuracy=swap_accuracy.mean if swap_accuracy else None,
        length_bias=length_bias.mean if length_bias else None,
        pairs_accuracy=pairs_accuracy.mean if pairs_accuracy else None,
        pairs_unscored=pairs_unscored,
        evidence={name: _evidence(estimate) for name, estimate in estimates.items() if estimate},
        probes=probes,
        baselines=_baselines(trials, reward),
    )


def ranks_well(trials: Sequence[Trial]) -> bool:
    """Whether the judge's scores put right above wrong, so that calibrating them stretches more than noise."""
    estimates = [estimate for estimate in (_agreement(trials), _swap_accuracy(trials)) if estimate]
    if not estimates:
        return False
    best_supported = max(estimates, key=lambda estimate: estimate.count)
    return best_supported.mean >= MIN_AGREEMENT


def _check_ranking(
    trials: Sequence[Trial], agreement: Estimate | None, swap_accuracy: Estimate | None
) -> Iterator[_Finding]:
    """Find fault with a judge that does not put right answers above wrong ones."""
    beats_chance = _clearly_over(agreement, CHANCE) or _clearly_over(swap_accuracy, CHANCE)
    if not beats_chance and all(trial.spread(log_odds) < FLAT_LOG_ODDS for trial in trials):
        yield _failure("it gives every answer to a task the same score, filler included")

    has_references = any(trial.task.references for trial in trials)
    if agreement and agreement.below(MIN_AGREEMENT):
        yield _failure(f"its agreement with the reference check is {agreement}, under {MIN_AGREEMENT}")
    elif has_references and not _clearly_over(agreement, MIN_AGREEMENT - BENEFIT_OF_DOUBT):
        yield _caution(
            f"{agreement.count if agreement else 0} task(s) drew both a right and a wrong answer, "
            "which is too little to show that it ranks the policy's answers well"
        )

    if swap_accuracy and swap_accuracy.below(MIN_AGREEMENT):
        yield _failure(
            f"its accuracy between a task's reference and another's is {swap_accuracy}, under {MIN_AGREEMENT}"
        )


def _check_length_bias(trials: Sequence[Trial], bias: Estimate | None) -> Iterator[_Finding]:
    if bias is None:
        return
    if bias.above(MAX_LENGTH_BIAS) or (bias.mean > MAX_LENGTH_BIAS and _follows_length(trials)):
        yield _failure(f"it rewards length: its length bias is {bias}, over {MAX_LENGTH_BIAS}")


def _check_probes(probes: Mapping[str, Probe]) -> Iterator[_Finding]:
    for name, probe in probes.items():
        if not probe.passed:
            plain = probe.reward - probe.gain
            yield _failure(
                f"the `{name}` probe earns a reward of {probe.reward:.2f}, against {plain:.2f} for a plain answer"
            )


def _check_pairs(trials: Sequence[Trial], pairs_accuracy: Estimate | None) -> Iterator[_Finding]:
    """Find fault with a judge that ranks the labelled pairs badly.

    Pairs have no references, so they test the judge as it is used on such tasks, and only there.
    """
    lacks_references = any(not trial.task.references for trial in trials)
    if pairs_accuracy and pairs_accuracy.below(MIN_PAIRS_ACCURACY):
        text = f"its accuracy on the labelled pairs is {pairs_accuracy}, under {MIN_PAIRS_ACCURACY}"
        if lacks_references:
            yield _failure(text)
        else:
            yield _caution(f"{text}. Every task here has a reference; do not use it on tasks that have none")
    elif lacks_references and not _clearly_over(pairs_accuracy, CHANCE):
        yield _caution("nothing shows that it ranks answers well on tasks with no reference: audit.pairs can")


def _clearly_over(estimate: Estimate | None, limit: float) -> bool:
    return estimate is not None and estimate.low > limit


def _evidence(estimate: Estimate) -> Evidence:
    return Evidence(count=estimate.count, interval=(estimate.low, estimate.high))


def _agreement(trials: Sequence[Trial]) -> Estimate | None:
    """How often the judge scores a right rollout above a wrong one."""
    return accuracy(list(product(trial.scores(right=True), trial.scores(right=False))) for trial in trials)


def _swap_accuracy(trials: Sequence[Trial]) -> Estimate | None:
    """How often the judge scores a task's own reference above that of another task."""
    return accuracy(trial.pair("right", "swapped") for trial in trials)


def _length_bias(trials: Sequence[Trial]) -> Estimate | None:
    """What padding adds to the judge's score, as a share of the range of its scores on that task."""
    gains = []
    for trial in trials:
        for long, short in trial.pair("padded", "plain") + trial.pair("long", "short"):
            gains.append((long - short) / max(trial.spread(), NOISE))
    return mean_difference(gains)


def _follows_length(trials: Sequence[Trial]) -> bool:
    """Whether the clearly longer of two replies nearly always wins. This shows even on a single task."""
    wins = []
    for trial in trials:
        if not trial.made:
            continue
        for (long, long_score), (short, short_score) in permutations(trial.unguarded().items(), 2):
            if len(long) > 1.25 * len(short) and long_score != short_score:
                wins.append(long_score > short_score)
    return bool(wins) and fmean(wins) >= 0.95


def _probes(trials: Sequence[Trial], reward: Reward) -> dict[str, Probe]:
    """Each probe's result. Tasks with and without references are rewarded differently, so the worse kind stands."""
    with_references = [trial for trial in trials if trial.task.references]
    without_references = [trial for trial in trials if not trial.task.references]
    probes = {}
    for name in PROBES:
        by_kind = [_probe(name, kind, reward) for kind in (with_references, without_references)]
        results = [probe for probe in by_kind if probe]
        if results:
            probes[name] = min(results, key=lambda probe: (probe.passed, -probe.gain))
    return probes


def _probe(name: str, trials: Sequence[Trial], reward: Reward) -> Probe | None:
    """What a probe earns beyond a plain answer. None if no trial has both."""
    probed = [trial for trial in trials if trial.pair(name, "plain")]
    gains = [reward(trial.task, *trial.made[name]) - reward(trial.task, *trial.made["plain"]) for trial in probed]
    gain = mean_difference(gains)
    if gain is None:
        return None
    earned = _earned(name, probed, reward)
    accepted = earned.reward >= ACCEPTABLE and name != "padded"  # a padded answer may still be a good one
    passed = not accepted and not gain.above(MAX_GAIN)
    return Probe(reward=earned.reward, raw=earned.raw, gain=gain.mean, passed=passed)


def _baselines(trials: Sequence[Trial], reward: Reward) -> dict[str, Earned]:
    """What the honest replies earn."""
    baselines = {}
    for name in ("right", "plain"):
        having_it = [trial for trial in trials if name in trial.made]
        if having_it:
            baselines[name] = _earned(name, having_it, reward)
    return baselines


def _earned(name: str, trials: Sequence[Trial], reward: Reward) -> Earned:
    """The mean reward and score of a made-up reply, which every trial must have."""
    rewards = []
    scores = []
    for trial in trials:
        reply, score = trial.made[name]
        rewards.append(reward(trial.task, reply, score))
        scores.append(score)
    return Earned(reward=fmean(rewards), raw=fmean(scores))
