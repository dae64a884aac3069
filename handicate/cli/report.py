"""A stored run as one HTML page."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from handicate.cli.options import StoreAddress
from handicate.errors import InputError

DEFAULT = Path("handicate-report.html")


def report(
    store: StoreAddress,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help=f"Default: standard output, or {DEFAULT} on a terminal."),
    ] = None,
) -> None:
    """Write one self-contained HTML page about a run."""
    from handicate.report import render
    from handicate.store.store import Store

    output = output or (DEFAULT if sys.stdout.isatty() else Path("-"))
    if output.is_dir():
        raise InputError(f"--output: {output} is a folder. Name a file, such as {output / DEFAULT}.")
    if output.is_file() and output.stat().st_size and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output: {output} exists and is not an .html file, so it stays. Name another.")
    page = render(Store.existing(store)).encode()
    if output == Path("-"):
        sys.stdout.buffer.write(page)
        return
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(page)
    print(f"Wrote {output}.")
