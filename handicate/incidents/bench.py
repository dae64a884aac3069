"""Play a set with a built-in agent, and sum up any agent's results by tier."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from handicate.environment import Case
from handicate.incidents.agents import EDITS, play, replaying
from handicate.incidents.contract import TIERS
from handicate.incidents.environment import Incidents
from handicate.incidents.episode import IncidentEpisode
from handicate.incidents.schema import tier_of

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
    summaries = [episode.summary() for episode in episodes]
    by_tier: dict[str, list[dict[str, Any]]] = {tier: [] for tier in TIERS}
    for case, summary in zip(cases, summaries, strict=True):
        by_tier[tier_of(case.scenario)].append(summary)
    return _means(summaries) | {"tiers": {tier: _means(own) for tier, own in by_tier.items() if own}}


def _means(summaries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {
        "episodes": len(summaries),
        "resolved": round(fmean(summary["resolved"] for summary in summaries), 4),
        "reward": round(fmean(summary["total"] for summary in summaries), 4),
    }
