"""How a run's standing is told: conditions, the columns of `kubectl get`, and Events. No I/O."""

from dataclasses import dataclass
from datetime import datetime

from handicate.operator.resource import Columns, Condition, Phase, RefinementRun, Status

MAX_MESSAGE = 2000


@dataclass(frozen=True)
class Standing:
    phase: Phase
    reason: str
    message: str
    trouble: bool = False
    """Something is in the way, whatever the phase."""


@dataclass(frozen=True)
class Event:
    reason: str
    message: str
    warning: bool = False


def stamped(run: RefinementRun, standing: Standing, rounds: int | None, now: datetime) -> Status:
    """The run's status, with its phase, conditions and columns set for this generation."""
    status, generation, phase = run.status, run.metadata.generation, standing.phase
    # A round takes hours, so Ready cannot mean finished: Flux and `helm --wait` would block that long.
    ready = phase in ("Running", "Suspended", "Complete") and not standing.trouble
    truths = {
        "Ready": ready,
        "Reconciling": not ready and phase != "Failed",
        "Stalled": phase == "Failed",
        "Complete": phase == "Complete",
        "Failed": phase == "Failed",
        "Suspended": phase == "Suspended",
    }
    times = {(one.type, one.status == "True"): one.last_transition_time for one in status.conditions}
    conditions = tuple(
        Condition(
            type=kind,
            status="True" if true else "False",
            reason=standing.reason,
            message=standing.message[:MAX_MESSAGE] if true or kind == "Ready" else "",
            observed_generation=generation,
            last_transition_time=times.get((kind, true), now),
        )
        for kind, true in truths.items()
    )
    changes = {"observed_generation": generation, "phase": phase, "conditions": conditions}
    return status.model_copy(update=changes | {"columns": _columns(status, rounds)})


def _columns(status: Status, rounds: int | None) -> Columns:
    last, score = status.last_attempt, status.champion.score if status.champion else None
    number = max(status.completed_rounds, last.round if last and last.state != "Exhausted" else 0)
    return Columns(
        round=f"{number}/{rounds}" if rounds else str(number),
        score=None if score is None else f"{score:.3f}",
        delta=None if score is None or status.baseline is None else f"{score - status.baseline:+.3f}",
    )


def events(before: Status, after: Status) -> list[Event]:
    """The news in a change of status."""
    news = [
        Event("RoundFinished", f"Round {one.round}: {one.outcome}, {one.reason}")
        for one in after.history
        if one.round > before.completed_rounds
    ]
    attempt = after.last_attempt
    if attempt and attempt != before.last_attempt and attempt.state == "Failed":
        news.append(Event("AttemptFailed", attempt.message or "", warning=True))
    was, ready = (next((one for one in s.conditions if one.type == "Ready"), None) for s in (before, after))
    if ready is None or ready.reason == "Submitting":
        return news
    waits_anew = ready.reason == "StepWaiting" and _hindrance(before) != _hindrance(after)
    if was is None or was.reason != ready.reason or waits_anew:
        news.append(Event(ready.reason, ready.message, warning=ready.status != "True"))
    return news


def _hindrance(status: Status) -> tuple[str, str | None] | None:
    step = status.last_attempt.step if status.last_attempt else None
    return (step.pod, step.reason) if step else None
