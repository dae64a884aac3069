"""Waiting for a server that is down or busy."""

import math
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from handicate.errors import HandicateError
from handicate.progress import SECONDS_BETWEEN_LINES, log

SHORTEST_PAUSE = 0.5
LONGEST_PAUSE = 30.0


class OutageError(HandicateError):
    """A server stayed away for longer than the patience. It is never bad input, so the operator tries again."""


def may_pass(status: int) -> bool:
    """Whether an HTTP status is about the server's state, and not about the request."""
    return status >= 500 or status in (408, 429)


def retry_after(header: str | None, now: float) -> float | None:
    """The seconds that a `Retry-After` header asks for. It gives them as a number, or as a date."""
    if header is None:
        return None
    with suppress(ValueError):
        seconds = float(header)
        return max(seconds, 0.0) if math.isfinite(seconds) else None
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(header).timestamp() - now, 0.0)
    return None


class Patience:
    """How long one server has been away. All requests to it share this, so they give up together."""

    def __init__(self, place: str, seconds: float, setting: str) -> None:
        self.place = place
        self.seconds = seconds
        self.setting = setting
        self._down_since: float | None = None
        self._last_line = -math.inf

    def pause(self, cause: str, asked: float | None = None) -> float:
        """How long to wait after a failure: what the server `asked` for, or else a pause that grows with the outage."""
        now = time.monotonic()
        since = self._down_since = self._down_since or now
        waited = now - since
        left = self.seconds - waited
        if left <= 0 or (asked or 0) > left:
            wish = f", and it asks for {asked:.0f} s more" if asked else ""
            raise OutageError(
                f"{self.place} has been away for {waited:.0f} s ({cause}){wish}. That is past {self.setting} "
                f"({self.seconds:g} s). Finished work is saved: when the server is back, run again to resume."
            )
        if now - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = now
            log.warning("%s is away (%s). Waiting: %.0f s so far, of %g.", self.place, cause, waited, self.seconds)
        backoff = min(max(waited / 2, SHORTEST_PAUSE), LONGEST_PAUSE, left)
        return backoff if asked is None else max(asked, SHORTEST_PAUSE)

    def answered(self) -> None:
        """Note that the server has dealt with a request, which ends any outage."""
        self._down_since = None
