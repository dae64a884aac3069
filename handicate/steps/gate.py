"""Gate: score champion and candidate on the frozen eval, and decide."""

from importlib.metadata import version

from handicate.evaluation.metrics import measure
from handicate.evaluation.rule import decide
from handicate.evaluation.statistics import summarise
from handicate.records import Adapter, Decision, Figures, Score, digest
from handicate.run import Run
from handicate.steps.outputs import Gated, Trained
from handicate.store.store import scratch


def gate(run: Run, number: int) -> Gated:
    """Decide whether this round's adapter replaces the champion."""
    trained, config = Trained.load(run, number), run.config.eval
    baseline_key, baseline = _scores(run, None, "base model")
    _, champion = _scores(run, run.champion(), "champion")
    figures = _named("champion", champion)
    key = None
    if trained.adapter is None:
        decision = Decision(outcome="no_signal", reason=trained.no_signal or "")
    elif not trained.finite:
        reason = "training diverged to non-finite weights: lower train.learning_rate or train.distill_learning_rate"
        decision = Decision(outcome="rejected", reason=reason)
    else:
        key, candidate = _scores(run, run.store.adapter(trained.adapter, f"{scratch(number)}/candidate"), "candidate")
        decision = decide(champion, candidate, config.require, config.tolerance)
        if trained.distilled:
            adapter = run.store.adapter(trained.distilled, f"{scratch(number)}/distilled")
            figures |= _named("distilled", _scores(run, adapter, "distilled adapter")[1])
        figures |= _named("candidate", candidate)
    return Gated(
        decision=decision,
        baseline=summarise(baseline)["score"],
        baseline_scores=baseline_key,
        scores=key,
        figures=figures,
    )


def _named(name: str, scores: list[Score]) -> Figures:
    return {f"{name}_{figure}": value for figure, value in summarise(scores).items()}


def _scores(run: Run, adapter: Adapter | None, name: str) -> tuple[str, list[Score]]:
    """An adapter's results, saved under a key of everything that could change them."""
    config, frozen = run.config, run.store.ledger().eval
    key = digest(
        adapter and adapter.digest,
        frozen and frozen.file,
        config.eval.metric,
        (config.policy.system_prompt, config.policy.max_new_tokens),
        (
            run.policy_ref.name,
            run.policy_ref.revision,
            run.hardware.name,
            version("transformers"),
            version("handicate"),
        ),
    )
    if saved := run.store.scores(key):
        return key, saved
    run.policy.use(adapter)
    answers = run.policy.answer([item.turns for item in run.eval_items], f"scoring the {name}")
    scores = [
        Score(
            id=item.id,
            score=measure(item.metric or config.eval.metric, answer, item.answers),
            contains=measure("contains", answer, item.answers),
            answer=answer,
            group=item.group,
            slice=item.slice,
        )
        for item, answer in zip(run.eval_items, answers, strict=True)
    ]
    run.writer.put_scores(key, scores)
    return key, scores
