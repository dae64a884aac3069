"""Audit: test the judge before it teaches, inside the judge step or alone."""

import random
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from handicate.data.chunking import passages
from handicate.data.corpus import Corpus
from handicate.data.questions import read_prompts
from handicate.errors import HandicateError, InputError
from handicate.evaluation.audit import Audit
from handicate.progress import log
from handicate.records import Task, Verdict, digest
from handicate.rewards.judge.audit import Scored, examine
from handicate.rewards.judge.judge import Attempt, Judge
from handicate.rewards.judge.pairs import Pair, read_pairs
from handicate.rewards.judge.probes import is_right
from handicate.run import Run
from handicate.steps.sample import rollouts
from handicate.tasks.writing import write_tasks

DRAWS = 4
"""How many times `audit.tasks` the audit alone may draw, looking for tasks with both right and wrong answers."""


def audited_scores(run: Run, attempts: Sequence[Attempt]) -> list[Verdict]:
    """Score a round's rollouts. A judge that the ledger has no audit of is first tested and calibrated on them."""
    config, judge = run.config, Judge(run.backend, run.rubrics, run.config.judge)
    pairs = read_pairs(config.audit.pairs if config.audit.tasks else None)
    settings, saved = _settings(run, pairs), run.store.ledger().audit
    audit = saved if saved and (saved.judge, saved.settings) == (judge.digest, settings) else None
    if audit:
        _enforce(run, audit)
    scored = _scored(judge, attempts)
    if audit is None:
        if config.audit.tasks and (audit := examine(judge, scored, pairs, config.audit.tasks)):
            audit = audit.model_copy(update={"settings": settings})
        if audit != saved:
            run.writer.update(audit=audit)
        if audit:
            _announce(audit)
            _enforce(run, audit)
    calibrated = Judge(run.backend, run.rubrics, config.judge, audit)
    return [calibrated.verdict(*rollout) for rollout in scored]


def _settings(run: Run, pairs: Sequence[Pair]) -> str:
    labelled = [(pair.task.question, pair.better, pair.worse) for pair in pairs]
    return digest(run.config.judge.reference_weight, run.config.audit.tasks, labelled)


def _scored(uncalibrated: Judge, attempts: Sequence[Attempt]) -> list[Scored]:
    verdicts = uncalibrated.score(attempts, "scoring")
    return [(task, answer, verdict.judge) for (task, answer), verdict in zip(attempts, verdicts, strict=True)]


def _announce(audit: Audit) -> None:
    agreement = "" if audit.agreement is None else f", agreement {audit.agreement:.2f}"
    log.info("judge audit: %s on %d task(s)%s", "passed" if audit.passed else "failed", audit.tasks, agreement)
    for caution in audit.cautions:
        log.warning("judge audit, caution: %s.", caution)


def _enforce(run: Run, audit: Audit) -> None:
    if audit.passed:
        return
    finding = f"The judge {run.config.judge.model} failed its audit: {'; '.join(audit.failures)}."
    if run.config.audit.on_failure == "stop":
        raise HandicateError(
            f"{finding} The champion is untouched. Change judge.model or its `score` rubric, "
            "or set audit.on_failure=continue to train with it anyway."
        )
    log.warning("%s Going on, as audit.on_failure is `continue`.", finding)


def audit_alone(run: Run, pairs: Sequence[Pair]) -> Audit:
    """Audit the judge on the champion's answers to fresh training tasks. Nothing is written."""
    judge, wanted = Judge(run.backend, run.rubrics, run.config.judge), run.config.audit.tasks
    found = _training_tasks(run, judge)
    if (first := next(found, None)) is None and run.config.corpus.source:
        failure = "it wrote no task that the corpus bears out: change judge.model, or lower curate.grounding"
        return Audit(passed=False, failures=(failure,), judge=judge.digest)
    tasks = (task for task in chain([first], found) if task and run.policy.fits(task.turns))
    scored: list[Scored] = []
    for draw in range(DRAWS):
        if not (drawn := {task.id: task for task in islice(tasks, wanted)}):
            break
        candidates = rollouts(run, list(drawn.values()), run.seed("audit", draw))
        scored += _scored(judge, [(drawn[one.task], one.answer) for one in candidates])
        right, wrong = ({task for task, answer, _ in scored if is_right(task, answer) is it} for it in (True, False))
        if len(right & wrong) >= wanted or not (right or wrong):
            break
    if (audit := examine(judge, scored, pairs, wanted)) is None:
        raise InputError(
            "The policy answered no task, so there is nothing to audit the judge on. "
            "Raise policy.max_prompt_tokens, or give prompts that are not in the eval."
        )
    return audit.model_copy(update={"settings": _settings(run, pairs)})


def _training_tasks(run: Run, judge: Judge) -> Iterator[Task]:
    """The user's prompts and tasks written from the corpus, in turn. None touches the eval."""
    config, rng = run.config, random.Random(run.seed("audit"))
    prompts = read_prompts(config.prompts) if config.prompts.source else []
    sources = [iter(rng.sample(prompts, len(prompts)))]
    if config.corpus.source:
        sources.append(_written(run, judge, rng))
    seen = set()
    while turn := [task for source in sources if (task := next(source, None))]:
        for task in turn:
            if task.id not in seen and not run.guard.touches(task.turns, *task.references):
                seen.add(task.id)
                yield task


def _written(run: Run, judge: Judge, rng: random.Random) -> Iterator[Task]:
    """From the start of the corpus, which a finished run has left behind. Written only as they are needed."""
    config, wanted = run.config, run.config.audit.tasks
    most = 2 * DRAWS * wanted  # about half of the written tasks are not grounded
    curate = config.curate.model_copy(update={"documents": max(config.curate.documents, most)})
    texts = Corpus(config.corpus, curate, run.guard).next(None, (), rounds_left=1).texts
    found = [passage for text in texts for passage in passages(text, curate.passage_chars)]
    # Each passage is asked about once before any is asked about again.
    chosen = (rng.sample(found, len(found)) * curate.questions)[:most]
    once = curate.model_copy(update={"questions": 1})
    for start in range(0, len(chosen), wanted):
        yield from write_tasks(judge, chosen[start : start + wanted], once, run.seed("audit", "tasks", start))
