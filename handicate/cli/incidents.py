"""`handicate incidents`: list, play, score and bench."""

import difflib
import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from handicate.cli.options import AsJson
from handicate.errors import InputError

app = typer.Typer(help="Work, score and benchmark simulated production incidents.", no_args_is_help=True)

Scenarios = Annotated[str | None, typer.Option(metavar="PATH", help="Your own scenario file, or a folder of them.")]
Seed = Annotated[int, typer.Option(min=0, help="0 is the canonical instance, and any other a held-out variant.")]
MaxTurns = Annotated[int, typer.Option(min=1, max=1000, help="The turns that an episode may take.")]


@app.command("list")
def list_scenarios(scenarios: Scenarios = None, as_json: AsJson = False) -> None:
    """List the scenarios and their sets."""
    from handicate.incidents.catalog import Catalog

    rows = [
        {"id": entry.id, "tier": entry.tier, "sets": entry.sets, "summary": entry.spec.summary}
        for entry in Catalog(scenarios).written
        if entry.spec
    ]
    if as_json:
        print(json.dumps(rows, indent=2))
    else:
        _print_table(["id", "sets", "fault"], ([row["id"], " ".join(row["sets"]), row["summary"]] for row in rows))


@app.command()
def play(
    name: Annotated[str, typer.Argument(metavar="ID", help="Such as sf-001, or warmup or adversarial.")],
    seed: Seed = 0,
    scenarios: Scenarios = None,
    max_turns: MaxTurns = 50,
) -> None:
    """Work an incident yourself, one tool call a line."""
    from handicate.environment import Case
    from handicate.incidents.environment import Incidents
    from handicate.incidents.typed import parse_line, usage

    environment = Incidents(scenarios)
    episode = environment.start(Case(scenario=name, seed=seed, held_out=True), max_turns)
    print(f"{environment.instructions}\nType `help` for the tools, or `quit`.\n\n{episode.prompt}")
    while not episode.done:
        try:
            line = input("> " if sys.stdin.isatty() else "").strip()
        except EOFError:
            break
        if line in ("quit", "exit"):
            break
        if line in ("help", "?"):
            print("\n".join(f"{usage(tool):<53}  {tool.description}" for tool in environment.tools))
        elif line:
            print(episode.step(parse_line(line)))
    result, summary = episode.result(), episode.summary()
    print(f"\n{'Resolved' if result.solved else 'Not resolved'}. Reward {result.score:.4f}.")
    print(", ".join(f"{part} {value:.2f}" for part, value in summary["components"].items()))
    if penalties := [f"{part} {value:.2f}" for part, value in summary["penalties"].items() if value]:
        print(f"Penalties: {', '.join(penalties)}")
    if result.feedback:
        print(result.feedback)


@app.command()
def score(file: Annotated[Path, typer.Argument(metavar="FILE", help="JSONL, one recorded episode a line.")]) -> None:
    """Score recorded episodes by the reward contract, one JSON result a line."""
    from handicate.incidents import contract
    from handicate.incidents.recorded import read_episodes

    episodes = list(read_episodes(file))
    if not episodes:
        raise InputError(f"{file}: no episodes. Give one JSON object a line.")
    for facts in episodes:
        print(json.dumps(contract.score(facts).as_json()))


@app.command()
def bench(
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent", help="A built-in, a store, a model or a server URL. May be repeated. Default: every built-in."
        ),
    ] = None,
    set_name: Annotated[
        str, typer.Option("--set", help="training, eval, leaderboard, frozen, unseen, warmup or adversarial.")
    ] = "frozen",
    seed: Seed = 0,
    variants: Annotated[int, typer.Option(min=0, max=1000, help="Further seeds to play of each scenario.")] = 0,
    scenarios: Scenarios = None,
    max_turns: MaxTurns = 50,
    as_json: AsJson = False,
) -> None:
    """Play a set of incidents, and print a leaderboard by tier."""
    from handicate.incidents.bench import BUILT_IN, cases_of, play_built_in, standings
    from handicate.incidents.environment import Incidents

    environment = Incidents(scenarios)
    if not (cases := cases_of(environment, set_name, seed, variants)):
        raise InputError(f"--set {set_name}: no scenario is in it. `handicate incidents list` shows the sets.")
    for agent in agents or ():
        if agent not in BUILT_IN and "/" not in agent and not Path(agent).exists():
            near = difflib.get_close_matches(agent, BUILT_IN, n=1)
            cure = f"Did you mean `{near[0]}`?" if near else f"The built-ins are {', '.join(BUILT_IN)}."
            raise InputError(f"--agent {agent}: not a built-in, a folder, a model's owner/name or a URL. {cure}")
    rows: list[dict[str, Any]] = []
    for agent in agents or BUILT_IN:
        if agent in BUILT_IN:
            results = [play_built_in(agent, environment, case, max_turns).result() for case in cases]
        else:
            from handicate.agents.players import play_cases

            results = [episode.result() for episode in play_cases(agent, environment, cases, max_turns)]
        rows.append({"agent": agent, "set": set_name, "seed": seed} | standings(cases, results))
    if as_json:
        print(json.dumps(rows[0] if len(agents or ()) == 1 else rows, indent=2))
        return
    _print_table(
        ["agent", "all", *rows[0]["tiers"]],
        (
            [row["agent"], *map(_cell, [row, *row["tiers"].values()])]
            for row in sorted(rows, key=lambda row: -row["reward"])
        ),
    )
    print("Each cell gives the incidents resolved, and the mean reward.")


def _cell(means: dict[str, Any]) -> str:
    return f"{round(means['resolved'] * means['episodes'])}/{means['episodes']} {means['reward']:.2f}"


def _print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from handicate.cli.display import printable

    table = Table(*(Column(name, overflow="fold") for name in header), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
