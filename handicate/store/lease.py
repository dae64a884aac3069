"""Who may write to a store. The decision alone; writer.py carries it out."""

from handicate.errors import HandicateError
from handicate.store.ledger import Lease

SECONDS = 600
"""How long a lease outlives its last renewal: time enough to schedule the next step's pod."""


def may_take(held: Lease | None, attempt: str, host: str, now: float) -> bool:
    """Asked by a process that knows it is the only live writer on `host`."""
    if held is None or held.expires <= now or held.attempt == attempt:
        return True
    return held.host == host and held.running  # it was running here and is gone, so it died


def check_free(place: object, held: Lease | None, attempt: str, host: str | None, now: float) -> None:
    """Refuse to go on if another writer has the store. `host` is None if one is alive on this machine."""
    if host is None:
        raise HandicateError(f"{place}: in use by another process. Wait for it, or stop it.")
    if held and not may_take(held, attempt, host, now):
        raise HandicateError(
            f"{place}: in use by attempt {held.attempt} on {held.host}. "
            f"If that has stopped, its lease ends in {held.expires - now:.0f} s."
        )
