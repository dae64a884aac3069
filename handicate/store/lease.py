"""Who may write to a store. The decision alone; writer.py carries it out."""

from handicate.store.ledger import Lease

SECONDS = 600
"""How long a lease outlives its last renewal: time enough to schedule the next step's pod."""


def may_take(held: Lease | None, attempt: str, host: str, now: float) -> bool:
    """Asked by a process that knows it is the only live writer on `host`."""
    if held is None or held.expires <= now or held.attempt == attempt:
        return True
    return held.host == host and held.running  # it was running here and is gone, so it died
