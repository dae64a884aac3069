"""When a scheduled run looks for new work, and how many rounds it may then do. No I/O."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from handicate.errors import InputError
from handicate.operator.resource import RefinementRun, Spec, Ticks

SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


def tick_after(spec: Spec, moment: datetime) -> datetime:
    """The schedule's first tick after a moment. Raises InputError for a schedule or a time zone that is not one."""
    assert spec.schedule
    try:
        zone = ZoneInfo(spec.time_zone or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"spec.timeZone: {spec.time_zone!r} is not a time zone. Name one like Europe/Paris.") from None
    try:
        ticks = CronSim(SHORTHANDS.get(spec.schedule, spec.schedule), moment.astimezone(zone))
        # In the hour that repeats when clocks go back, a time that lies ahead on the clock may have passed.
        return next(tick for tick in (local.astimezone(UTC) for local in ticks) if tick > moment)
    except (CronSimError, StopIteration) as error:
        cause = str(error).lower() or "that time never comes"
        raise InputError(f"spec.schedule: {cause}. Give five cron fields, such as '0 3 * * *'.") from None


def advanced(run: RefinementRun, now: datetime, *, is_idle: bool) -> Ticks | None:
    """The schedule's state. A tick waits until the run is idle, and all that were missed count as one."""
    if not run.spec.schedule:
        return None
    ticks = run.status.ticks or Ticks(since=now)
    if is_idle and not run.spec.suspend and now >= tick_after(run.spec, ticks.since):
        ticks = Ticks(since=now, count=ticks.count + 1, after_round=run.status.completed_rounds)
    return ticks.model_copy(update={"next": tick_after(run.spec, ticks.since)})


def last_round(run: RefinementRun, rounds: int) -> int:
    """The round that the run stops after. With a schedule, `config.rounds` counts from the latest tick."""
    ticks = run.status.ticks
    return rounds + (ticks.after_round if ticks and run.spec.schedule else 0)


def count(run: RefinementRun) -> int:
    return run.status.ticks.count if run.status.ticks else 0
