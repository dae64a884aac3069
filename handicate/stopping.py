"""What SIGTERM does: end the run at once, or during training at the next step's checkpoint."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from handicate.errors import HandicateError


class Terminated(BaseException):
    """Like KeyboardInterrupt, it passes every `except Exception` on its way out."""


@contextmanager
def on_sigterm(act: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # Python allows handlers nowhere else
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda *_: act())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def ending_cleanly() -> Iterator[None]:
    """Unwind on SIGTERM, so that the lease is given back."""

    def stop() -> None:
        raise Terminated

    try:
        with on_sigterm(stop):
            yield
    except Terminated:
        raise HandicateError("Stopped by SIGTERM. Run the same command again to resume.") from None
