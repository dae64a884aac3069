"""Reading a stored run. Readers take no lease and write nothing."""

import hashlib
import math
from collections.abc import Collection
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from handicate import s3
from handicate.errors import HandicateError, InputError
from handicate.records import ADAPTER_FILES, Adapter, EvalItem, ItemScore, Record, mean_score
from handicate.store import contents
from handicate.store.bucket import Bucket
from handicate.store.folder import Folder
from handicate.store.ledger import Ledger, parse_ledger
from handicate.store.study import Studied

LEDGER = "ledger.json"
FOLDERS = ("adapters", "eval", "replay", "scores", "scratch", "seen", "study")
Kind = Literal["eval", "replay", "seen", "study"]
T = TypeVar("T")


class ReplayItem(Record):
    """A passage to rehearse as it is, or a question for the champion to answer."""

    round: int
    text: str
    about: str | None = None
    """For a question, the id of its passage."""


class DamagedError(HandicateError):
    def __init__(self, store: "Store", name: str) -> None:
        cure = "Restore it from a backup"
        if name.startswith("scratch/"):
            cure = "Run `handicate clean`, and the round starts again"
        elif name.startswith("adapters/"):
            cure += ", or `handicate rollback` to a round whose adapter is whole"
        self.problem = f"missing or damaged. {cure}."
        super().__init__(f"{store.root}/{name}: {self.problem}")


class Store:
    def __init__(self, root: str | Path) -> None:
        is_on_s3 = str(root).startswith(s3.SCHEME)
        self.files: Bucket | Folder = Bucket(str(root), reread=LEDGER) if is_on_s3 else Folder(Path(root))
        self.root: Path | str = self.files.root
        """A Path, or the text of an s3:// address."""
        self._parsed: tuple[bytes | None, Ledger] = (None, Ledger())

    @classmethod
    def existing(cls, root: str | Path) -> "Store":
        store = cls(root)
        if store.files.read(LEDGER) is None:
            raise InputError(f"{root}: no run is stored here. Give what the config names as `store`.")
        return store

    def check_usable(self) -> None:
        """A run deletes files under its store, so it must not adopt a folder of someone's own."""
        if isinstance(self.root, Path) and self.root.exists() and not self.root.is_dir():
            raise InputError(f"store: {self.root} is a file. Name a new or empty folder.")
        held = self.files.names("")
        # The ledger is looked for last, as a writer that starts meanwhile makes it first.
        if (taken := [name for name in FOLDERS if name in held]) and self.files.read(LEDGER) is None:
            raise InputError(f"store: {self.root} has no ledger, but holds `{taken[0]}`. Name a new or empty folder.")

    def ledger(self) -> Ledger:
        return self.parse(self.files.read(LEDGER))

    def parse(self, data: bytes | None) -> Ledger:
        """The ledger in these bytes. Every write reads it, so the last one is remembered."""
        known, ledger = self._parsed
        if data != known:
            ledger = Ledger() if data is None else parse_ledger(data, f"{self.root}/{LEDGER}")
            self._parsed = (data, ledger)
        return ledger

    def stale(self, ledger: Ledger, keep_scratch: Collection[int], *, adapters: bool) -> list[str]:
        """The names that a sweep would delete."""
        names = self.files.names("")
        for folder in set(FOLDERS) & set(names):
            names += [f"{folder}/{name}" for name in self.files.names(folder)]
            names += self.files.walk(folder)
        return contents.stale(ledger, names, keep_scratch, adapters=adapters)

    def get(self, kind: Kind, digest: str | None, item: type[T]) -> list[T]:
        if digest is None:
            return []
        data = self.files.read(name := f"{kind}/{digest}.jsonl")
        if data is None or hashlib.sha256(data).hexdigest() != digest:
            raise DamagedError(self, name)
        return list(map(TypeAdapter(item).validate_json, data.splitlines()))

    def eval_items(self, ledger: Ledger) -> list[EvalItem]:
        return self.get("eval", ledger.eval.file if ledger.eval else None, EvalItem)

    def replay(self, ledger: Ledger) -> list[ReplayItem]:
        """The buffer's text, less that of the rounds which a rollback has undone."""
        undone = ledger.undone()
        return [item for item in self.get("replay", ledger.replay, ReplayItem) if item.round not in undone]

    def undone_replay(self, ledger: Ledger) -> list[ReplayItem]:
        """The rest of the buffer. It waits for a roll forward."""
        undone = ledger.undone()
        return [item for item in self.get("replay", ledger.replay, ReplayItem) if item.round in undone]

    def study(self, ledger: Ledger) -> list[Studied]:
        return self.get("study", ledger.study.file if ledger.study else None, Studied)

    def signatures(self, ledger: Ledger) -> list[str]:
        return [signature for one in ledger.rounds for signature in self.get("seen", one.signatures, str)]

    def scores(self, key: str | None) -> list[ItemScore] | None:
        """Saved eval results. They can be computed again, so damaged ones count as absent."""
        try:
            return TypeAdapter(list[ItemScore]).validate_json(self.files.read(f"scores/{key}.json") or b"")
        except ValidationError:
            return None

    def sound_scores(self, key: str, mean: float | None) -> list[ItemScore] | None:
        """Saved results, if they have the mean that the ledger gives. Their key does not hash what they hold."""
        scores = self.scores(key)
        if scores and (mean is None or math.isclose(mean_score(scores), mean, abs_tol=1e-9)):
            return scores
        return None

    def adapter(self, digest: str, folder: str | None = None) -> Adapter:
        folder = folder or f"adapters/{digest}"
        adapter = Adapter(*(self.files.read(f"{folder}/{name}") or b"" for name in ADAPTER_FILES))
        if adapter.digest != digest:
            raise DamagedError(self, folder)
        return adapter

    def round_adapter(self, ledger: Ledger, number: int) -> Adapter | None:
        """A kept round's adapter, or None for round 0, the base model."""
        kept = {one.round: one.adapter for one in ledger.rounds if one.adapter}
        if number and number not in kept:
            choices = ", ".join(["0 (the base model)", *map(str, kept)])
            raise InputError(f"{self.root}: round {number} is not a kept round. Choose from {choices}.")
        return self.adapter(kept[number]) if number else None
