"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from handicate.errors import InputError

DEFAULT_PASSAGES = 3

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The run's YAML file.")]
StoreAddress = Annotated[str, typer.Argument(metavar="STORE", help="The run's folder or s3:// address.")]
Overrides = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
KeptRound = Annotated[
    int | None, typer.Option("--round", help="A kept round, or 0 for the base model. Default: the champion.")
]
Corpus = Annotated[str | None, typer.Option(metavar="PATH", help="The documents to retrieve from. Default: the run's.")]
Passages = Annotated[
    int | None, typer.Option(min=1, max=100, help=f"How many to retrieve for a question. Default: {DEFAULT_PASSAGES}.")
]


def passages_to_retrieve(retrieve: bool, corpus: str | None, passages: int | None) -> int:
    """What the three retrieval flags add up to. 0 is no retrieval."""
    if retrieve:
        return passages or DEFAULT_PASSAGES
    if corpus or passages:
        raise InputError("--corpus and --passages are for retrieval. Add --retrieve.")
    return 0
