"""Curate: each task kind chooses or writes its tasks for the round."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from handicate.config import Config
from handicate.inputs import Inputs
from handicate.run import Run
from handicate.steps.outputs import Curated
from handicate.steps.publish import discard_raw
from handicate.steps.step import Step
from handicate.store.store import ReplayItem
from handicate.tasks.kind import Request
from handicate.tasks.kinds import TaskKinds


def inputs(config: Config, kinds: TaskKinds) -> Inputs:
    return Inputs.joined(kind.inputs() for kind in kinds.configured.values())


def curate(run: Run, number: int) -> Curated | None:
    """Gather the round's tasks. None when the corpus has run out."""
    request = replace(_request(run, number), prune_replay=partial(_prune_replay, run))
    task_set = run.kinds.curate(request)
    if task_set is None:
        return None
    return Curated(task_set=task_set, figures=task_set.figures)


def has_tasks(run: Run, number: int) -> bool:
    """Whether the round would have any. It loads no model, and writes nothing."""
    return all(kind.has_tasks(_request(run, number)) for kind in run.kinds.configured.values())


def _request(run: Run, number: int) -> Request:
    ledger = run.store.ledger()
    return Request(
        run.seeds(number),
        ledger,
        seen_signatures=partial(run.store.signatures, ledger),
        study_state=partial(run.store.study, ledger),
    )


def _prune_replay(run: Run, is_stale: Callable[[ReplayItem], bool]) -> list[ReplayItem]:
    """Text that has left the corpus goes at once, whether or not a round follows and is kept."""
    store = run.store
    buffer = store.get("replay", store.ledger().replay, ReplayItem)
    rest = [item for item in buffer if not is_stale(item)]
    if rest != buffer:
        run.writer.update(replay=run.writer.put("replay", rest))
        discard_raw(run.writer, keep_past=not run.config.discard_raw)
    return store.replay(store.ledger())


STEP = Step(Curated, follows=None, inputs=inputs, run=curate)
