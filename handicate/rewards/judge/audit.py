"""Testing a judge on the policy's own answers, on made-up replies and on labelled pairs."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from handicate.evaluation.audit import Audit, Calibration
from handicate.records import Task
from handicate.rewards.judge.calibration import calibrate
from handicate.rewards.judge.findings import Trial, conclude, ranks_well
from handicate.rewards.judge.judge import Attempt, Judge
from handicate.rewards.judge.pairs import Pair
from handicate.rewards.judge.probes import replies

Scored = tuple[Task, str, float | None]
"""A rollout with the judge's own score, if it has one."""


def examine(judge: Judge, rollouts: Sequence[Scored], pairs: Sequence[Pair], probed: int) -> Audit | None:
    """Agreement uses every rollout, and `probed` of their tasks get the probes. None if no task can be probed."""
    groups: dict[Task, dict[str, float]] = {task: {} for task, *_ in rollouts}
    for task, answer, score in rollouts:
        if score is not None:
            groups[task][answer] = score
    trials = _trials(judge, groups, probed)
    if not any(one.made for one in trials):
        return None
    attempts = [(pair.task, reply) for pair in pairs for reply in (pair.better, pair.worse)]
    scores = _scores(judge, attempts, "scoring labelled pairs")

    rewarding = Judge(judge.backend, judge.rubrics, judge.config)
    rewarding.calibration = _calibration(trials)
    audit = conclude(
        trials,
        list(zip(scores[::2], scores[1::2], strict=True)),
        lambda task, answer, score: rewarding.verdict(task, answer, score).reward or 0.0,
    )
    return audit.model_copy(update={"judge": judge.digest, "calibration": rewarding.calibration})


def _trials(judge: Judge, groups: dict[Task, dict[str, float]], probed: int) -> list[Trial]:
    kinds = ([task for task in groups if bool(task.references) == checked] for checked in (True, False))
    tasks = [task for task in chain(*zip_longest(*kinds)) if task]  # both kinds, however few tasks are probed
    made: dict[Task, dict[str, str]] = {}
    for index, task in enumerate(tasks):
        if len(made) < probed and (found := replies(task, list(groups[task]), tasks[index + 1 :] + tasks[:index])):
            made[task] = found
    attempts = [(task, reply) for task in made for reply in made[task].values() if reply not in groups[task]]
    scores = dict(zip(attempts, _scores(judge, attempts, "probing the judge"), strict=True))

    def scored(task: Task) -> dict[str, tuple[str, float]]:
        named = made.get(task, {}).items()
        found = ((name, reply, groups[task].get(reply, scores.get((task, reply)))) for name, reply in named)
        return {name: (reply, score) for name, reply, score in found if score is not None}

    return [Trial(task, groups[task], scored(task)) for task in tasks]


def _scores(judge: Judge, attempts: Sequence[Attempt], label: str) -> list[float | None]:
    """A reply that is too long for the judge stays unscored, however many are. An outage is an error, not a result."""
    patient = Judge(judge.backend, judge.rubrics, judge.config.model_copy(update={"max_unscored": 1.0}))
    scores = patient.raw_scores(attempts, label)
    if None in scores:
        judge.probe()
    return scores


def _calibration(trials: Sequence[Trial]) -> Calibration | None:
    """The probes are left out of the fit, since they are judged by its result."""
    if not ranks_well(trials):
        return None
    right, wrong = (
        [score for one in trials for score in one.scores(right=is_right)]
        + [one.made[name][1] for one in trials if name in one.made and one.made[name][0] not in one.rollouts]
        for is_right, name in ((True, "right"), (False, "swapped"))
    )
    return calibrate(right, wrong)
