"""Progress of long work: a bar with an ETA on a terminal, plain log lines elsewhere."""

import io
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("handicate")
SECONDS_BETWEEN_LINES = 30
Advance = Callable[[int], None]


def set_up_output(*, quiet: bool = False) -> None:
    """For a process of Handicate's own. As a library, it leaves logging to its caller."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    for name in ("TRANSFORMERS_VERBOSITY", "DATASETS_VERBOSITY", "HF_HUB_VERBOSITY"):
        os.environ.setdefault(name, "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a model can say more than the terminal's encoding can
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.WARNING if quiet else logging.INFO)


@contextmanager
def quietly() -> Iterator[None]:
    """Log nothing but errors, for work that would only repeat what has been said."""
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def unseen(amount: int) -> None:
    """The progress of work that nobody watches."""


@contextmanager
def track(label: str | None, total: int) -> Iterator[Advance]:
    """Yield a function to call with each amount done. Work without a label is part of other work, and silent."""
    if label is None or total == 0 or log.level > logging.INFO:
        yield unseen
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

        columns = TextColumn("  {task.description}"), BarColumn(), MofNCompleteColumn(), TextColumn("ETA")
        console = Console(stderr=True)
        with Progress(
            *columns, TimeRemainingColumn(), console=console, transient=True, speed_estimate_period=600
        ) as bar:
            task = bar.add_task(label, total=total)
            bar.advance(task, 0)
            yield lambda amount: bar.advance(task, amount)
    else:
        yield _Lines(label, total).advance


class _Lines:
    def __init__(self, label: str, total: int) -> None:
        self.label, self.total, self.done = label, total, 0
        self.started = self.shown = time.monotonic()

    def advance(self, amount: int) -> None:
        self.done += amount
        now = time.monotonic()
        if 0 < self.done < self.total and now - self.shown >= SECONDS_BETWEEN_LINES:
            self.shown = now
            left = (now - self.started) * (self.total - self.done) / self.done
            log.info("  %s: %d/%d, ETA %.0f s", self.label, self.done, self.total, left)
