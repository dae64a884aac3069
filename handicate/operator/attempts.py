"""The life of one attempt at a round, from what Kubeflow and the summary say. No I/O."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from handicate.kubeflow.contract import MAX_HISTORY, Summary
from handicate.operator import pods
from handicate.operator.resource import Attempt, Champion, RefinementRun, Round, Step

ENDED = ("SUCCEEDED", "FAILED", "CANCELED", "SKIPPED")
# In units of the retry delay, a minute by default. Ten of those is the store's lease, which a lost run may still hold.
CANCELING_WAIT, LEASE_WAIT, LONGEST_BACKOFF = 5, 10, 16
OVERDUE = "DeadlineExceeded"


@dataclass(frozen=True)
class KubeflowRun:
    id: str
    state: str

    @property
    def live(self) -> bool:
        return self.state not in (*ENDED, "CANCELING")


@dataclass(frozen=True)
class Seen:
    """The runs that bear an attempt's name, oldest first, and its summary as read after them."""

    runs: tuple[KubeflowRun, ...] = ()
    summary: Summary | None = None
    rejection: str | None = None
    """Kubeflow's answer to a request to create the run, if that was an error."""
    step: Step | None = None

    def run_of(self, attempt: Attempt) -> KubeflowRun | None:
        return next((one for one in self.runs if attempt.run_id in (None, one.id)), None)


class OutageError(Exception):
    """Nothing could be learned or done this time. It never counts as a failed attempt."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def follow(run: RefinementRun, attempt: Attempt, seen: Seen, now: datetime, delay: timedelta) -> RefinementRun:
    """Bring an active attempt up to date. Kubeflow says whether its run has ended, and the summary says how."""
    found = seen.run_of(attempt)
    if found is None and attempt.run_id is None:
        attempt = moved(attempt, "Failed", now, "Rejected", seen.rejection) if seen.rejection else attempt
        return run.with_status(last_attempt=attempt)
    if found:
        attempt = attempt.model_copy(update={"run_id": found.id})
        if found.live:
            return run.with_status(last_attempt=_going(attempt, seen.step, run.spec.round_deadline_seconds, now))
        if found.state == "CANCELING":
            attempt = attempt if attempt.reason == OVERDUE else moved(attempt, "Canceling", now)
            if now < attempt.since + CANCELING_WAIT * delay:
                return run.with_status(last_attempt=attempt)
    return _mirror(run, seen.summary).with_status(last_attempt=_ended(run, attempt, found, seen.summary, now))


def _going(attempt: Attempt, step: Step | None, deadline: int | None, now: datetime) -> Attempt:
    """An attempt whose run is live. Once it is marked overdue, it stays so until the run has been terminated."""
    if attempt.reason == OVERDUE:
        return attempt
    attempt = moved(attempt, "Running", now)
    if deadline is None or now < attempt.since + timedelta(seconds=deadline):
        return attempt.model_copy(update={"step": step})
    message = f"Round {attempt.round} took over spec.roundDeadlineSeconds ({deadline} s), and is terminated."
    return moved(attempt, "Canceling", now, OVERDUE, f"{message} {pods.describe(step, now)}" if step else message)


def moved(
    attempt: Attempt, state: str, now: datetime, reason: str | None = None, message: str | None = None
) -> Attempt:
    since = attempt.since if state == attempt.state else now
    changes = {"state": state, "since": since, "reason": reason, "message": message, "step": None}
    return attempt.model_copy(update=changes)


def retry_time(attempt: Attempt, generation: int, delay: timedelta) -> datetime:
    """When a failed attempt's successor may start."""
    if attempt.reason in ("RunLost", OVERDUE):
        return attempt.since + LEASE_WAIT * delay
    if attempt.generation != generation:
        return attempt.since
    return attempt.since + min(1 << attempt.retry, LONGEST_BACKOFF) * delay


def _ended(
    run: RefinementRun, attempt: Attempt, found: KubeflowRun | None, summary: Summary | None, now: datetime
) -> Attempt:
    # A terminated run's exit handler reports a failure, of which the deadline was the cause.
    if attempt.reason == OVERDUE and (summary is None or summary.failure):
        return moved(attempt, "Failed", now, OVERDUE, attempt.message)
    if summary and (failure := summary.failure):
        where = f" in {failure.step}" if failure.step else ""
        what = "is safe in the store, but its run failed" if summary.result else "failed"
        message = f"Round {attempt.round} {what}{where}: {failure.message.rstrip('. ')}."
        return moved(attempt, "Failed", now, "BadInput" if failure.bad_input else "StepFailed", message)
    if summary and summary.result:
        return moved(attempt, "Succeeded", now)
    if summary and summary.exhausted:
        return moved(attempt, "Exhausted", now)
    if found and found.state == "SUCCEEDED":
        message = (
            f"Kubeflow run {attempt.name} succeeded, but wrote nothing to the ConfigMap {run.summary_name}. "
            f"Check that its pods run in the namespace {run.metadata.namespace} and may patch ConfigMaps there."
        )
        return moved(attempt, "Failed", now, "NoSummary", message)
    fate = f"is {found.state} and left no summary. Its pods' logs may say why" if found else "has been deleted"
    return moved(attempt, "Failed", now, "RunLost", f"Kubeflow run {attempt.name} {fate}.")


def _mirror(run: RefinementRun, summary: Summary | None) -> RefinementRun:
    if summary is None or summary.rounds is None:
        return run
    champion = Champion(
        round=summary.champion,
        score=summary.champion_score,
        adapter=summary.champion_adapter,
        commit=summary.champion_commit,
    )
    return run.with_status(
        completed_rounds=summary.rounds,
        baseline=summary.baseline,
        champion=champion,
        history=tuple(Round(**one.model_dump()) for one in summary.history[-MAX_HISTORY:]),
    )
