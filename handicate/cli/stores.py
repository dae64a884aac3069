"""The commands that work on a stored run."""

from pathlib import Path
from typing import Annotated

import typer

from handicate.cli.options import KeptRound, StoreAddress


def chat(
    store: StoreAddress,
    prompt: Annotated[str | None, typer.Argument(help="Without it, each line of input is a turn.")] = None,
    number: KeptRound = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="Default: the run's policy.max_new_tokens.")] = None,
) -> None:
    """Talk to the champion."""
    from handicate.cli.champion import converse
    from handicate.store.store import Store

    converse(Store.existing(store), prompt, number, max_tokens)


def rollback(
    store: StoreAddress, to: Annotated[int, typer.Option(help="A kept round, or 0 for the base model.")]
) -> None:
    """Make an earlier round the champion. The ledger keeps every round."""
    from handicate.store.store import Store
    from handicate.store.writer import writing

    with writing(Store.existing(store)) as writer:
        writer.roll_back(to)
    print(f"The champion is now {f'round {to}' if to else 'the base model'}.")


def export(
    store: StoreAddress, folder: Annotated[Path, typer.Argument(metavar="DIR")], number: KeptRound = None
) -> None:
    """Copy the champion out as a standard PEFT adapter, with a model card."""
    from handicate.cli.champion import export_adapter
    from handicate.store.store import Store

    print(f"Wrote the adapter of round {export_adapter(Store.existing(store), folder, number)} to {folder}.")


def clean(store: StoreAddress) -> None:
    """Delete all raw data in the store, such as an unfinished round's."""
    from handicate.store.store import Store
    from handicate.store.writer import writing

    with writing(Store.existing(store)) as writer:
        deleted = writer.sweep()
    print(f"Deleted {', '.join(deleted)}." if deleted else "There was nothing to delete.")


COMMANDS = (chat, rollback, export, clean)
