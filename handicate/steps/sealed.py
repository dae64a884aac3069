"""Scoring the sealed part of the eval at the end of a run."""

from handicate.errors import HandicateError
from handicate.evaluation.rule import incomparable
from handicate.evaluation.sealed import Look, Parts, split
from handicate.evaluation.statistics import compare, summarise
from handicate.records import Adapter
from handicate.run import Run
from handicate.steps.scoring import scores


def parts(run: Run) -> Parts:
    """By the share that the store has pinned."""
    pinned = run.store.ledger().eval
    return split(run.eval_items, pinned.sealed if pinned else run.config.eval.sealed)


def look(run: Run, adapter: Adapter | None, champion: int, after_round: int) -> Look | None:
    """None if nothing is sealed."""
    if not (items := parts(run).sealed):
        return None
    base_key, base = scores(run, None, "base model on the sealed items", items)
    key, final = scores(run, adapter, "champion on the sealed items", items)
    if problem := incomparable(base, final):
        raise HandicateError(f"The sealed part of the eval cannot be scored: {problem}. Mend what scores it.")
    result = compare(base, final)
    return Look(
        after_round=after_round,
        champion=champion,
        items=len(items),
        baseline=summarise(base)["score"],
        score=result.score,
        delta=result.delta,
        interval=result.interval,
        baseline_scores=base_key,
        scores=key,
    )


def look_if_ended(run: Run) -> None:
    """For an end that no gate foresaw: the corpus ran out, `rounds` was lowered, or a rollback followed."""
    ledger = run.store.ledger()
    done = len(ledger.rounds)
    has_ended = ledger.exhausted or done >= run.config.rounds
    is_seen = any((one.after_round, one.champion) == (done, ledger.champion) for one in ledger.looks[-1:])
    if not (ledger.eval and ledger.eval.sealed and has_ended) or is_seen:
        return
    run.writer.update(looks=(*ledger.looks, look(run, run.champion(), ledger.champion, done)))
