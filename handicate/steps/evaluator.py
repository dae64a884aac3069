"""Scoring adapters on the eval. Results are saved, so each adapter is scored once."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import NamedTuple

from handicate.config import Config
from handicate.data.questions import as_task
from handicate.errors import HandicateError
from handicate.evaluation import metrics
from handicate.evaluation.rule import in_common, incomparable
from handicate.evaluation.sealed import Look
from handicate.evaluation.statistics import compare, summarise
from handicate.inputs import Inputs
from handicate.records import Adapter, EvalItem, ItemScore, Trajectory, digest
from handicate.resource_inputs import metric_inputs, policy_inputs
from handicate.resources import Resources
from handicate.store.writer import Writer
from handicate.tasks.kinds import TaskKinds


class Results(NamedTuple):
    """One adapter's scores, and the key that they are saved under. An item that was left unscored is not listed."""

    key: str
    scores: list[ItemScore]


def scoring_inputs(config: Config, kinds: TaskKinds) -> Inputs:
    """What decides an adapter's scores on the frozen eval."""
    metric = Inputs.of("eval.metric", values=[metrics.VERSION]) | metric_inputs(config.eval.metric)
    return metric | policy_inputs(config) | kinds.rollout_inputs()


class Evaluator:
    """Has an adapter attempt eval items greedily, and scores the attempts."""

    def __init__(self, resources: Resources, kinds: TaskKinds, writer: Writer, eval_file: str | None = None) -> None:
        """`eval_file` is the hash of the eval's stored copy, if that is not yet the ledger's."""
        self.resources = resources
        self.kinds = kinds
        self.writer = writer
        self.eval_file = eval_file

    def score(self, adapter: Adapter | None, items: Sequence[EvalItem], name: str) -> Results:
        """An adapter's results, or with None the base model's. `name` is for the progress bar."""
        key = self._key(adapter, items)
        store = self.writer.store
        scores = store.sound_scores(key, store.ledger().score_means().get(key))
        if not scores:
            self.resources.policy.use(adapter)
            scores = attempt_and_score(self.resources, self.kinds, items, name)
            self.writer.put_scores(key, scores)
        return Results(key, scores)

    def look(self, adapter: Adapter | None, sealed: Sequence[EvalItem], champion: int, after_round: int) -> Look | None:
        """Compare the champion with the base model on the sealed items. None if nothing is sealed."""
        if not sealed:
            return None
        base = self.score(None, sealed, "base model on the sealed items")
        final = self.score(adapter, sealed, "champion on the sealed items")
        before, after = in_common(base.scores, final.scores)
        problem = incomparable(before, after)
        if problem:
            raise HandicateError(f"The sealed part of the eval cannot be scored: {problem}. Mend what scores it.")
        change = compare(before, after)
        return Look(
            after_round=after_round,
            champion=champion,
            items=len(after),
            baseline=summarise(base.scores)["score"],
            score=summarise(final.scores)["score"],
            delta=change.delta,
            interval=change.interval,
            baseline_scores=base.key,
            scores=final.key,
            eval_version=self.writer.store.ledger().eval_version,
        )

    def _key(self, adapter: Adapter | None, items: Sequence[EvalItem]) -> str:
        """A hash of everything that could change the results."""
        resources = self.resources
        frozen = self.writer.store.ledger().eval
        return digest(
            adapter and adapter.digest,
            self.eval_file or (frozen and frozen.file),
            [item.id for item in items],
            scoring_inputs(resources.config, self.kinds).digest(resources.config),
            resources.policy_ref.revision,
            resources.hardware.name,
            resources.engine_name(),
            version("handicate"),
        )


def attempt_and_score(resources: Resources, kinds: TaskKinds, items: Sequence[EvalItem], name: str) -> list[ItemScore]:
    """Have the policy attempt the items greedily, with the adapter that it has now, and score the attempts."""
    config = resources.config.eval
    attempts: list[Trajectory] = []
    for rollouts, tasks in kinds.batches(as_task(item, config) for item in items).items():
        attempts += rollouts.roll_out(tasks, label=f"scoring the {name}")
    return score_attempts(resources, items, attempts, name)


def score_attempts(
    resources: Resources, items: Sequence[EvalItem], attempts: Sequence[Trajectory], name: str
) -> list[ItemScore]:
    config = resources.config.eval
    scored = {attempt.task.id: attempt for attempt in resources.scorers.for_gate().with_scores(attempts)}
    scores = [_item_score(item, scored[item.id]) for item in items if scored[item.id].score.value is not None]
    if not scores:
        raise HandicateError(
            f"eval.metric: {config.metric} gave the {name} no score on any item. Mend it, then run again to resume."
        )
    return scores


def _item_score(item: EvalItem, attempt: Trajectory) -> ItemScore:
    assert attempt.score.value is not None
    contains: float | None = attempt.score.solved
    if attempt.task.references:
        contains = metrics.measure("contains", attempt.answer, attempt.task.references)
    return ItemScore(
        id=item.id,
        score=attempt.score.value,
        group=item.group,
        slice=item.slice,
        answer=attempt.answer,
        contains=contains,
        solved=attempt.score.solved,
    )
