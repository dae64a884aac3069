"""Play a set with a built-in agent, and sum up any agent's results by tier."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from handicate.environment import Case, Result
from handicate.incidents.agents import AGENTS, EDITS, play, replaying
from handicate.incidents.contract import TIERS
from handicate.incidents.environment import Incidents
from handicate.incidents.episode import IncidentEpisode

BUILT_IN = (*AGENTS, *EDITS)
MAX_TURNS = 50
"""Past the 40 at which the contract calls an episode spam."""


def cases_of(environment: Incidents, name: str, seed: int = 0, variants: int = 0) -> list[Case]:
    return [
        Case(scenario=entry.id, seed=seed + n, held_out=True)
        for entry in environment.catalog.members(name)
        for n in range(variants + 1)
    ]


def play_built_in(name: str, environment: Incidents, case: Case, max_turns: int = MAX_TURNS) -> IncidentEpisode:
    episode = environment.start(case, max_turns)
    play(AGENTS[name] if name in AGENTS else replaying(EDITS[name](environment.demonstrate(case, max_turns))), episode)
    return episode


def standings(cases: Sequence[Case], results: Sequence[Result]) -> dict[str, Any]:
    by_tier: dict[str, list[Result]] = {tier: [] for tier in TIERS}
    for case, result in zip(cases, results, strict=True):
        by_tier[case.scenario.partition("/")[0]].append(result)
    return _means(results) | {"tiers": {tier: _means(some) for tier, some in by_tier.items() if some}}


def _means(results: Sequence[Result]) -> dict[str, Any]:
    return {
        "episodes": len(results),
        "resolved": round(fmean(result.solved for result in results), 4),
        "reward": round(fmean(result.score for result in results), 4),
    }
