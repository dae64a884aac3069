"""Writing to a stored run, under its lease. Every write first checks the fencing number."""

import hashlib
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from pydantic_core import to_json

from handicate.errors import HandicateError
from handicate.records import Adapter, ItemScore
from handicate.store import lease
from handicate.store.ledger import FORMAT, Lease, Ledger, Rollback
from handicate.store.store import LEDGER, Kind, Store

MAX_SWAPS = 20
"""A writer that loses a swap soon finds the lease taken, so this many refusals are the server's fault."""


class LeaseLostError(HandicateError):
    pass


def _change(store: Store, change: Callable[[Ledger], dict[str, Any]]) -> Ledger:
    """Replace the ledger by compare-and-swap."""
    for _ in range(MAX_SWAPS):
        before = store.files.read(LEDGER)
        ledger = store.parse(before)
        after = ledger.model_copy(update=change(ledger) | {"format": FORMAT}).model_dump_json(indent=1).encode()
        ledger = store.parse(after)  # so that none is written that could not be read
        if store.files.swap(LEDGER, before, after):
            return ledger
    raise HandicateError(f"{store.root}: every write of the ledger is refused. Check that no proxy changes its ETag.")


class Writer:
    def __init__(self, store: Store, fence: int) -> None:
        self.store, self.fence = store, fence
        self.hand_on = False
        """Whether the lease stays with its attempt when this process is done."""
        self._turn = threading.Lock()
        """Were the heartbeat to write in between, a swap could not tell that its own unanswered write had landed."""

    def _checked(self, ledger: Ledger) -> Ledger:
        if ledger.fence != self.fence or ledger.lease is None:
            raise LeaseLostError(f"{self.store.root}: another process has taken over this run, so this one stops.")
        return ledger

    def update(self, **fields: Any) -> Ledger:
        def change(ledger: Ledger) -> dict[str, Any]:
            self._checked(ledger)
            return fields

        with self._turn:
            return _change(self.store, change)

    def renew(self, *, running: bool = True) -> None:
        def change(ledger: Ledger) -> dict[str, Any]:
            held = self._checked(ledger).lease
            assert held is not None
            return {"lease": held.model_copy(update={"expires": time.time() + lease.SECONDS, "running": running})}

        with self._turn:
            _change(self.store, change)

    def write(self, name: str, data: bytes) -> None:
        self._checked(self.store.ledger())
        self.store.files.write(name, data)

    def delete(self, name: str) -> None:
        self._checked(self.store.ledger())
        self.store.files.delete(name)

    def put(self, kind: Kind, items: Sequence[object]) -> str | None:
        """Save items as JSONL under their hash. Nothing is saved for none."""
        if not items:
            return None
        data = b"".join(to_json(item) + b"\n" for item in items)
        digest = hashlib.sha256(data).hexdigest()
        self.write(f"{kind}/{digest}.jsonl", data)
        return digest

    def put_scores(self, key: str, scores: Sequence[ItemScore]) -> None:
        self.write(f"scores/{key}.json", to_json(scores))

    def put_adapter(self, adapter: Adapter, folder: str | None = None) -> str:
        for name, data in adapter.files.items():
            self.write(f"{folder or 'adapters/' + adapter.digest}/{name}", data)
        return adapter.digest

    def sweep(self, keep_scratch: Sequence[int] = (), *, adapters: bool = False) -> list[str]:
        """Delete raw data, and whatever Handicate wrote that the ledger does not name. Adapters go only if asked."""
        with self._turn:  # so that the heartbeat has no ledger half written
            stale = self.store.stale(self._checked(self.store.ledger()), keep_scratch, adapters=adapters)
        for name in stale:
            self.delete(name)
        return stale

    def roll_back(self, number: int) -> None:
        """Make another kept round the champion."""
        ledger = self.store.ledger()
        self.store.round_adapter(ledger, number)
        if number == ledger.champion:
            return
        self.update(champion=number, rollbacks=(*ledger.rollbacks, Rollback(after_round=len(ledger.rounds), to=number)))
        self.sweep(keep_scratch=range(1, len(ledger.rounds) + 1))


@contextmanager
def writing(store: Store, attempt: str | None = None) -> Iterator[Writer]:
    """Hold the store's lease. Processes that give the same `attempt` pass it from one to the next."""
    store.check_usable()
    attempt = attempt or uuid.uuid4().hex

    def take(ledger: Ledger, host: str | None) -> dict[str, Any]:
        now = time.time()
        lease.check_free(store.root, ledger.lease, attempt, host, now)
        assert host is not None
        mine = Lease(attempt=attempt, host=host, running=True, expires=now + lease.SECONDS)
        return {"lease": mine, "fence": ledger.fence + 1}

    with store.files.presence() as host:
        writer = Writer(store, _change(store, partial(take, host=host)).fence)
        done = threading.Event()

        def keep_alive() -> None:
            while not done.wait(lease.SECONDS / 10):
                with suppress(HandicateError, OSError):  # the main thread's next write reports it
                    writer.renew()

        heartbeat = threading.Thread(target=keep_alive, daemon=True)
        heartbeat.start()
        ignored: tuple[type[Exception], ...] = (HandicateError, OSError)  # they would hide the failure that came first
        try:
            yield writer
            ignored = (LeaseLostError,)
        finally:
            done.set()
            heartbeat.join()
            with suppress(*ignored):
                if writer.hand_on:
                    writer.renew(running=False)
                else:
                    writer.update(lease=None)
