"""`handicate incidents`: list, play, score, bench, serve and respond."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handicate.cli.environments import (
    FromConfig,
    Level,
    MaxTokens,
    MaxTurns,
    Outputs,
    Scenarios,
    budgets,
    check_agent,
    chosen_environment,
)
from handicate.cli.options import AsJson
from handicate.cli.respond import respond
from handicate.errors import InputError

if TYPE_CHECKING:
    from handicate.config.schema import EnvironmentConfig
    from handicate.environment import Environment, Episode

app = typer.Typer(help="Work, score and benchmark incidents: simulated, recorded or live.", no_args_is_help=True)

Seed = Annotated[int, typer.Option(min=0, help="0 is the canonical instance, and any other a held-out variant.")]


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
    level: Level = None,
    outputs: Outputs = None,
    config_file: FromConfig = None,
    max_turns: MaxTurns = None,
) -> None:
    """Work an incident yourself, one tool call a line."""
    from handicate.agents.loading import load_environment
    from handicate.cli.display import printable
    from handicate.environment import Case, closing
    from handicate.incidents.checks import check_known
    from handicate.incidents.environment import Incidents

    config = chosen_environment(config_file, scenarios=scenarios, level=level, outputs=outputs, max_turns=max_turns)
    with closing(load_environment(config)) as environment:
        if not isinstance(environment, Incidents):
            known = [*environment.scenarios(), *(scenario for scenario, _ in environment.eval_cases(0))]
            check_known(name, {scenario.id for scenario in known}, "scenario", "incidents play")
        with closing(environment.start(Case(scenario=name, seed=seed, held_out=True), config.max_turns)) as episode:
            print(printable(f"{environment.instructions}\nType `help` for the tools, or `quit`.\n\n{episode.prompt}"))
            _take_turns(environment, episode, config.max_turns)
            print(printable(_outcome(episode)))


def _take_turns(environment: "Environment", episode: "Episode", turns: int) -> None:
    from handicate.cli.display import printable
    from handicate.incidents.typed import parse_line, usage

    tools = {tool.name: tool for tool in environment.tools}
    while turns and not episode.done:
        try:
            line = input("> " if sys.stdin.isatty() else "").strip()
        except EOFError:
            return
        if line in ("quit", "exit"):
            return
        if line in ("help", "?"):
            print(printable("\n".join(f"{usage(tool):<53}  {tool.description}" for tool in tools.values())))
        elif line:
            print(printable(episode.step(parse_line(line, tools))))
            turns -= 1


def _outcome(episode: "Episode") -> str:
    from handicate.incidents.episode import IncidentEpisode

    result = episode.result()
    summary = episode.summary() if isinstance(episode, IncidentEpisode) else {}
    lines = [f"\n{'Resolved' if result.solved else 'Not resolved'}. Reward {summary.get('total', result.score):.4f}."]
    if summary:
        lines.append(", ".join(f"{part} {value:.2f}" for part, value in summary["components"].items()))
        if penalties := [f"{part} {value:.2f}" for part, value in summary["penalties"].items() if value]:
            lines.append(f"Penalties: {', '.join(penalties)}")
    return "\n".join([*lines, result.feedback] if result.feedback else lines)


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
    variants: Annotated[int | None, typer.Option(min=0, max=1000, help="Further seeds of each scenario.")] = None,
    scenarios: Scenarios = None,
    level: Level = None,
    outputs: Outputs = None,
    config_file: FromConfig = None,
    recordings: Annotated[Path | None, typer.Option(metavar="DIR", help="Play Cloud-OpsBench's cases.")] = None,
    max_turns: MaxTurns = None,
    max_tokens: MaxTokens = None,
    as_json: AsJson = False,
) -> None:
    """Play a set of incidents, and print a leaderboard by tier."""
    if recordings:
        if scenarios or level or outputs or config_file:
            raise InputError("--recordings takes the place of --scenarios, --level, --outputs and --config.")
        rows = _bench_recordings(agents, recordings, max_turns, max_tokens)
    else:
        flags = {"scenarios": scenarios, "level": level, "outputs": outputs}
        config = chosen_environment(config_file, max_turns=max_turns, max_tokens=max_tokens, **flags)
        rows = _bench_environment(agents, config, set_name, seed, variants)
    if as_json:
        print(json.dumps(rows[0] if len(agents or ()) == 1 else rows, indent=2))
    elif recordings:
        _print_table(list(rows[0]), (list(row.values()) for row in rows))
    else:
        best_first = sorted(rows, key=lambda row: -row["reward"])
        cells = ([row["agent"], *map(_cell, [row, *row["tiers"].values()])] for row in best_first)
        _print_table(["agent", "all", *rows[0]["tiers"]], cells)
        print("Each cell gives the incidents resolved, and the mean reward.")


def _checked(agents: Sequence[str] | None, built_in: Sequence[str]) -> Sequence[str]:
    for agent in agents or ():
        check_agent(agent, built_in)
    return agents or built_in


def _bench_recordings(
    agents: Sequence[str] | None, folder: Path, max_turns: int | None, max_tokens: int | None
) -> list[dict[str, Any]]:
    from handicate.agents.bench import SCRIPTS, on_recordings
    from handicate.incidents.recordings.environment import MAX_TURNS, Recordings

    environment = Recordings(folder)
    config = budgets(max_turns or MAX_TURNS, max_tokens, "full")
    return [{"agent": agent} | on_recordings(agent, environment, config) for agent in _checked(agents, SCRIPTS)]


def _bench_environment(
    agents: Sequence[str] | None, config: "EnvironmentConfig", set_name: str, seed: int, variants: int | None
) -> list[dict[str, Any]]:
    from handicate.agents.bench import SCRIPTS, on_eval_cases, on_incidents
    from handicate.agents.loading import load_environment
    from handicate.environment import closing
    from handicate.incidents.bench import built_in, cases_of
    from handicate.incidents.environment import Incidents

    with closing(load_environment(config)) as environment:
        if not isinstance(environment, Incidents):
            variants = config.eval_variants if variants is None else variants
            names = _checked(agents, SCRIPTS)
            return [{"agent": agent} | on_eval_cases(agent, environment, variants, config) for agent in names]
        if not (cases := cases_of(environment, set_name, seed, variants or 0)):
            raise InputError(f"--set {set_name}: no scenario is in it. `handicate incidents list` shows the sets.")
        return [
            {"agent": agent, "set": set_name, "seed": seed} | on_incidents(agent, environment, cases, config)
            for agent in _checked(agents, built_in(environment))
        ]


@app.command()
def serve(
    scenarios: Scenarios = None,
    level: Level = None,
    outputs: Outputs = None,
    config_file: FromConfig = None,
    max_turns: MaxTurns = None,
    connections: Annotated[int, typer.Option(min=1, max=4096, help="The most clients at once.")] = 64,
    host: Annotated[str, typer.Option(help="Where to listen. Empty: everywhere. It has no login.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
) -> None:
    """Offer the incidents to other trainers, in the OpenEnv protocol."""
    from handicate.agents.loading import load_environment
    from handicate.agents.openenv.server import Server
    from handicate.environment import closing

    config = chosen_environment(config_file, scenarios=scenarios, level=level, outputs=outputs, max_turns=max_turns)
    with closing(load_environment(config)) as environment:
        Server(environment, type(environment).__name__, config.max_turns, connections).run(host, port)


app.command()(respond)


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
