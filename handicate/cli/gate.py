"""The gate's rule as a command."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast, get_args

import typer

from handicate.cli.options import AsJson
from handicate.errors import InputError

if TYPE_CHECKING:
    from handicate.evaluation.slices import SliceChange

SHOWN_SLICES = 20


def gate(
    before: Annotated[Path, typer.Argument(help="The champion's scores.")],
    after: Annotated[Path, typer.Argument(help="The candidate's scores.")],
    base: Annotated[Path | None, typer.Option(help="The base model's scores, to guard slices against too.")] = None,
    require: Annotated[str, typer.Option(help="no-regression or improvement.")] = "no-regression",
    tolerance: Annotated[float, typer.Option(help="The loss in mean score to allow, overall and on a slice.")] = 0.0,
    as_json: AsJson = False,
) -> None:
    """Apply the gate alone to two files of id, score and optional group and slice."""
    from handicate.cli.display import describe
    from handicate.data.scores import read_scores
    from handicate.evaluation.rule import decide
    from handicate.evaluation.sensitivity import detectable, sensitivity
    from handicate.evaluation.slices import slice_changes
    from handicate.records import Requirement

    if require not in get_args(Requirement):
        raise InputError(f"--require must be no-regression or improvement, not {require!r}.")
    if not 0 <= tolerance < float("inf"):
        raise InputError("--tolerance must be a number, 0 or more.")
    old, new, first = read_scores(before), read_scores(after), read_scores(base) if base else None
    if first and not any(item.slice for item in (*old, *new, *first)):
        raise InputError("--base guards slices, but no row has a `slice`. Add that column, or leave --base out.")
    decision = decide(old, new, cast(Requirement, require), tolerance, first)
    changes = [] if decision.delta is None else slice_changes(old, new, tolerance, first)
    grouped = old if any(item.group for item in old) else new
    if as_json:
        slices = [asdict(change) | {"lost": change.lost} for change in changes]
        print(json.dumps(decision.model_dump() | {"slices": slices, "detectable": detectable(grouped)}, indent=2))
        return
    print(describe(decision))
    _show_slices(changes)
    if decision.delta is not None:
        print(sensitivity(grouped))


def _show_slices(changes: list["SliceChange"]) -> None:
    for change in sorted(changes, key=lambda change: (change.p_value, change.delta))[:SHOWN_SLICES]:
        line = f"  {change.delta:+.3f} from the {change.against} on {change.slice[:60]!r}, {change.items} item(s)"
        print(f"{line}: a significant loss" if change.lost else line)
    if len(changes) > SHOWN_SLICES:
        print(f"  and {len(changes) - SHOWN_SLICES} more, which --json lists")
