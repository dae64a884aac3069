"""What to do next about a RefinementRun. No I/O, and no memory but the object's status."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from handicate.errors import InputError
from handicate.operator import pods, schedule, submission
from handicate.operator.attempts import OVERDUE, OutageError, Seen, follow, moved, retry_time
from handicate.operator.conditions import Standing, stamped
from handicate.operator.resource import Attempt, Phase, Placement, RefinementRun, Status

_TO_RETRY = "To try again, change the spec, or set spec.suspend and clear it."
START_WAIT = 2
"""How long a pod may take to start before that is news, in units of the retry delay."""


@dataclass(frozen=True)
class Policy:
    delay: timedelta = timedelta(minutes=1)
    """The unit of every wait."""
    defaults: Placement = field(default_factory=Placement)


@dataclass(frozen=True)
class Submit:
    attempt: Attempt


@dataclass(frozen=True)
class Cancel:
    run_ids: tuple[str, ...]


@dataclass(frozen=True)
class Release:
    """Let the object be deleted."""

    abandoned: Attempt | None = None
    """An attempt whose run may still be going."""


@dataclass(frozen=True)
class Plan:
    """The status is saved first. An action then happens only if nobody changed the object in between."""

    status: Status
    action: Submit | Cancel | Release | None = None


def wanted(run: RefinementRun, now: datetime, policy: Policy) -> Attempt | None:
    """The attempt to look up before deciding: the one under way, or else the one that is due."""
    last = run.status.last_attempt
    if last and last.active:
        return last
    upcoming = _upcoming(run, now, policy)
    return upcoming if isinstance(upcoming, Attempt) and not run.metadata.deletion_timestamp else None


def decide(run: RefinementRun, seen: Seen | OutageError, now: datetime, policy: Policy) -> Plan:
    """`seen` is what came of looking up `wanted`, or of the last action."""
    attempt = wanted(run, now, policy)
    if run.metadata.deletion_timestamp:
        return _delete(run, attempt, seen, now, policy)
    action: Submit | Cancel | None = None
    if attempt and isinstance(seen, OutageError):
        if attempt == run.status.last_attempt and attempt.state == "Submitting":
            run = run.with_status(last_attempt=moved(attempt, "Submitting", now, seen.reason, str(seen)))
        standing = Standing("Running" if attempt.run_id else "Pending", seen.reason, str(seen), trouble=True)
        return Plan(_stamped(run, standing, now, policy))
    if attempt and isinstance(seen, Seen):
        if attempt.run_id is None and not seen.runs and not seen.rejection:
            run, action = _send(run, attempt, now, policy)
        else:
            run = follow(run, attempt, seen, now, policy.delay)
            action = _cancel_unwanted(run.status.last_attempt or attempt, seen)
    run = _on_schedule(run, now, policy)
    return Plan(_stamped(run, _standing(run, now, policy), now, policy), action)


def _cancel_unwanted(attempt: Attempt, seen: Seen) -> Cancel | None:
    """Duplicates of the attempt's run, and past its deadline that run too."""
    spared = None if attempt.reason == OVERDUE else seen.run_of(attempt)
    unwanted = tuple(found.id for found in seen.runs if found.live and found != spared)
    return Cancel(unwanted) if unwanted else None


def _on_schedule(run: RefinementRun, now: datetime, policy: Policy) -> RefinementRun:
    try:
        submission.check(run.spec, policy.defaults)
    except InputError:
        return run
    is_idle = _standing(run, now, policy).phase in ("Complete", "Failed")
    return run.with_status(ticks=schedule.advanced(run, now, is_idle=is_idle))


def _send(run: RefinementRun, attempt: Attempt, now: datetime, policy: Policy) -> tuple[RefinementRun, Submit | None]:
    """Kubeflow has no run of this name."""
    if attempt == run.status.last_attempt:
        if now < attempt.since + policy.delay:  # the request may still be on its way
            return run, None
        if attempt.generation != run.metadata.generation:
            message = f"Kubeflow run {attempt.name} was never created, and the spec has changed since."
            return run.with_status(last_attempt=moved(attempt, "Failed", now, "Withdrawn", message)), None
        attempt = attempt.model_copy(update={"since": now})
    return run.with_status(last_attempt=attempt), Submit(attempt)


def _delete(
    run: RefinementRun, attempt: Attempt | None, seen: Seen | OutageError, now: datetime, policy: Policy
) -> Plan:
    assert run.metadata.deletion_timestamp
    if attempt is None:
        return Plan(run.status, Release())
    overdue = now >= run.metadata.deletion_timestamp + policy.delay
    if isinstance(seen, OutageError):
        standing = Standing(run.status.phase or "Pending", seen.reason, str(seen), trouble=True)
        return Plan(_stamped(run, standing, now, policy), Release(attempt) if overdue else None)
    if live := tuple(one.id for one in seen.runs if one.live):
        return Plan(run.status, Cancel(live))
    in_transit = not seen.runs and attempt.run_id is None and now < attempt.since + policy.delay
    return Plan(run.status, None if in_transit else Release())


def _upcoming(run: RefinementRun, now: datetime, policy: Policy) -> Attempt | Standing:
    """With no attempt under way: the next one, or why there is none."""
    try:
        config = submission.check(run.spec, policy.defaults)
    except InputError as error:
        return Standing("Failed", "InvalidSpec", str(error))
    last, done, generation = run.status.last_attempt, run.status.completed_rounds, run.metadata.generation
    failed = last if last and last.state == "Failed" else None
    unchanged = last is not None and (last.generation, last.tick) == (generation, schedule.count(run))
    ticks = run.status.ticks
    next_look = f"The next look for work is at {ticks.next:%Y-%m-%d %H:%M:%S} UTC." if ticks and ticks.next else None
    # A round can be in the store though its run failed. Running it again finishes the push to the Hub.
    number = min(failed.round, done + 1) if failed else done + 1
    champion = run.status.champion
    unpushed = config.publish.repo and champion and champion.round and not champion.commit
    note = " The champion is not on the Hub: see the last run's log." if unpushed else ""

    if number > max(schedule.last_round(run, config.rounds), done):
        if unchanged or not unpushed:
            message = f"All {done} round(s) are done. {next_look or 'Raise spec.config.rounds to go on.'}{note}"
            return Standing("Complete", "RoundsDone", message)
        number = done
    if last and last.state == "Exhausted" and unchanged:
        advice = next_look or f"Add documents to go on. {_TO_RETRY}"
        message = f"The corpus ran out after {done} round(s).{note} {advice}"
        return Standing("Complete", "CorpusExhausted", message)
    if run.spec.suspend:
        return Standing("Suspended", "Suspended", f"Suspended before round {number}.")
    if failed:
        if unchanged and failed.reason == "BadInput":
            return Standing("Failed", "BadInput", f"{failed.message} {next_look or _TO_RETRY}")
        if unchanged and failed.retry >= run.spec.backoff_limit:
            message = f"{failed.message} Gave up after {failed.retry + 1} attempt(s). {next_look or _TO_RETRY}"
            return Standing("Failed", OVERDUE if failed.reason == OVERDUE else "BackoffLimitExceeded", message)
        if now < (due := retry_time(failed, generation, policy.delay)):
            message = f"{failed.message} The next attempt is at {due:%Y-%m-%d %H:%M:%S} UTC."
            return Standing("Pending", "Retrying", message)
    serial = last.serial + 1 if last else 1
    return Attempt(
        round=number,
        serial=serial,
        name=f"{run.prefix}-round-{number}-attempt-{serial}",
        generation=generation,
        tick=schedule.count(run),
        retry=failed.retry + 1 if failed and unchanged else 0,
        state="Submitting",
        since=now,
    )


def _standing(run: RefinementRun, now: datetime, policy: Policy) -> Standing:
    last = run.status.last_attempt
    attempt = last if last and last.active else _upcoming(run, now, policy)
    if isinstance(attempt, Standing):
        return attempt
    if attempt.state == "Submitting":
        if attempt.reason and attempt.message:
            return Standing("Pending", attempt.reason, attempt.message, trouble=True)
        phase: Phase = "Running" if run.status.phase == "Running" else "Pending"
        return Standing(phase, "Submitting", f"Submitting round {attempt.round}.")
    if attempt.state == "Canceling":
        message = attempt.message or f"Kubeflow run {attempt.name} is being terminated."
        return Standing("Running", "Canceling", message, trouble=True)
    message = f"Round {attempt.round} is running as Kubeflow run {attempt.name}."
    step = attempt.step
    if step:
        message += f" {pods.describe(step, now)}"
    try:
        submission.check(run.spec, policy.defaults)
    except InputError as error:
        return Standing("Running", "InvalidSpec", f"{error} {message} No other will start.", trouble=True)
    if step and step.reason and now >= step.since + START_WAIT * policy.delay:
        return Standing("Running", "StepWaiting", message, trouble=True)
    if run.spec.suspend:
        return Standing("Running", "Suspending", f"{message} No other will start.")
    return Standing("Running", "RoundRunning", message)


def _stamped(run: RefinementRun, standing: Standing, now: datetime, policy: Policy) -> Status:
    try:
        rounds = schedule.last_round(run, submission.check(run.spec, policy.defaults).rounds)
    except InputError:
        rounds = None
    return stamped(run, standing, rounds, now)
