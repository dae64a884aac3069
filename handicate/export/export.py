"""Writing an export. It is made beside its folder and then moved in, so a failure leaves nothing half done."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from handicate.errors import InputError
from handicate.export import card
from handicate.export.options import Options
from handicate.export.scoring import Check, check
from handicate.export.tokenizer import copy_tokenizer
from handicate.records import ADAPTER_FILES, Adapter
from handicate.store.card import release
from handicate.store.folder import Folder
from handicate.store.store import Store


class Exported(NamedTuple):
    """Which round was exported, and how the result did on the eval."""

    round: int
    check: Check | None
    """None for an adapter, which is the very bytes that the gate scored."""


def export(store: Store, folder: Path, options: Options) -> Exported:
    ledger = store.ledger()
    number = ledger.champion if options.number is None else options.number
    adapter = store.round_adapter(ledger, number)
    if adapter is None:
        raise InputError(f"{store.root}: that is the base model, which has no adapter. Give a kept round with --round.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder, so nothing was written. Give a new one.")

    home = folder if folder.exists() else folder.absolute().parent
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".handicate-export-", dir=home) as scratch:
        made = Path(scratch).absolute()
        checked = _write(store, number, adapter, made, options)
        folder.mkdir(exist_ok=True)
        for file in sorted(made.iterdir()):
            file.replace(folder / file.name)
    return Exported(number, checked)


def _write(store: Store, number: int, adapter: Adapter, folder: Path, options: Options) -> Check | None:
    pin = store.ledger().policy
    assert pin is not None
    files = release(store, number, adapter)
    if options.format == "adapter":
        files["README.md"] += card.serving_adapter(pin).encode()
        for name, data in files.items():
            Folder(folder).write(name, data)
        copy_tokenizer(pin, folder)
        return None

    from handicate.export.weights import write_weights  # an adapter needs no model library

    with tempfile.TemporaryDirectory(dir=folder) as unmerged:
        for name in ADAPTER_FILES:
            Folder(Path(unmerged)).write(name, files[name])
        written = write_weights(pin, Path(unmerged), folder, options)
    checked = check(store, number, folder, options)
    text = card.whole_model(store, number, adapter, options.format, written, checked)
    Folder(folder).write("README.md", text.encode())
    return checked
