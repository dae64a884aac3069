"""The commands. Each imports what it needs when it runs, so that `--help` loads no model library."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from handicate.cli import audit, doctor, evals, gate, incidents, operator, preview, report, serve, stores
from handicate.cli.options import AsJson, ConfigFile, Overrides, StoreAddress
from handicate.errors import HandicateError, InputError, first_line
from handicate.models.out_of_memory import CURE, is_out_of_memory
from handicate.progress import set_up_output

app = typer.Typer(
    help="Improve an open language model in unattended rounds, gated by your own eval.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
def demo(
    store: Annotated[Path, typer.Option(help="The folder for the run.")] = Path("handicate-demo"),
    overrides: Overrides = None,
) -> None:
    """Teach a model a short handbook, then add a page and change a fact. There is nothing to set up."""
    from handicate import loop
    from handicate.config import load_config
    from handicate.demo.files import NEW_VALUE, OLD_VALUE, add_second_page, awaits_second_page, write_demo
    from handicate.models.hardware import return_freed_memory
    from handicate.progress import log

    config_file = write_demo(store)
    config = load_config(config_file, overrides or [])
    if config.rounds > 1 and awaits_second_page(store):
        loop.run(config.model_copy(update={"rounds": 1}))
        return_freed_memory()
        add_second_page(store)
        log.info("The handbook gets a second page, and on the first, %s becomes %s.", OLD_VALUE, NEW_VALUE)
    run(config_file, overrides)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path(),
    rubrics: Annotated[bool, typer.Option("--rubrics", help="Write the judge's rubrics instead, to edit.")] = False,
    corpus: Annotated[Path | None, typer.Option(metavar="DIR", help="Start from your own documents.")] = None,
) -> None:
    """Write a commented handicate.yaml, with a sample eval and corpus."""
    from handicate.cli.scaffold import write_for_corpus, write_rubrics, write_starter

    if corpus and rubrics:
        raise InputError("--rubrics writes only the rubrics, so it takes no --corpus.")
    if corpus:
        print(write_for_corpus(folder, corpus))
    else:
        print(write_rubrics(folder) if rubrics else write_starter(folder))


@app.command()
def check(config_file: ConfigFile, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Validate the config and its data files, without loading a model. It tries a reward function or an environment."""
    from handicate import preflight
    from handicate.agents.trial import try_environment
    from handicate.config import load_config
    from handicate.data.columns import column_use
    from handicate.data.evals import eval_digest
    from handicate.data.usage import skipped_lines
    from handicate.evaluation.sensitivity import detectable, sensitivity
    from handicate.run import Run

    context = Run(load_config(config_file, overrides or []))
    preflight.check_store(context)
    counts = preflight.check_data(context, online=False)
    items = context.eval_items
    with redirect_stdout(sys.stderr):  # what the user's code prints must not get into the JSON
        functions = preflight.check_functions(context.resources, items, online=False)
        trials = [function.try_once(task) for function, task in functions]
        if context.config.environment.name:
            trials.append(try_environment(context.resources.environment, context.config.environment))
    deciding = context.eval_parts.open
    summary = {"items": len(items), "digest": eval_digest(items)}
    summary |= {"sealed": len(items) - len(deciding), "detectable": detectable(deciding)}
    columns = column_use(context.config)
    skipped = {name: reason for kind in context.kinds.configured.values() for name, reason in kind.skipped.items()}
    if as_json:
        result: dict[str, object] = {"config": context.config.model_dump(mode="json"), "eval": summary}
        result |= {"data": counts, "columns": columns}
        result["skipped"] = [{"source": name, "reason": reason} for name, reason in skipped.items()]
        print(json.dumps(result, indent=2))
    else:
        found = "".join(f", {name} {count}" for name, count in counts.items())
        print(f"{config_file} is valid: eval items {summary['items']}{found}.\nEval digest: {summary['digest']}")
        for name, use in columns.items():
            ignored = f" Ignored: {', '.join(map(repr, use['ignored'][:20]))}." if use["ignored"] else ""
            print(f"Columns read from the {name}: {', '.join(map(repr, use['used'][:20]))}.{ignored}")
        print(*skipped_lines(skipped, None), *trials, sensitivity(deciding), sep="\n")


app.command()(doctor.doctor)
app.command()(preview.draft_eval)
app.command()(preview.preview)


@app.command()
def run(config_file: ConfigFile, overrides: Overrides = None) -> None:
    """Run the rounds, or resume them."""
    from handicate import loop
    from handicate.cli.display import show_answers, show_rounds
    from handicate.config import load_config
    from handicate.store.store import Store

    config = load_config(config_file, overrides or [])
    loop.run(config)
    show_rounds(Store(config.store))
    show_answers(Store(config.store))


@app.command()
def step(
    name: Annotated[str, typer.Argument(metavar="NAME", help="curate, sample, judge, train, gate or publish.")],
    config_file: ConfigFile,
    number: Annotated[int, typer.Option("--round", help="The round, counted from 1.")],
    overrides: Overrides = None,
    attempt: Annotated[str | None, typer.Option(help="Steps with the same name here share the store's lease.")] = None,
) -> None:
    """Run one step of one round."""
    from handicate import loop
    from handicate.config import load_config

    loop.step(load_config(config_file, overrides or []), name, number, attempt)


@app.command()
def status(store: StoreAddress, as_json: AsJson = False) -> None:
    """Show the rounds and the champion."""
    from handicate.cli.display import show_rounds, status_of
    from handicate.store.store import Store

    if as_json:
        print(json.dumps(status_of(Store.existing(store)), indent=2))
    else:
        show_rounds(Store.existing(store))


app.command("eval")(evals.evaluate)
for command in (evals.set_eval, report.report, *stores.COMMANDS, gate.gate, audit.audit_judge, operator.operator):
    app.command()(command)
app.command()(serve.serve)
app.add_typer(incidents.app, name="incidents")


def main() -> None:
    set_up_output()
    try:
        app()
    except HandicateError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except MemoryError:
        print("error: out of memory. Use smaller files or models, or a larger machine.", file=sys.stderr)
        sys.exit(1)
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        print(f"error: memory ran out. {CURE}", file=sys.stderr)
        sys.exit(1)
    except OSError as error:  # such as a full disk, or a folder that cannot be written
        print(f"error: {first_line(error)}. Mend that, then run the command again.", file=sys.stderr)
        sys.exit(1)
