"""Scoring an exported model on the run's eval, since merging and quantizing can lose what was learned."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from handicate import standalone_eval
from handicate.config import Config
from handicate.data.contamination import EvalGuard
from handicate.data.questions import as_task
from handicate.errors import HandicateError, InputError
from handicate.evaluation.rule import in_common
from handicate.export.options import GGUF_FILE, Options
from handicate.records import EvalItem, ItemScore, Trajectory, mean_score
from handicate.resources import Resources
from handicate.steps.evaluator import attempt_and_score, score_attempts
from handicate.store.store import Store
from handicate.tasks.kinds import TaskKinds

TOLERATED_LOSS = 0.05


class Check(NamedTuple):
    """How an exported model did, beside the adapter on the same items. Without a score, `how` says why."""

    how: str
    score: float | None = None
    gate_score: float | None = None
    """None if the gate never scored this round on today's eval."""
    items: int = 0

    @property
    def has_lost(self) -> bool:
        return self.score is not None and self.gate_score is not None and self.gate_score - self.score > TOLERATED_LOSS

    def __str__(self) -> str:
        if self.score is None:
            return f"It was not scored: {self.how.rstrip('.')}."
        text = f"Run with {self.how}, it scores {self.score:.3f} on {self.items:,} item(s) of the eval."
        if self.gate_score is not None:
            text += f" The gate gave the adapter {self.gate_score:.3f}."
        if self.has_lost:
            text += " It has lost some of what was learned: use a higher --precision, or serve the adapter."
        return text


def check(store: Store, number: int, folder: Path, options: Options) -> Check:
    """Score what is in `folder`. An export is still of use if that cannot be done, so no cause is an error."""
    if not options.score:
        return Check("--no-score was given")
    ledger = store.ledger()
    try:
        config, items = standalone_eval.own_eval(store, ledger, trust_code=options.trust_code)
        if options.format == "gguf":
            scores = _through_llama_server(config, items, folder / GGUF_FILE)
        else:
            scores = _in_process(config, items, folder)
    except HandicateError as error:
        return Check(str(error))
    how = "llama-server" if options.format == "gguf" else "transformers"
    standing = ledger.standing(number)
    before, after = in_common((store.scores(standing.scores) if standing else None) or [], scores)
    if not after:
        return Check(how, mean_score(scores), None, len(scores))
    return Check(how, mean_score(after), mean_score(before), len(after))


def _in_process(config: Config, items: Sequence[EvalItem], folder: Path) -> list[ItemScore]:
    policy = config.policy.model_copy(update={"model": str(folder), "engine": "transformers", "quantize": "none"})
    resources = Resources(config.model_copy(update={"policy": policy}), purpose="answer")
    return attempt_and_score(resources, TaskKinds(resources, EvalGuard([])), items, "merged model")


def _through_llama_server(config: Config, items: Sequence[EvalItem], model: Path) -> list[ItemScore]:
    from handicate.export.llama_server import answers

    program = shutil.which("llama-server")
    if program is None:
        raise InputError("llama-server, which comes with llama.cpp, is not on the PATH")
    questions = [item for item in items if not item.case]
    if not questions:
        raise InputError("the eval has only episodes. `handicate incidents bench` can play them against a server")
    policy = config.policy
    context = policy.max_prompt_tokens + policy.max_new_tokens
    replies = answers(program, model, [item.turns for item in questions], policy.max_new_tokens, context)
    tasks = [as_task(item, config.eval) for item in questions]
    attempts = list(map(Trajectory.of_answer, tasks, replies))
    return score_attempts(Resources(config), questions, attempts, "GGUF file")
