"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The run's YAML file.")]
StoreAddress = Annotated[str, typer.Argument(metavar="STORE", help="The run's folder or s3:// address.")]
Overrides = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
KeptRound = Annotated[
    int | None, typer.Option("--round", help="A kept round, or 0 for the base model. Default: the champion.")
]
