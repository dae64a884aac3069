"""`handicate clean`: the one thing that deletes an adapter, and the way out of a full disk."""

import time
from contextlib import suppress

from handicate.store import lease
from handicate.store.folder import NoRoomError
from handicate.store.recovery import check_adapters
from handicate.store.store import DamagedError, Store
from handicate.store.writer import Writer, writing


def clean(store: Store) -> list[str]:
    """Delete all raw data, and whatever Handicate wrote that the ledger does not name. Return the names."""
    check_adapters(store)
    deleted: list[str] = []
    try:
        with writing(store) as writer:
            deleted += writer.sweep(adapters=True)
            if _forget_undone_text(writer):
                deleted += writer.sweep()
    except NoRoomError:
        deleted += _without_lease(store)
    return deleted


def _forget_undone_text(writer: Writer) -> bool:
    """Take the text of rounds that were rolled back out of the replay buffer. False if there is none."""
    store = writer.store
    ledger = store.ledger()
    with suppress(DamagedError):
        if store.undone_replay(ledger):
            writer.update(replay=writer.put("replay", store.replay(ledger)))
            return True
    return False


def _without_lease(store: Store) -> list[str]:
    """Taking the lease is a write, which a full disk refuses. It is enough that nobody else holds it."""
    with store.files.presence() as host:
        ledger = store.ledger()
        lease.check_free(store.root, ledger.lease, "", host, time.time())
        stale = store.stale(ledger, keep_scratch=(), adapters=True)
        for name in stale:
            store.files.delete(name)
    return stale
