"""Rounds of the six steps, in this process."""

from contextlib import closing

from handicate import preflight
from handicate.config import Config
from handicate.errors import InputError
from handicate.evaluation.sensitivity import sensitivity
from handicate.outages import storage_patience
from handicate.progress import log
from handicate.run import NodeRunner, Run
from handicate.steps.gate import look_if_ended
from handicate.steps.publish import check_repo, discard_raw, push_owed
from handicate.steps.runner import STEPS, perform
from handicate.stopping import ending_cleanly
from handicate.store.recovery import reconcile
from handicate.store.result import Result
from handicate.store.writer import writing

__all__ = ["STEPS", "Result", "run", "step"]


@ending_cleanly()
def run(config: Config) -> Result:
    """Run or resume until the store holds `config.rounds` rounds, or the corpus runs out."""
    with storage_patience(config.patience):
        context = Run(config)
        with closing(context.resources):
            return _run(context)


def _run(context: Run) -> Result:
    config = context.config
    preflight.check_nodes(context)
    preflight.check_store(context)
    is_new = context.store.ledger().eval is None
    if is_new:  # a first run that cannot start leaves nothing behind
        _prepare(context)
    with writing(context.store) as context.writer:
        reconcile(context.writer)
        discard_raw(context.writer, keep_past=not config.discard_raw)
        done = len(context.store.ledger().rounds)
        if done >= config.rounds:
            preflight.note_reviews(context)
            log.info("All %d round(s) are done. Raise `rounds` to go on.", done)
            push_owed(config.publish, context.writer, config.rounds)
        else:
            if not is_new:
                _prepare(context)
            preflight.check_store(context)
            preflight.pin(context.resources, context.eval_items, context.writer)
            preflight.note_reviews(context)
            _rounds(context, range(done + 1, config.rounds + 1))
        look_if_ended(context)
    return Result.of(context.store)


def _rounds(context: Run, numbers: range) -> None:
    for number in numbers:
        for name in STEPS:
            perform(context, name, number)
            if context.store.ledger().exhausted:
                break
        push_owed(context.config.publish, context.writer, context.config.rounds)
        if context.store.ledger().exhausted:
            return


def _prepare(context: Run) -> None:
    """Check all that training will need, and load the models."""
    config = context.config
    _check_without_policy(context)
    preflight.check_policy(context)
    check_repo(config.publish, context.store.ledger())
    judge = (config.judge.url or config.judge.model) if config.needs_judge else "not needed"
    log.info("policy %s on %s, judge %s", config.policy.model, context.resources.hardware.name, judge)
    log.info("%s", sensitivity(context.eval_parts.open))


def _check_without_policy(context: Run) -> None:
    preflight.check_data(context, online=True)
    preflight.check_functions(context.resources, context.eval_items, online=True)
    preflight.check_judge(context.resources)


@ending_cleanly()
def step(config: Config, name: str, number: int, attempt: str | None = None, nodes: NodeRunner | None = None) -> None:
    """Run one step. Calls that share an `attempt` hold the store's lease from the first until `publish`.

    `nodes` is internal: the pipelines start a TrainJob through it.
    """
    if name not in STEPS:
        raise InputError(f"Unknown step {name!r}. The steps are {', '.join(STEPS)}.")
    if number < 1:
        raise InputError("Rounds are counted from 1.")
    with storage_patience(config.patience):
        context = Run(config, nodes)
        with closing(context.resources):
            _step(context, name, number, attempt)


def _step(context: Run, name: str, number: int, attempt: str | None) -> None:
    config = context.config
    if name == "train":
        preflight.check_nodes(context)
    preflight.check_store(context)
    if context.store.ledger().eval is None:
        if (name, number) != ("curate", 1):
            raise InputError(f"{config.store}: this run has not begun. Start with `curate` of round 1.")
        _check_without_policy(context)
        if config.needs_judge and not config.judge.url:  # otherwise this step may have too small a machine
            preflight.check_policy(context)
    if name == "curate":
        check_repo(config.publish, context.store.ledger())
    with writing(context.store, attempt) as context.writer:
        context.writer.hand_on = attempt is not None
        preflight.check_store(context)
        if name == "curate":
            reconcile(context.writer)
        if name != "publish":
            preflight.pin(context.resources, context.eval_items, context.writer)
        if name == "curate":
            preflight.note_reviews(context)
        if name == "sample" and number == len(context.store.ledger().rounds) + 1 == 1:
            preflight.check_policy(context)
        perform(context, name, number)
        ledger = context.store.ledger()
        if number <= len(ledger.rounds) or ledger.exhausted:
            context.writer.hand_on = False
            if name == "gate":
                look_if_ended(context)
        if name == "publish":
            push_owed(config.publish, context.writer, config.rounds)
