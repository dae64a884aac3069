"""Gate: score champion and candidate on the frozen eval, and decide."""

from handicate.evaluation.rule import decide
from handicate.evaluation.statistics import summarise
from handicate.records import Decision, Figures, ItemScore
from handicate.run import Run
from handicate.steps import sealed
from handicate.steps.outputs import Gated, Trained
from handicate.steps.scoring import scores
from handicate.store.store import scratch


def gate(run: Run, number: int) -> Gated:
    """Decide whether this round's adapter replaces the champion."""
    trained, config, items = Trained.load(run, number), run.config.eval, sealed.parts(run).open
    best, best_round = run.champion(), run.store.ledger().champion
    baseline_key, baseline = scores(run, None, "base model", items)
    champion_key, champion = scores(run, best, "champion", items)
    figures = _named("champion", champion)
    key = None
    if trained.stopped:
        decision = Decision(outcome="rejected", reason=trained.stopped)
    elif trained.adapter is None:
        decision = Decision(outcome="no_signal", reason=trained.no_signal or "")
    elif not trained.finite:
        reason = "training diverged to non-finite weights: lower train.learning_rate or train.distill_learning_rate"
        decision = Decision(outcome="rejected", reason=reason)
    else:
        adapter = run.store.adapter(trained.adapter, f"{scratch(number)}/candidate")
        key, candidate = scores(run, adapter, "candidate", items)
        decision = decide(champion, candidate, config.require, config.tolerance, baseline)
        if decision.outcome == "kept":
            best, best_round = adapter, number
        if trained.distilled:
            distilled = run.store.adapter(trained.distilled, f"{scratch(number)}/distilled")
            figures |= _named("distilled", scores(run, distilled, "distilled adapter", items)[1])
        figures |= _named("candidate", candidate)
    return Gated(
        decision=decision,
        baseline=summarise(baseline)["score"],
        baseline_scores=baseline_key,
        champion_scores=champion_key,
        scores=key,
        figures=figures,
        # The last decision is made, and on a cluster `publish` has no GPU to score with.
        look=sealed.look(run, best, best_round, number) if number >= run.config.rounds else None,
    )


def _named(name: str, results: list[ItemScore]) -> Figures:
    return {f"{name}_{figure}": value for figure, value in summarise(results).items()}
