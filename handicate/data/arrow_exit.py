"""Letting Arrow's threads finish before Python shuts down.

A Parquet stream that is left early, or that fails, leaves Python files with those threads. One that lets go of its
file during the shutdown aborts the process, after all its work was done (apache/arrow#45214).
"""

import atexit
import gc
import threading
from functools import cache

GRACE_SECONDS = 1.0
MOST_PASSES = 5


@cache
def settle_arrow_at_exit() -> None:
    """Call this before a stream is opened. Further calls do nothing."""
    atexit.register(_settle)


def _settle() -> None:
    """Collect garbage and let Arrow's threads run, in turn, until neither frees anything more.

    A failed scan is held by its own traceback, and holds more that Python cannot see. Arrow's threads cannot be joined.
    """
    for _ in range(MOST_PASSES):
        while gc.collect():
            pass
        threading.Event().wait(GRACE_SECONDS)
        if not gc.collect():
            return
