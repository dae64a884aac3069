"""What the Kubeflow UI shows of a task: figures, and never training text."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from handicate.kubeflow.contract import Summary


class Artifact(Protocol):
    path: str
    metadata: dict[str, Any]


def write(artifact: Artifact, text: str) -> None:
    Path(artifact.path).write_text(text, encoding="utf-8")


def log_metrics(artifact: Artifact, figures: Mapping[str, float | None]) -> None:
    # Metadata travels as JSON, which has no NaN.
    artifact.metadata |= {name: value for name, value in figures.items() if value is not None and math.isfinite(value)}


def describe_step(name: str, number: int, figures: Mapping[str, float]) -> str:
    rows = [f"| {figure.replace('_', ' ')} | {round(value, 4):g} |" for figure, value in figures.items()]
    table = ["| figure | value |", "| --- | --- |", *rows] if rows else ["There was nothing to do."]
    return "\n".join([f"## Round {number}: {name}", "", *table, ""])


def describe_round(summary: Summary) -> str:
    lines = [f"## Round {summary.round}" if summary.round else "## No round began", ""]
    if result := summary.result:
        lines += [f"**{result.outcome.replace('_', ' ').capitalize()}**: {_text(result.reason)}", ""]
    if failure := summary.failure:
        lines += [f"**Failed**{f' in {failure.step}' if failure.step else ''}: {_text(failure.message)}", ""]
    if summary.exhausted:
        lines += ["The corpus ran out before this round. Add documents to go on.", ""]
    if summary.history:
        champion = f"round {summary.champion}" if summary.champion else "the base model"
        lines += [
            f"The champion is {champion}, at {_number(summary.champion_score)}. "
            f"The base model scores {_number(summary.baseline)}.",
            "",
            "| round | outcome | score | delta | 95% interval |",
            "| --- | --- | --- | --- | --- |",
        ]
        for one in summary.history:
            interval = " to ".join(_number(end, "+") for end in one.interval or ())
            cells = one.round, one.outcome, _number(one.score), _number(one.delta, "+"), interval
            lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join([*lines, ""])


def _number(value: float | None, sign: str = "") -> str:
    return "" if value is None else f"{value:{sign}.3f}"


def _text(text: str) -> str:
    """A message can quote a user's names, which must not become markup."""
    return re.sub(r"([\\`*_\[\]<>&|~])", r"\\\1", " ".join(text.split()))
