"""Letting Arrow's threads finish before Python shuts down.

A Parquet stream that is left early, or that fails, leaves Python files with those threads. One that lets go of its
file during the shutdown aborts the process, after all its work was done (apache/arrow#45214).
"""

import atexit
import gc
import threading
from functools import cache

GRACE_SECONDS = 1.0


@cache
def settle_arrow_at_exit() -> None:
    """Call this before a stream is opened. Further calls do nothing."""
    atexit.register(_settle)


def _settle() -> None:
    while gc.collect():  # a failed scan is held by its own traceback, and holds more that Python cannot see
        pass
    threading.Event().wait(GRACE_SECONDS)  # Arrow gives no way to join its threads
