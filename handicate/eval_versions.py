"""Replacing a store's eval with a new version, so that the eval can follow the documents."""

from collections.abc import Sequence

from handicate import preflight
from handicate.config import Config
from handicate.data.contamination import EvalGuard
from handicate.data.evals import count_unreviewed, eval_digest, same_eval
from handicate.data.prompts import read_prompts
from handicate.data.sources import is_readable
from handicate.errors import InputError
from handicate.evaluation.sealed import Parts, split_anew
from handicate.evaluation.statistics import summarise
from handicate.progress import log
from handicate.records import EvalItem
from handicate.run import Run
from handicate.steps.evaluator import Evaluator
from handicate.steps.outputs import Gated
from handicate.stopping import ending_cleanly
from handicate.store.ledger import EvalPin, Ledger, Standing
from handicate.store.store import Store
from handicate.store.writer import writing


@ending_cleanly()
def set_eval(config: Config) -> EvalPin | None:
    """Make the config's eval the store's next version, and return it. None if the store has that eval already.

    Both models are scored first, and one ledger write then makes the change, so a failure leaves the old version.
    """
    store = Store.existing(config.store)
    run = Run(config)
    with writing(store) as run.writer:
        ledger = store.ledger()
        if ledger.eval is None:
            raise InputError(f"{config.store}: this run has not begun, so it has no eval. Use `handicate run`.")
        preflight.check_same_policy(config, ledger)
        items = run.configured_eval()
        old_items = store.eval_items(ledger)
        if ledger.eval.sealed == config.eval.sealed and same_eval(items, old_items):
            preflight.note_reviews(run)
            return None

        parts = split_anew(items, config.eval.sealed, _earlier_parts(store, ledger))
        run.eval_items = items
        preflight.check_functions(run.resources, items, online=False)
        preflight.check_room(config, run.kinds, items, run.resources.policy.max_prompt_tokens)
        _warn_of_trained_prompts(config, old_items, run.guard)

        file = run.writer.put("eval", items)
        assert file is not None
        standing = _score(run, file, parts.open, ledger.champion)
        pin = EvalPin(
            digest=eval_digest(items),
            items=len(items),
            file=file,
            sealed=config.eval.sealed,
            version=ledger.eval.version + 1,
            after_round=len(ledger.rounds),
            sealed_ids=tuple(item.id for item in parts.sealed),
            start=standing,
            unreviewed=count_unreviewed(items),
        )
        # A round under way must not publish a decision from the old eval. Its other steps' stamps see the change.
        run.writer.delete(Gated.file(len(ledger.rounds) + 1))
        run.writer.update(
            eval=pin,
            earlier_evals=(*ledger.earlier_evals, ledger.eval.model_copy(update={"baseline": ledger.baseline})),
            baseline=standing.baseline,
            **preflight.how_to_ask(run.resources),
        )
    return pin


def _earlier_parts(store: Store, ledger: Ledger) -> list[Parts]:
    return [pin.split(store.get("eval", pin.file, EvalItem)) for pin in ledger.evals]


def _score(run: Run, file: str, items: Sequence[EvalItem], champion: int) -> Standing:
    """Score the base model and the champion under the keys that the next gate will look for."""
    evaluator = Evaluator(run.resources, run.kinds, run.writer, file)
    base = evaluator.score(None, items, "base model")
    best = evaluator.score(run.champion(), items, "champion")
    return Standing(
        round=champion,
        baseline=summarise(base.scores)["score"],
        score=summarise(best.scores)["score"],
        baseline_scores=base.key,
        scores=best.key,
    )


def _warn_of_trained_prompts(config: Config, old_items: Sequence[EvalItem], guard: EvalGuard) -> None:
    """From now on the new questions stay out of training, but earlier rounds did not know of them."""
    if not is_readable(config.prompts.source, online=False):
        return
    old_guard = EvalGuard([item for item in old_items if not item.case])
    prompts = read_prompts(config.prompts, keep_rows=bool(config.reward.function))
    moved = [task for task in prompts if guard.touches(task.turns) and not old_guard.touches(task.turns)]
    if moved:
        log.warning(
            "%d of the training prompts are in the new eval, such as %.60r. "
            "Earlier rounds may have trained on them, which would flatter the champion.",
            len(moved),
            moved[0].question,
        )
