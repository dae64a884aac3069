"""Measure the incident simulator: its speed, the expert on variants, and how far the alerts alone lead.

python benchmarks/incidents.py
"""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import cycle

from handicate.environment import Call, Case
from handicate.incidents.agents import play, replaying
from handicate.incidents.bench import MAX_TURNS, play_built_in
from handicate.incidents.environment import Incidents
from handicate.incidents.expert import alerts_in
from handicate.incidents.tools import MUTATING_NAMES

EPISODES = 1000


def variants(ids: Sequence[str], first_seed: int = 1, count: int = EPISODES) -> list[Case]:
    seeds = range(first_seed, first_seed + count)
    return [Case(scenario=name, seed=seed, held_out=True) for seed, name in zip(seeds, cycle(ids))]


def alerts(environment: Incidents, case: Case) -> tuple[tuple[str, str], ...]:
    listing = environment.start(case, MAX_TURNS).step(Call("alertmanager_list_alerts"))
    return tuple((service, name) for service, name, _ in alerts_in(listing))


def by_lookup(environment: Incidents, ids: Sequence[str]) -> int:
    """Learn the commonest fixes for each set of firing alerts, then apply them, unseen, to other variants."""
    table: dict[object, Counter[str]] = defaultdict(Counter)
    fixes: dict[str, list[Call]] = {}
    for case in variants(ids, EPISODES + 1, 5 * EPISODES):
        calls = sorted((one for one in environment.demonstrate(case, MAX_TURNS) if one.name in MUTATING_NAMES), key=str)
        calls = [
            Call(one.name, {**one.arguments, "replicas": 8}) if "replicas" in one.arguments else one for one in calls
        ]
        fixes[str(calls)] = calls
        table[alerts(environment, case)][str(calls)] += 1
    solved = 0
    for case in variants(ids):
        episode = environment.start(case, MAX_TURNS)
        for key, _ in table[alerts(environment, case)].most_common(1):
            play(replaying(fixes[key]), episode)
        solved += episode.result().solved
    return solved


def main() -> None:
    environment = Incidents()
    written = environment.catalog.written
    cases = variants([entry.id for entry in written])
    start = time.process_time()
    solved = sum(play_built_in("expert", environment, case).result().solved for case in cases)
    rate = EPISODES / (time.process_time() - start)
    print(f"expert: {solved} of {EPISODES} variants resolved, {rate:.0f} episodes a CPU second, scoring included")

    hard = [entry.id for entry in written if entry.tier in ("cascade", "multi_fault")]
    solved = sum(play_built_in("alert-only", environment, case).result().solved for case in variants(hard))
    print(f"alert-only: {solved} of {EPISODES} cascade and multi-fault variants resolved")
    print(f"a table from alerts to fixes, learned on {5 * EPISODES} others: {by_lookup(environment, hard)} resolved")


if __name__ == "__main__":
    main()
