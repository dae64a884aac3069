"""Measure the hard level: what each script resolves, what the expert needs, and the simulator's speed.

python -m benchmarks.hard_incidents
"""

import time
from collections.abc import Sequence
from statistics import fmean

from benchmarks.incidents import variants
from handicate.environment import Call, Case
from handicate.incidents.agents import play
from handicate.incidents.bench import MAX_TURNS, play_built_in
from handicate.incidents.environment import Incidents
from handicate.incidents.expert import Agent, Turns
from handicate.incidents.hard.blind import BLIND
from handicate.incidents.hard.expert import expert
from handicate.incidents.hard.variants import Generator

CASES = 200
SOURCES = {"logs": ("kubectl_logs",), "metrics": ("promql", "cloud_monitoring"), "traces": ("jaeger",)}


def without(tools: tuple[str, ...]) -> Agent:
    """The expert, whose calls to these tools fail."""

    def agent(page: str) -> Turns[None]:
        turns = expert(page)
        call = next(turns)
        while True:
            output = yield Call("unavailable") if call.name.startswith(tools) else call
            try:
                call = turns.send(output)
            except StopIteration:
                return

    return agent


def resolved(agent: Agent, environment: Incidents, cases: Sequence[Case]) -> float:
    episodes = [environment.start(case, MAX_TURNS) for case in cases]
    for episode in episodes:
        play(agent, episode)
    return fmean(episode.result().solved for episode in episodes)


def main() -> None:
    hard = Incidents(level="hard")
    ids = [*(entry.id for entry in hard.catalog.written), "warmup", "adversarial"]
    single = [case for _, case in Incidents(tiers=["single_fault"], level="hard").eval_cases(19)]
    agents = {name: hard.level.agents[name] for name in ("expert", *BLIND, "alert-only", "idle")}
    agents |= {f"expert without {source}": without(tools) for source, tools in SOURCES.items()}
    for name, agent in agents.items():
        overall = resolved(agent, hard, variants(ids, count=CASES))
        print(f"{name}: {overall:.1%} of {CASES} cases, {resolved(agent, hard, single):.1%} of the single faults")

    generator = Generator(hard.catalog)
    worlds = [generator.world(case.model_copy(update={"held_out": False})) for case in variants(ids, count=50_000)]
    faults = {frozenset((fault.name, fault.target, fault.cause) for fault in world.causes) for world in worlds}
    print(f"{len(faults)} distinct sets of fault, service and cause in {len(worlds)} training cases")

    cases = variants(ids, count=2000)
    for name, environment in (("standard", Incidents()), ("hard", hard)):
        start = time.process_time()
        for case in cases:
            play_built_in("expert", environment, case).result()
        print(f"{name}: {len(cases) / (time.process_time() - start):.0f} episodes a CPU second, scoring included")


if __name__ == "__main__":
    main()
