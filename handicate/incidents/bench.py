"""Play a set with a built-in agent, and sum up any agent's results by tier."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from handicate.environment import Case, Result
from handicate.incidents.agents import AGENTS, EDITS, play, replaying
from handicate.incidents.contract import TIERS
from handicate.incidents.environment import Incidents
from handicate.incidents.episode import IncidentEpisode
from handicate.incidents.schema import tier_of

BUILT_IN = (*AGENTS, *EDITS)
MAX_TURNS = 50
"""Past the 40 at which the contract calls an episode spam."""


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
    if name in AGENTS:
        agent = AGENTS[name]
    else:
        solution = environment.demonstrate(case, max_turns)
        agent = replaying(EDITS[name](solution))
    play(agent, episode)
    return episode


def standings(cases: Sequence[Case], results: Sequence[Result]) -> dict[str, Any]:
    """The share resolved and the mean score, over all cases and for each tier."""
    by_tier: dict[str, list[Result]] = {tier: [] for tier in TIERS}
    for case, result in zip(cases, results, strict=True):
        by_tier[tier_of(case.scenario)].append(result)
    tier_means = {tier: _means(tier_results) for tier, tier_results in by_tier.items() if tier_results}
    return _means(results) | {"tiers": tier_means}


def _means(results: Sequence[Result]) -> dict[str, Any]:
    return {
        "episodes": len(results),
        "resolved": round(fmean(result.solved for result in results), 4),
        "reward": round(fmean(result.score for result in results), 4),
    }
