"""The flags with which the `incidents` commands choose an environment and an agent."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from handicate.errors import InputError

if TYPE_CHECKING:
    from handicate.config.schema import EnvironmentConfig

LONG_EPISODE_TOKENS = 32768
"""The default budget where tools answer at a real cluster's length."""

Scenarios = Annotated[str | None, typer.Option(metavar="PATH", help="Your own scenario file, or a folder of them.")]
Level = Annotated[Literal["standard", "hard"] | None, typer.Option(help="Default: standard.")]
Outputs = Annotated[Literal["full", "brief"] | None, typer.Option(help="How much the tools print.")]
FromConfig = Annotated[Path | None, typer.Option("--config", help="Use this run's environment, which may be your own.")]
MaxTurns = Annotated[int | None, typer.Option(min=1, max=1000, help="The turns that an episode may take.")]
MaxTokens = Annotated[int | None, typer.Option(min=1, help="The tokens that a model's episode may take.")]


def budgets(max_turns: int, max_tokens: int | None, outputs: str | None) -> "EnvironmentConfig":
    from handicate.config.schema import EnvironmentConfig

    long_episodes = {"max_tokens": LONG_EPISODE_TOKENS, "turn_tokens": 256} if outputs == "full" else {}
    chosen = {"max_tokens": max_tokens} if max_tokens else {}
    return EnvironmentConfig.model_validate({"max_turns": max_turns} | long_episodes | chosen)


def chosen_environment(config_file: Path | None, **flags: str | int | None) -> "EnvironmentConfig":
    """A config's environment or else the incidents, with the flags that were given. They are named as its keys are."""
    from handicate.config import load_config
    from handicate.incidents.bench import MAX_TURNS

    given = {name: value for name, value in flags.items() if value is not None}
    if config_file is None:
        outputs = str(given.get("outputs", "full")) if given.get("level") == "hard" else None
        return budgets(MAX_TURNS, None, outputs).model_copy(update={"name": "incidents"} | given)
    config = load_config(config_file).environment
    if not config.name:
        raise InputError(f"--config {config_file}: it has no environment. Set environment.name or environment.url.")
    return config.model_copy(update=given)


def check_agent(agent: str, built_in: Sequence[str]) -> None:
    if agent not in built_in and "/" not in agent and not Path(agent).exists():
        near = difflib.get_close_matches(agent, built_in, n=1)
        cure = f"Did you mean `{near[0]}`?" if near else f"The built-ins are {', '.join(built_in)}."
        raise InputError(f"--agent {agent}: not a built-in, a folder, a model's owner/name or a URL. {cure}")
