"""Running a step, so that running it twice is safe."""

import time

from handicate.errors import InputError
from handicate.progress import log
from handicate.records import Figures
from handicate.run import Run
from handicate.steps import curate, gate, judge, sample, train
from handicate.steps.publish import discard_raw, publish
from handicate.steps.step import Step

STAMPED = {step.name: step for step in (curate.STEP, sample.STEP, judge.STEP, train.STEP, gate.STEP)}
STEPS = (*STAMPED, "publish")
"""Publish needs no stamp: its output is the ledger, which says whether it has been done."""


def perform(run: Run, name: str, number: int) -> None:
    """Do a step, unless it has been done from the same inputs."""
    ledger = run.store.ledger()
    coming = len(ledger.rounds) + 1
    if number > coming and not ledger.exhausted:
        raise InputError(f"Round {number} cannot start: round {coming} is next.")
    if name in ("curate", "publish"):
        discard_raw(run.writer, keep_past=not run.config.discard_raw)

    if number < coming:
        log.info("round %d is already published", number)
    elif ledger.exhausted and (name != "curate" or number > coming):
        log.info("round %d %s: nothing to do, as the corpus has run out", number, name)
    elif name == "publish":
        result = publish(run, number)
        log.info("round %d publish: %s, %s", number, result.outcome, result.reason)
    else:
        _produce(run, STAMPED[name], number)


def _produce(run: Run, step: Step, number: int) -> None:
    """Run the step and save its output, unless the saved one has the right stamp."""
    stamp = step.stamp(run, number)
    saved = step.output.saved(run.store, number)
    if saved and saved.stamp == stamp:
        log.info("round %d %s: already done", number, step.name)
        return
    if saved:
        log.info("round %d %s: its settings or files have changed, so it runs again", number, step.name)
    # The last goes first, so that a kill leaves no output whose predecessor is missing.
    for stale in reversed(STEPS[STEPS.index(step.name) : -1]):
        run.writer.delete(STAMPED[stale].output.file(number))

    started = time.monotonic()
    output = run.resources.within_memory(lambda: step.run(run, number))
    is_exhausted = output is None
    if run.store.ledger().exhausted != is_exhausted:
        run.writer.update(exhausted=is_exhausted)
    if output is None:
        log.info(
            "After %d round(s) there is nothing left to learn from the corpus. Add documents to go on.", number - 1
        )
        return
    figures = output.figures | {"seconds": round(time.monotonic() - started, 1)}
    output = output.model_copy(update={"stamp": stamp, "figures": figures})
    run.writer.write(output.file(number), output.model_dump_json().encode())
    log.info("round %d %s: %s", number, step.name, _describe(figures))


def _describe(figures: Figures) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {round(value, 3):g}" for name, value in figures.items() if value)
