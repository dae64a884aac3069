"""Running a step so that running it twice is safe."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from handicate.errors import InputError
from handicate.progress import log
from handicate.records import Figures, digest
from handicate.run import Run
from handicate.steps.curate import curate
from handicate.steps.gate import gate
from handicate.steps.judge import judge
from handicate.steps.outputs import Curated, Gated, Judged, Output, Sampled, Trained
from handicate.steps.publish import discard_raw, publish
from handicate.steps.sample import sample
from handicate.steps.train import SETTINGS as TRAIN_SETTINGS
from handicate.steps.train import train


@dataclass(frozen=True)
class _Step:
    function: Callable[[Run, int], Output | None]
    output: type[Output]
    settings: dict[str, bool | set[str]]
    """What its result depends on, besides the steps before it."""


_STEPS = {
    "curate": _Step(
        curate,
        Curated,
        {
            "seed": True,
            "corpus": True,
            "prompts": True,
            "curate": True,
            "judge": {"model", "max_new_tokens"},
            "environment": {"name", "scenarios", "tiers", "share", "episodes"},
        },
    ),
    "sample": _Step(
        sample,
        Sampled,
        {
            "policy": {"model", "system_prompt", "max_new_tokens", "max_prompt_tokens"},
            "train": {"generations", "sampled_tasks", "temperature"},
            "environment": {"max_turns", "max_tokens", "turn_tokens"},
        },
    ),
    "judge": _Step(
        judge, Judged, {"judge": {"url", "extra_body", "accept_threshold", "reference_weight"}, "audit": True}
    ),
    "train": _Step(train, Trained, TRAIN_SETTINGS),
    "gate": _Step(gate, Gated, {"eval": {"metric", "tolerance", "require"}}),
}
STEPS = (*_STEPS, "publish")


def perform(run: Run, name: str, number: int) -> None:
    """Do a step, unless it has been done with the same settings."""
    ledger = run.store.ledger()
    if number > len(ledger.rounds) + 1 and not ledger.exhausted:
        raise InputError(f"Round {number} cannot start: round {len(ledger.rounds) + 1} is next.")
    if name in ("curate", "publish"):
        discard_raw(run)
    if number <= len(ledger.rounds):
        log.info("round %d is already published", number)
    elif ledger.exhausted and (name != "curate" or number > len(ledger.rounds) + 1):
        log.info("round %d %s: nothing to do, as the corpus has run out", number, name)
    elif name == "publish":
        result = publish(run, number)
        log.info("round %d publish: %s, %s", number, result.outcome, result.reason)
    else:
        _produce(run, name, number)


def _produce(run: Run, name: str, number: int) -> None:
    step, ledger = _STEPS[name], run.store.ledger()
    settings = run.config.model_dump(mode="json", include=step.settings)
    stamp = digest(ledger.champion, run.rubrics.digest, settings)
    if (saved := step.output.saved(run, number)) and saved.stamp == stamp:
        log.info("round %d %s: already done", number, name)
        return
    position = STEPS.index(name)
    if position:
        _STEPS[STEPS[position - 1]].output.load(run, number)  # fails before any model loads
    for stale in reversed(STEPS[position:-1]):
        run.writer.delete(_STEPS[stale].output.file(number))

    started = time.monotonic()
    output = step.function(run, number)
    if ledger.exhausted != (output is None):
        run.writer.update(exhausted=output is None)
    if output is None:
        log.info("The corpus has run out after %d round(s). Add documents to go on.", number - 1)
        return
    figures = output.figures | {"seconds": round(time.monotonic() - started, 1)}
    output = output.model_copy(update={"stamp": stamp, "figures": figures})
    run.writer.write(output.file(number), output.model_dump_json().encode())
    log.info("round %d %s: %s", number, name, _describe(figures))


def _describe(figures: Figures) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {round(value, 3):g}" for name, value in figures.items() if value)
