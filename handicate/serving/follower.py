"""Keeping one vLLM server on the store's champion."""

import json
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from handicate.errors import HandicateError
from handicate.models.engines.vllm.client import Client
from handicate.progress import log
from handicate.records import ADAPTER_FILES, Adapter
from handicate.store.ledger import Ledger
from handicate.store.store import Store


@dataclass(frozen=True)
class Served:
    """A champion that the server has."""

    round: int
    model: str
    """Its name on the server."""
    system_prompt: str | None
    adapter: str | None = None
    """The adapter's hash. None for the base model."""


class Follower:
    """Loads each new champion beside the old one, which goes once its last request has been answered.

    vLLM keys its prefix cache by an adapter's name. So each name has the adapter's hash, and never means other weights.
    """

    def __init__(self, store: Store, client: Client, name: str, folder: Path) -> None:
        self.name = name
        self.current: Served | None = None
        self._store = store
        self._client = client
        self._folder = folder.absolute()
        self._requests: Counter[Served | None] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def champion(self) -> Iterator[Served | None]:
        """The champion for one request. It stays loaded until the block ends."""
        with self._lock:
            served = self.current
            self._requests[served] += 1
        try:
            yield served
        finally:
            with self._lock:
                self._requests[served] -= 1

    def would_mix(self, served: Served) -> bool:
        """Whether a request for this champion would put the base model and an adapter in one batch.

        On a CPU, vLLM then gives the base model's rows the weights of its last LoRA slot, and caches the result.
        """
        with self._lock:
            return any(other and bool(other.adapter) != bool(served.adapter) for other in +self._requests)

    def catch_up(self) -> None:
        """Look at the server and the store once. After a failure, the champion before it is still served."""
        base, loaded = self._client.models()
        current = self.current
        if current and current.adapter and current.model not in loaded:  # the server has restarted
            self._load(current.model)
            loaded.add(current.model)

        wanted = self._champion_of(self._store.ledger(), base)
        if wanted.adapter and not (wanted.model in loaded and (self._folder / wanted.model).is_dir()):
            self._write(wanted.model, self._store.adapter(wanted.adapter))
            self._load(wanted.model)
        if wanted != current:
            log.info("%s is now %s.", self.name, f"round {wanted.round}" if wanted.round else "the base model")
        with self._lock:
            self.current = wanted
            in_use = {served.model for served in (wanted, *+self._requests) if served}
        for model in loaded - in_use:
            if model.startswith(f"{self.name}-round-"):
                self._client.unload(model)
                shutil.rmtree(self._folder / model, ignore_errors=True)

    def _champion_of(self, ledger: Ledger, base: str) -> Served:
        pin = ledger.policy
        if pin is None:
            raise HandicateError(f"{self._store.root}: no run is stored here yet.")
        self._client.check_serves(pin.model)
        champion = ledger.champion_round
        if champion is None:
            return Served(0, base, pin.system_prompt)
        model = f"{self.name}-round-{champion.round}-{champion.adapter:.16}"
        return Served(champion.round, model, pin.system_prompt, champion.adapter)

    def _write(self, model: str, adapter: Adapter) -> None:
        """vLLM may read the files again for as long as it has the adapter."""
        folder = self._folder / model
        folder.mkdir(parents=True, exist_ok=True)
        for file, data in adapter.files.items():
            (folder / file).write_bytes(data)

    def _load(self, model: str) -> None:
        folder = self._folder / model
        settings = json.loads((folder / ADAPTER_FILES[0]).read_bytes())
        self._client.load(model, folder, experts=bool(settings.get("target_parameters")))
