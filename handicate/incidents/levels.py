"""The levels of difficulty. Each has its own incidents, tools and scripts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from handicate.environment import Case, Tool
from handicate.errors import InputError
from handicate.incidents import tools
from handicate.incidents.agents import AGENTS
from handicate.incidents.catalog import Catalog
from handicate.incidents.checks import check_known
from handicate.incidents.console import tools as console_tools
from handicate.incidents.console.layout import DETAILS
from handicate.incidents.episode import IncidentEpisode, standard_episode
from handicate.incidents.expert import Agent
from handicate.incidents.hard.blind import BLIND
from handicate.incidents.hard.episode import HardEpisode
from handicate.incidents.hard.expert import expert as hard_expert
from handicate.incidents.hard.variants import Generator
from handicate.incidents.variants import make_world

_STANDARD_INSTRUCTIONS = (
    "You are on call. Find the faulty service, remove the cause, check that service levels are met, "
    "then report. Call one tool a turn. Change nothing that is healthy."
)


@dataclass(frozen=True, slots=True)
class Level:
    instructions: str
    tools: Mapping[str, Tool]
    start: Callable[[Case, int], IncidentEpisode]
    """Takes a case, and the turns that it may take."""
    agents: Mapping[str, Agent]
    has_split: bool = False
    """Whether every scenario has faults that training never draws, and so can be gated on."""


def make_level(name: str, outputs: str | None, catalog: Catalog) -> Level:
    check_known(name, ("standard", "hard"), "level", "environment.level")
    if name == "standard":
        if outputs:
            raise InputError("environment.outputs: only the hard level has this setting. Set the level, or remove it.")
        return Level(
            _STANDARD_INSTRUCTIONS,
            tools.TOOLS,
            lambda case, turns: standard_episode(make_world(catalog, case), turns),
            AGENTS,
        )
    check_known(outputs or "full", DETAILS, "length", "environment.outputs")
    detail = DETAILS[outputs or "full"]
    generator = Generator(catalog)
    return Level(
        console_tools.INSTRUCTIONS,
        console_tools.TOOLS,
        lambda case, turns: HardEpisode(generator.world(case), turns, detail),
        AGENTS | BLIND | {"expert": hard_expert},
        has_split=True,
    )
