"""Gate: score the champion and the candidate on the frozen eval, and decide."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from handicate.config import Config
from handicate.config.schema import EvalConfig
from handicate.evaluation.guards import chat_objection, contains_objection
from handicate.evaluation.rule import decide_with_gaps
from handicate.evaluation.statistics import summarise
from handicate.inputs import Inputs
from handicate.records import Adapter, Decision, EvalItem, Figures, ItemScore
from handicate.run import Run
from handicate.steps.chat_check import chat_figures, chat_results
from handicate.steps.evaluator import Evaluator, Results, scoring_inputs
from handicate.steps.outputs import Curated, Gated, Trained, adapter_folder
from handicate.steps.step import Step
from handicate.tasks.kinds import TaskKinds
from handicate.tasks.practice import take_quiz
from handicate.tasks.single_turn import SingleTurn

DIVERGED = "training diverged to non-finite weights: lower train.learning_rate or train.distill_learning_rate"


def inputs(config: Config, kinds: TaskKinds) -> Inputs:
    rule = Inputs.of("eval.tolerance", "eval.require", "eval.sealed", "eval.guards", "chat.guard_prompts")
    return rule | scoring_inputs(config, kinds)


def gate(run: Run, number: int) -> Gated:
    """Decide whether this round's adapter replaces the champion."""
    trained = Trained.load(run.store, number)
    config = run.config.eval
    items, sealed = run.eval_parts
    evaluator = Evaluator(run.resources, run.kinds, run.writer)
    best_adapter = run.champion()
    best_round = run.store.ledger().champion
    base = evaluator.score(None, items, "base model")
    champion = evaluator.score(best_adapter, items, "champion")
    figures = _figures("champion", champion.scores, len(items))

    candidate = None
    chat: dict[str, Results] = {}
    recall: dict[str, float] = {}
    decision = _decision_without_scores(trained)
    if decision is None:
        assert trained.adapter is not None
        adapter = run.store.adapter(trained.adapter, adapter_folder(number))
        candidate = evaluator.score(adapter, items, "candidate")
        decision = decide_with_gaps(champion.scores, candidate.scores, config.require, config.tolerance, base.scores)
        if "chat" in config.guards:
            sides = {"base": None, "champion": best_adapter, "candidate": adapter}
            chat = chat_results(run.resources, run.writer, sides)
            figures |= chat_figures(chat)
        if decision.outcome == "kept":
            decision = _guarded(decision, config, items, (base, champion, candidate), chat)
        recall = _recall(run, number, adapter)
        if recall:
            figures["recall"] = fmean(recall.values())
        if decision.outcome == "kept":
            best_adapter = adapter
            best_round = number
        for name, saved in trained.snapshots.items():
            snapshot = run.store.adapter(saved, adapter_folder(number, name))
            figures |= _figures(name, evaluator.score(snapshot, items, f"{name} adapter").scores, len(items))
        figures |= _figures("candidate", candidate.scores, len(items))

    frozen = run.store.ledger().eval
    if frozen and frozen.unreviewed:  # the reason goes wherever a score does, a cluster's status included
        decision = decision.model_copy(update={"reason": f"{decision.reason}, on an unreviewed eval"})

    # After the last decision the sealed part is scored here, since on a cluster `publish` has no GPU.
    is_last = number >= run.config.rounds
    return Gated(
        decision=decision,
        baseline=summarise(base.scores)["score"],
        baseline_scores=base.key,
        champion_scores=champion.key,
        scores=candidate.key if candidate else None,
        figures=figures,
        chat_scores={name: results.key for name, results in chat.items()},
        recall=recall,
        look=evaluator.look(best_adapter, sealed, best_round, number) if is_last else None,
    )


def _guarded(
    decision: Decision,
    config: EvalConfig,
    items: Sequence[EvalItem],
    sides: Sequence[Results],
    chat: Mapping[str, Results],
) -> Decision:
    """The decision, unless a guard objects. `sides` are the base model's, champion's and candidate's results."""
    reasons = []
    if "contains" in config.guards:
        by_f1 = {item.id for item in items if item.answers and (item.metric or config.metric) == "f1"}
        base, champion, candidate = ([score for score in side.scores if score.id in by_f1] for side in sides)
        reasons.append(contains_objection(base, champion, candidate, config.tolerance))
    if chat:
        reasons.append(chat_objection(chat["champion"].scores, chat["candidate"].scores))
    reason = "; ".join(filter(None, reasons))
    return decision.model_copy(update={"outcome": "rejected", "reason": reason}) if reason else decision


def _recall(run: Run, number: int, adapter: Adapter) -> dict[str, float]:
    """The candidate's score on the quiz of each passage that the round took up. No decision uses it."""
    lesson = Curated.load(run.store, number).task_set.lesson
    if not (lesson and lesson.quiz):
        return {}
    run.resources.policy.use(adapter)
    return take_quiz(SingleTurn(run.resources, run.guard), lesson.quiz)


def look_if_ended(run: Run) -> None:
    """Score the sealed part at an end that no gate foresaw: the corpus ran out, `rounds` fell, or a rollback came."""
    ledger = run.store.ledger()
    done = len(ledger.rounds)
    has_ended = ledger.exhausted or done >= run.config.rounds
    if has_ended and ledger.owes_a_look:
        sealed = run.eval_parts.sealed
        look = Evaluator(run.resources, run.kinds, run.writer).look(run.champion(), sealed, ledger.champion, done)
        run.writer.update(looks=(*ledger.looks, look))


def _decision_without_scores(trained: Trained) -> Decision | None:
    """The outcome of a round that left no candidate worth scoring."""
    if trained.stopped:
        return Decision(outcome="rejected", reason=trained.stopped)
    if trained.adapter is None:
        return Decision(outcome="no_signal", reason=trained.no_signal or "")
    if not trained.finite:
        return Decision(outcome="rejected", reason=DIVERGED)
    return None


def _figures(name: str, scores: Sequence[ItemScore], items: int) -> Figures:
    figures = summarise(scores)
    if len(scores) < items:
        figures["unscored"] = items - len(scores)
    return {f"{name}_{figure}": value for figure, value in figures.items()}


STEP = Step(Gated, follows=Trained, inputs=inputs, run=gate)
