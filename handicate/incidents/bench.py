"""Play a set with a built-in agent, and sum up any agent's results by tier."""

from collections.abc import Sequence
from typing import Any

from handicate.environment import Case
from handicate.incidents.agents import EDITS, play, replaying
from handicate.incidents.contract import TIERS
from handicate.incidents.environment import Incidents
from handicate.incidents.episode import IncidentEpisode
from handicate.incidents.schema import tier_of
from handicate.incidents.standings import Standing, summed_up

MAX_TURNS = 50
"""Past the 40 at which the contract calls an episode spam."""


def built_in(environment: Incidents) -> list[str]:
    """The names of the scripts that can play its level."""
    return [*environment.level.agents, *EDITS]


def cases_of(environment: Incidents, name: str, seed: int = 0, variants: int = 0) -> list[Case]:
    """The held-out cases of the set `name`: each scenario under `seed`, and under the next `variants` seeds."""
    return [
        Case(scenario=entry.id, seed=seed + offset, held_out=True)
        for entry in environment.catalog.members(name)
        for offset in range(variants + 1)
    ]


def play_built_in(name: str, environment: Incidents, case: Case, max_turns: int = MAX_TURNS) -> IncidentEpisode:
    """Play a case with the built-in agent `name`, and return the episode."""
    episode = environment.start(case, max_turns)
    if name in environment.level.agents:
        agent = environment.level.agents[name]
    else:
        solution = environment.demonstrate(case, max_turns)
        agent = replaying(EDITS[name](solution))
    play(agent, episode)
    return episode


def standings(cases: Sequence[Case], episodes: Sequence[IncidentEpisode]) -> dict[str, Any]:
    """The share resolved and the contract's mean total, over all cases and for each tier."""
    by_tier: dict[str, list[Standing]] = {tier: [] for tier in TIERS}
    for case, episode in zip(cases, episodes, strict=True):
        summary = episode.summary()
        by_tier[tier_of(case.scenario)].append(Standing(summary["resolved"], summary["total"]))
    return summed_up(by_tier)
