"""Letting a judge teach only once it has been audited."""

from collections.abc import Callable, Sequence

from handicate.config.schema import AuditConfig
from handicate.errors import HandicateError
from handicate.evaluation.audit import Audit
from handicate.progress import log
from handicate.records import digest
from handicate.rewards.judge.audit import Scored, examine, score_rollouts
from handicate.rewards.judge.judge import Attempt, Judge
from handicate.rewards.judge.pairs import Pair, read_pairs


def vet(
    judge: Judge,
    attempts: Sequence[Attempt],
    config: AuditConfig,
    saved: Audit | None,
    save: Callable[[Audit | None], object],
) -> None:
    """Audit the judge on these answers, unless the saved audit is of this judge and these settings.

    A judge that failed stops the run, now and on every later try.
    """
    pairs = read_pairs(config.pairs) if config.tasks else []
    audit = saved
    if saved is None or (saved.judge, saved.settings) != (judge.digest, _settings(judge, config, pairs)):
        audit = new_audit(judge, score_rollouts(judge, attempts), pairs, config) if config.tasks else None
        if audit != saved:
            save(audit)
        if audit:
            _announce(audit)
    if audit and not audit.passed:
        _act_on_failure(audit, judge.config.model, config)


def new_audit(judge: Judge, rollouts: Sequence[Scored], pairs: Sequence[Pair], config: AuditConfig) -> Audit | None:
    """An audit, marked with the settings that it holds for. None if no task can be probed."""
    audit = examine(judge, rollouts, pairs, config.tasks)
    return audit and audit.model_copy(update={"settings": _settings(judge, config, pairs)})


def _settings(judge: Judge, config: AuditConfig, pairs: Sequence[Pair]) -> str:
    labelled = [(pair.task.question, pair.better, pair.worse) for pair in pairs]
    return digest(judge.config.reference_weight, config.tasks, labelled)


def _announce(audit: Audit) -> None:
    agreement = "" if audit.agreement is None else f", agreement {audit.agreement:.2f}"
    log.info("judge audit: %s on %d task(s)%s", "passed" if audit.passed else "failed", audit.tasks, agreement)
    for caution in audit.cautions:
        log.warning("judge audit, caution: %s.", caution)


def _act_on_failure(audit: Audit, model: str, config: AuditConfig) -> None:
    finding = f"The judge {model} failed its audit: {'; '.join(audit.failures)}."
    if config.on_failure == "stop":
        raise HandicateError(
            f"{finding} The champion is untouched. Change judge.model or its `score` rubric, "
            "or set audit.on_failure=continue to train with it anyway."
        )
    log.warning("%s Going on, as audit.on_failure is `continue`.", finding)
