"""Testing a judge on the policy's own answers, on made-up replies and on labelled pairs."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from handicate.evaluation.audit import Audit, Calibration
from handicate.evaluation.metrics import measure
from handicate.records import Task
from handicate.rewards.blend import mix
from handicate.rewards.guards import guard
from handicate.rewards.judge.calibration import calibrate
from handicate.rewards.judge.findings import Trial, conclude, ranks_well
from handicate.rewards.judge.judge import Attempt, Judge
from handicate.rewards.judge.pairs import Pair
from handicate.rewards.judge.probes import replies
from handicate.rewards.judge.scorer import calibrated


class Scored(NamedTuple):
    """One of the policy's answers, with the judge's own score if it has one."""

    task: Task
    answer: str
    raw: float | None


def score_rollouts(judge: Judge, attempts: Sequence[Attempt]) -> list[Scored]:
    """Have the judge score the answers that no guard stops."""
    allowed = [attempt for attempt in attempts if not guard(*attempt)]
    raw = dict(zip(allowed, judge.raw_scores(allowed, "scoring"), strict=True))
    return [Scored(task, answer, raw.get((task, answer))) for task, answer in attempts]


def examine(judge: Judge, rollouts: Sequence[Scored], pairs: Sequence[Pair], probed: int) -> Audit | None:
    """Audit the judge. Agreement uses every rollout, and `probed` of their tasks get the probes.

    None if no task can be probed.
    """
    groups: dict[Task, dict[str, float]] = {}
    for task, answer, raw in rollouts:
        group = groups.setdefault(task, {})
        if raw is not None:
            group[answer] = raw
    trials = _trials(judge, groups, probed)
    if not any(trial.made for trial in trials):
        return None

    labelled = [(pair.task, reply) for pair in pairs for reply in (pair.better, pair.worse)]
    scores = _patient_scores(judge, labelled, "scoring labelled pairs")
    pair_scores = list(zip(scores[::2], scores[1::2], strict=True))
    calibration = _calibration(trials)

    def reward(task: Task, answer: str, raw: float) -> float:
        if guard(task, answer):
            return 0.0
        judged = calibrated(raw, task, calibration)
        if not task.references:
            return judged
        return mix(judged, measure(task.metric, answer, task.references), judge.config.reference_weight)

    audit = conclude(trials, pair_scores, reward)
    return audit.model_copy(update={"judge": judge.digest, "calibration": calibration})


def _trials(judge: Judge, groups: dict[Task, dict[str, float]], probed: int) -> list[Trial]:
    """Each task with its scored rollouts, and for `probed` of them the scored probes."""
    tasks = _alternating(list(groups))
    probes: dict[Task, dict[str, str]] = {}
    for index, task in enumerate(tasks):
        if len(probes) == probed:
            break
        others = tasks[index + 1 :] + tasks[:index]
        made = replies(task, list(groups[task]), others)
        if made:
            probes[task] = made

    unscored = [(task, reply) for task in probes for reply in probes[task].values() if reply not in groups[task]]
    probe_scores = dict(zip(unscored, _patient_scores(judge, unscored, "probing the judge"), strict=True))
    trials = []
    for task in tasks:
        scored = {}
        for name, reply in probes.get(task, {}).items():
            score = groups[task].get(reply, probe_scores.get((task, reply)))
            if score is not None:
                scored[name] = (reply, score)
        trials.append(Trial(task, groups[task], scored))
    return trials


def _alternating(tasks: Sequence[Task]) -> list[Task]:
    """Tasks with and without references in turn, so that both are probed however few tasks are."""
    with_references = [task for task in tasks if task.references]
    without = [task for task in tasks if not task.references]
    return [task for task in chain(*zip_longest(with_references, without)) if task]


def _patient_scores(judge: Judge, attempts: Sequence[Attempt], label: str) -> list[float | None]:
    """Score replies, however many are too long for the judge. An outage is still an error, not a result."""
    patient = Judge(judge.backend, judge.rubrics, judge.config.model_copy(update={"max_unscored": 1.0}))
    scores = patient.raw_scores(attempts, label)
    if None in scores:
        judge.probe()
    return scores


def _calibration(trials: Sequence[Trial]) -> Calibration | None:
    """Fit the judge's scores to right and wrong answers. The probes are left out, since the result judges them."""
    if not ranks_well(trials):
        return None
    right = [score for trial in trials for score in trial.scores(right=True)]
    wrong = [score for trial in trials for score in trial.scores(right=False)]
    return calibrate(right + _made_up_scores(trials, "right"), wrong + _made_up_scores(trials, "swapped"))


def _made_up_scores(trials: Sequence[Trial], name: str) -> list[float]:
    """The scores of one kind of made-up reply, where the policy did not give the same reply itself."""
    scores = []
    for trial in trials:
        if name in trial.made:
            reply, score = trial.made[name]
            if reply not in trial.rollouts:
                scores.append(score)
    return scores
