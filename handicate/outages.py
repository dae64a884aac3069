"""Waiting for a server that is down or busy."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from handicate.errors import HandicateError, first_line
from handicate.progress import SECONDS_BETWEEN_LINES, log

SHORTEST_PAUSE = 0.5
LONGEST_PAUSE = 30.0
BRIEF_PATIENCE = 10.0
"""With S3 and the Hub, for a command that someone is watching."""
_storage_seconds: ContextVar[float] = ContextVar("patience")
T = TypeVar("T")


class OutageError(HandicateError):
    """A server stayed away for longer than the patience. It is never bad input, so the operator tries again."""


class AwayError(HandicateError):
    """One request met a server that is down or busy."""

    def __init__(self, cause: str, asked: float | None = None) -> None:
        super().__init__(cause)
        self.asked = asked
        """The seconds that the server wants to be left alone."""


@contextmanager
def storage_patience(seconds: float) -> Iterator[None]:
    """Within this, S3 and the Hub are waited for so long. Every reader of a file may reach them."""
    token = _storage_seconds.set(seconds)
    try:
        yield
    finally:
        _storage_seconds.reset(token)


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

    @classmethod
    def with_storage(cls, place: str) -> "Patience":
        seconds = _storage_seconds.get(None)
        if seconds is None:
            return cls(place, BRIEF_PATIENCE, "this command's patience")
        return cls(place, seconds, "`patience`")

    def wait_out(self, request: Callable[[], T]) -> T:
        """Make a request that is safe to repeat, until it no longer raises AwayError."""
        while True:
            try:
                result = request()
            except AwayError as away:
                seconds = self.pause(str(away), away.asked)
            else:
                self.answered()
                return result
            time.sleep(seconds)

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
            ) from None
        if now - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = now
            log.warning("%s is away (%s). Waiting: %.0f s so far, of %g.", self.place, cause, waited, self.seconds)
        backoff = min(max(waited / 2, SHORTEST_PAUSE), LONGEST_PAUSE, left)
        return backoff if asked is None else max(asked, SHORTEST_PAUSE)

    def answered(self) -> None:
        """Note that the server has dealt with a request, which ends any outage."""
        self._down_since = None


def away_by(response: Any) -> AwayError | None:
    """The outage that an httpx response tells of, if it does."""
    asked = retry_after(response.headers.get("Retry-After"), time.time())
    return AwayError(f"HTTP {response.status_code}", asked) if may_pass(response.status_code) else None


def away_in(error: BaseException | None) -> AwayError | None:
    """The outage behind an error of the Hub's libraries, if there is one. They wrap httpx's errors in their own."""
    import httpx2

    while error is not None:
        response = getattr(error, "response", None)
        if response is not None:
            return away_by(response)
        if isinstance(error, httpx2.TimeoutException | httpx2.NetworkError | httpx2.RemoteProtocolError):
            return AwayError(first_line(error))
        error = error.__cause__ or error.__context__
    return None
