"""Curate: each task kind chooses or writes its tasks for the round."""

from functools import partial

from handicate.config import Config
from handicate.inputs import Inputs
from handicate.run import Run
from handicate.steps.outputs import Curated
from handicate.steps.step import Step
from handicate.tasks.kind import Request
from handicate.tasks.kinds import TaskKinds


def inputs(config: Config, kinds: TaskKinds) -> Inputs:
    return Inputs.joined(kind.inputs() for kind in kinds.configured.values())


def curate(run: Run, number: int) -> Curated | None:
    """Gather the round's tasks. None when the corpus has run out."""
    ledger = run.store.ledger()
    request = Request(run.seeds(number), ledger, seen_signatures=partial(run.store.signatures, ledger))
    task_set = run.kinds.curate(request)
    if task_set is None:
        return None
    return Curated(task_set=task_set, figures=task_set.figures)


STEP = Step(Curated, follows=None, inputs=inputs, run=curate)
