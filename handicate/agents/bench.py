"""Any agent's results: on the incidents, on recordings, or on the eval cases of another environment."""

from collections.abc import Sequence
from typing import Any, cast

from handicate.agents.players import play_cases
from handicate.agents.transcript import Transcript
from handicate.config.schema import EnvironmentConfig
from handicate.environment import Case, Environment
from handicate.errors import InputError
from handicate.incidents import bench as incidents
from handicate.incidents.environment import Incidents
from handicate.incidents.episode import IncidentEpisode
from handicate.incidents.recordings import environment as recordings
from handicate.incidents.standings import Standing, summed_up
from handicate.records import Task

SCRIPTS = ("expert", "idle")
"""The built-in agents of any environment. One plays its demonstrations, and the other gives up at once."""


def on_incidents(
    agent: str, environment: Incidents, cases: Sequence[Case], config: EnvironmentConfig
) -> dict[str, Any]:
    if agent in incidents.built_in(environment):
        episodes = [incidents.play_built_in(agent, environment, case, config.max_turns) for case in cases]
    else:
        episodes = [cast(IncidentEpisode, played.episode) for played in play_cases(agent, environment, cases, config)]
    return incidents.standings(cases, episodes)


def on_recordings(agent: str, environment: recordings.Recordings, config: EnvironmentConfig) -> dict[str, Any]:
    played = _play(agent, environment, [case for _, case in environment.eval_cases(0)], config)
    return recordings.standings([cast(recordings.RecordedEpisode, transcript.episode) for transcript in played])


def on_eval_cases(agent: str, environment: Environment, variants: int, config: EnvironmentConfig) -> dict[str, Any]:
    pairs = environment.eval_cases(variants)
    if not pairs:
        raise InputError(f"environment.name: {config.name} has no eval cases.")
    results = [transcript.result for transcript in _play(agent, environment, [case for _, case in pairs], config)]
    by_tier: dict[str, list[Standing]] = {}
    for (scenario, _), result in zip(pairs, results, strict=True):
        by_tier.setdefault(scenario.tier, []).append(Standing(result.solved, result.score))
    return summed_up(by_tier)


def _play(agent: str, environment: Environment, cases: Sequence[Case], config: EnvironmentConfig) -> list[Transcript]:
    if agent not in SCRIPTS:
        return play_cases(agent, environment, cases, config)
    played = []
    for case in cases:
        calls = environment.demonstrate(case, config.max_turns) if agent == "expert" else ()
        transcript = Transcript.start(environment, Task.for_case(case), config.max_turns)
        transcript.replay(calls[: config.max_turns])
        transcript.finish()
        played.append(transcript)
    return played
