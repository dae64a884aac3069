"""The gate's rule as a command."""

from pathlib import Path
from typing import Annotated, cast, get_args

import typer

from handicate.cli.options import AsJson
from handicate.errors import InputError


def gate(
    before: Path,
    after: Path,
    require: Annotated[str, typer.Option(help="no-regression or improvement.")] = "no-regression",
    tolerance: Annotated[float, typer.Option(help="The loss in mean score to allow.")] = 0.0,
    as_json: AsJson = False,
) -> None:
    """Apply the gate alone to two files of id, score and optional group."""
    from handicate.cli.display import describe
    from handicate.data.scores import read_scores
    from handicate.evaluation.rule import decide
    from handicate.records import Requirement

    if require not in get_args(Requirement):
        raise InputError(f"--require must be no-regression or improvement, not {require!r}.")
    if not 0 <= tolerance < float("inf"):
        raise InputError("--tolerance must be a number, 0 or more.")
    decision = decide(read_scores(before), read_scores(after), cast(Requirement, require), tolerance)
    print(decision.model_dump_json(indent=2) if as_json else describe(decision))
