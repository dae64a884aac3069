"""Asking the person at the terminal whether a change may be made."""

import os
import select
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from handicate.cli.display import printable

if TYPE_CHECKING:
    from handicate.incidents.live.changes import Proposal


class Approver:
    """Only a `yes` on standard input approves. Nothing that the agent or the cluster writes can reach that."""

    def __init__(self, place: str, seconds: float, record: Callable[[Mapping[str, Any]], None]) -> None:
        self._place = place
        self._seconds = seconds
        self._record = record
        self._is_away = False
        """After a question that got no answer, a late one could be taken for the next's. So none is asked again."""

    def __call__(self, proposal: "Proposal") -> bool:
        answer = None if self._is_away else self._ask(proposal)
        self._is_away = answer is None
        is_approved = answer in ("y", "yes")
        decision = "approved" if is_approved else "unanswered" if answer is None else "refused"
        self._record({"event": decision, "change": proposal.title, "difference": proposal.difference})
        print(f"{printable(proposal.title)}: {decision}.", file=sys.stderr)
        return is_approved

    def _ask(self, proposal: "Proposal") -> str | None:
        _forget_typing()
        heading = f"\nThe agent wants to {proposal.title}, in {self._place}. It would change this:"
        print(printable(f"{heading}\n{proposal.difference}"), file=sys.stderr)
        print("Make this change? [y/N] ", end="", file=sys.stderr, flush=True)
        return _read_line(self._seconds)


def _forget_typing() -> None:
    """What was typed at a terminal before the question is no answer to it."""
    if sys.stdin and sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _read_line(seconds: float) -> str | None:
    """A whole line of standard input, in lower case. None if it ends, or stays silent for so long."""
    deadline = time.monotonic() + seconds
    line = b""
    with suppress(OSError, ValueError, AttributeError):  # it is closed, or is not a file
        descriptor = sys.stdin.fileno()
        while len(line) < 1000 and select.select([descriptor], [], [], max(0, deadline - time.monotonic()))[0]:
            byte = os.read(descriptor, 1)
            if not byte:
                break
            if byte == b"\n":
                return line.decode(errors="replace").strip().lower()
            line += byte
    return None
