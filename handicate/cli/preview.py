"""The commands that come before a run: looking at what it would do, and drafting its eval."""

import json
import sys
import textwrap
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handicate.cli.options import AsJson, ConfigFile, Overrides

if TYPE_CHECKING:
    from handicate.preview.passages import Passages
    from handicate.preview.trial import Estimate
    from handicate.records import EvalItem

TASKS_SHOWN = 6
_DROPPED = {"low_quality": "too short or not prose", "contaminated": "with an eval question", "duplicates": "repeated"}


def preview(
    config_file: ConfigFile,
    passages: Annotated[bool, typer.Option("--passages", help="Show the corpus's passages, with no model.")] = False,
    eval_rows: Annotated[bool, typer.Option("--eval", help="Show the eval's rows, with no model.")] = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Write a few tasks, and estimate the run's time. Nothing is saved."""
    from handicate.cli.display import printable
    from handicate.config import load_config
    from handicate.preview.passages import passages_of
    from handicate.preview.reading import unfrozen_run

    run = unfrozen_run(load_config(config_file, overrides or []), needs_eval=eval_rows)
    parts = []
    with redirect_stdout(sys.stderr):  # what the user's code prints must not get into the JSON
        if passages:
            parts.append(_passages(passages_of(run.config, run.guard)))
        if eval_rows:
            parts.append(_eval_rows(run.eval_items))
        if not parts:
            from handicate.preview.trial import Trial

            parts.append(_estimate(Trial(run.config, run.eval_items, run.guard).estimate()))
    if as_json:
        print(json.dumps({key: value for data, _ in parts for key, value in data.items()}, indent=2))
    else:
        print(printable("\n".join(line for _, lines in parts for line in lines)))


Part = tuple[dict[str, Any], list[str]]
"""The same content as JSON, and as lines to print."""


def _passages(found: "Passages") -> Part:
    from handicate.data.usage import skipped_lines

    data = {
        "passages": [passage._asdict() for passage in found.passages],
        "skipped": [{"source": name, "reason": reason} for name, reason in found.skipped.items()],
        "dropped": found.dropped,
    }
    lines = [f"--- {passage.source}\n{passage.text}\n" for passage in found.passages]
    lines += skipped_lines(found.skipped, None)
    files = len({passage.source for passage in found.passages})
    lines.append(f"{len(found.passages):,} passage(s) from {files:,} file(s).")
    dropped = [f"{count:,} {_DROPPED[fault]}" for fault, count in found.dropped.items() if count]
    if dropped:
        lines.append(f"Sections that are left out: {', '.join(dropped)}.")
    if not found.is_whole:
        lines.append("The corpus is read as a stream, and these are only its first.")
    return data, lines


def _eval_rows(items: "list[EvalItem]") -> Part:
    from handicate.data.evals import count_unreviewed
    from handicate.evaluation.unreviewed import caveat

    rows = []
    lines = []
    for item in items:
        messages = [{"role": turn.role, "content": turn.content} for turn in item.turns]
        rows.append({"id": item.id, "messages": messages, "answers": item.answers, "metric": item.metric})
        lines += [f"--- {item.id}", *(f"{turn.role}: {turn.content}" for turn in item.turns)]
        lines += [*(f"answer: {answer}" for answer in item.answers), ""]
    lines.append(f"{len(items):,} item(s). {caveat(count_unreviewed(items))}".strip())
    return {"eval": rows}, lines


def _estimate(found: "Estimate") -> Part:
    tasks = []
    lines = []
    for task in found.tasks[:TASKS_SHOWN]:
        shown = {
            "question": task.case.id if task.case else task.question,
            "answer": task.reply or task.reference_answer,
            "source": found.sources.get(task.passage or ""),
            "passage": task.passage,
        }
        tasks.append(shown)
        lines += [*(f"  {name:<10}{textwrap.shorten(text, 300)}" for name, text in shown.items() if text), ""]
    if not tasks:
        lines.append("None of the judge's trial questions passed the checks. A stronger judge would teach more.")

    total = found.total
    by_step = ", ".join(f"{name} {_duration(cost.seconds)}" for name, cost in found.steps.items())
    lines.append(f"{found.rounds} round(s) would take about {_duration(total.seconds)} here: {by_step}.")
    if total.read:
        lines.append(
            f"The judge would read about {_rough(total.read)} tokens, and write about {_rough(total.written)}."
        )
    if found.rounds_to_read > found.rounds:
        lines.append(f"It takes {found.rounds_to_read} rounds to teach every passage once. Raise `rounds`.")
    estimate = {
        "seconds": round(total.seconds),
        "rounds": found.rounds,
        "steps": {name: round(cost.seconds) for name, cost in found.steps.items()},
        "judge_tokens": {"read": round(total.read), "written": round(total.written)},
    }
    return {"tasks": tasks, "estimate": estimate}, lines


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _rough(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"


def draft_eval(
    config_file: ConfigFile,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A new .csv, .tsv or .jsonl file.")],
    count: Annotated[int, typer.Option(min=1, max=10_000, help="The most questions to write.")] = 100,
    overrides: Overrides = None,
) -> None:
    """Have the judge propose eval questions from the corpus, for you to review in a spreadsheet."""
    from handicate import drafting
    from handicate.config import load_config

    written = drafting.draft_eval(load_config(config_file, overrides or []), output, count)
    print(f"Wrote {written:,} question(s) to {output}.")
    if written < count:
        print("No more of the judge's questions passed the checks. Add your own, or use a stronger judge.")
    print("Check each against its passage, and mend or delete it. Set `reviewed` to true in those that you keep.")
