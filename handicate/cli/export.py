"""Taking a kept adapter away."""

from pathlib import Path

from handicate.errors import InputError
from handicate.store.card import release
from handicate.store.folder import Folder
from handicate.store.store import Store


def export_adapter(store: Store, folder: Path, number: int | None) -> int:
    """Write the very bytes that the gate scored. Return their round."""
    ledger = store.ledger()
    number = ledger.champion if number is None else number
    if (adapter := store.round_adapter(ledger, number)) is None:
        raise InputError(f"{store.root}: that is the base model, which has no adapter. Give a kept round with --round.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder, so nothing was written. Give a new one.")
    for name, data in release(store, number, adapter).items():
        Folder(folder).write(name, data)
    return number
