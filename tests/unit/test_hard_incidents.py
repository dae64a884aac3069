"""The hard level needs a diagnosis, and its eval is apart from its training."""

import json
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean

import pytest
from hard_helpers import BRIEF, EVERY_ID, HARD, TURNS, cases, run, solution, truth, wrong_changes
from incident_helpers import IDS, SHOP, call, case

from handicate.errors import InputError
from handicate.incidents.agents import play
from handicate.incidents.bench import play_built_in
from handicate.incidents.console.layout import DETAILS
from handicate.incidents.environment import Incidents
from handicate.incidents.hard.blind import BLIND
from handicate.incidents.hard.causes import CAUSES_OF, CLUES
from handicate.incidents.hard.episode import HardEpisode
from handicate.incidents.hard.expert import expert
from handicate.incidents.hard.logs import sign_of
from handicate.incidents.hard.shop import NAMES
from handicate.incidents.hard.world import HardWorld
from handicate.incidents.kinds import KINDS
from handicate.incidents.tools import MUTATING_NAMES
from handicate.records import digest

ROLES = {name: role for role, names in NAMES.items() for name in names}
SINGLE = [name for name in IDS if name.startswith("single_fault")]
READING = {"logs": ("kubectl_logs",), "metrics": ("promql", "cloud_monitoring"), "traces": ("jaeger",)}


def share_resolved(agent, ids=EVERY_ID, environment=HARD):
    return fmean(play_built_in(agent, environment, one).result().solved for one in cases(200, ids))


@cache
def worlds(held_out):
    return [truth(one) for one in cases(6000, held_out=held_out)]


def combinations(world):
    return frozenset((fault.name, ROLES.get(fault.target, fault.target), fault.cause) for fault in world.causes)


def test_the_standard_levels_episodes_are_those_of_the_release():
    played = []
    for one in [case(name, seed, held_out) for name in IDS[:23] for seed in (0, 1) for held_out in (True, False)]:
        episode = SHOP.start(one, 50)
        texts = [episode.prompt, *map(episode.step, SHOP.demonstrate(one, 50))]
        played.append((texts, episode.result().score))
    assert digest(played)[:16] == "ac18b0695cd7ed17"


@pytest.mark.parametrize("environment", [HARD, BRIEF])
def test_the_expert_resolves_the_held_out_cases_and_every_canonical_one(environment):
    assert share_resolved("expert", environment=environment) >= 0.95
    for name in IDS:
        summary = play_built_in("expert", environment, case(name)).summary()
        assert summary["resolved"] and summary["penalty_total"] == 0, name


@pytest.mark.parametrize("agent", [*BLIND, "alert-only", "idle"])
@pytest.mark.parametrize("ids", [EVERY_ID, SINGLE, ["warmup"]], ids=["all", "single", "warmup"])
def test_blind_scripts_resolve_little(agent, ids):
    assert share_resolved(agent, ids) <= 0.35


@pytest.mark.parametrize("agent", BLIND)
def test_blind_scripts_are_blind_and_do_make_changes(agent):
    outputs = []
    for one in cases(30):
        calls = play(BLIND[agent], HARD.start(one, TURNS))
        assert not any(made.name.startswith(sum(READING.values(), ())) for made in calls)
        outputs += [
            output for made, output in zip(calls, run(one, *calls)[1], strict=True) if made.name in MUTATING_NAMES
        ]
    assert len(outputs) > 20 and not any(output.startswith("error") for output in outputs)


def test_what_a_blind_script_sees_does_not_change_with_a_cause_that_leaves_no_change_behind():
    for one in cases(40, ["sf-001", "sf-002", "sf-007"]):
        world = truth(one)
        (fault,) = world.causes
        looks = [call("kubectl_get", kind=kind) for kind in ("pods", "deploy", "nodes", "netpol", "events")]
        looks += [call("kubectl_describe", service=fault.target), call("alertmanager_list_alerts")]
        seen = set()
        for cause in ("wedged", "replicas", "volume", "vendor", "transient"):
            twin = HardWorld(world.graph, world.tier, world.noise, [replace(fault, cause=cause)], world.decoys)
            episode = HardEpisode(twin, TURNS, DETAILS["full"])
            seen.add((episode.prompt, *map(episode.step, looks)))
        assert len(seen) == 1


@pytest.mark.parametrize("source", READING)
def test_the_expert_needs_each_source_and_does_no_harm_without_it(source):
    class Without:
        def __init__(self, episode):
            self.episode, self.prompt = episode, episode.prompt

        @property
        def done(self):
            return self.episode.done

        def step(self, made):
            return "error: away" if made.name.startswith(READING[source]) else self.episode.step(made)

    results = []
    for one in cases(200):
        episode = HARD.start(one, 50)
        play(expert, Without(episode))
        results.append(episode.result())
    assert fmean(result.solved for result in results) < 0.8
    assert not any(result.harmful for result in results)


def test_no_combination_in_the_eval_can_be_drawn_in_training():
    generator = truth.__self__
    for entry in HARD.catalog.written:  # every option, and not only those that some seeds drew
        for spec in entry.faults:
            for held_out in (True, False):
                options = generator.split.options(entry.graph, spec, held_out=held_out)
                assert options and {generator.split.is_held_out(option) for option in options} == {held_out}
    canonical = [truth(case(name)) for name in IDS]
    held_out = set().union(*map(combinations, worlds(True) + canonical))
    training = set().union(*map(combinations, worlds(False)))
    assert not held_out & training
    assert len(held_out) > 150 and len(training) > 400
    assert {cause for _, _, cause in held_out} == {cause for _, _, cause in training} == CLUES.keys()


def test_there_are_over_ten_thousand_situations():
    def situation(world):
        calls = frozenset(
            (ROLES[name], ROLES[callee]) for name in world.graph.services for callee in world.graph.calls[name]
        )
        return combinations(world), calls

    assert len(set(map(situation, worlds(True) + worlds(False)))) > 10_000


def test_innocent_changes_outnumber_guilty_ones_and_many_faults_have_none():
    behind = Counter()
    for world in worlds(True)[:600]:
        guilty = world.changed & {(fault.target, fault.cause) for fault in world.causes}
        assert len(world.changed) > 2 * len(guilty)
        behind.update(changed=len(guilty), faults=len(world.causes))
    assert 0.2 < behind["changed"] / behind["faults"] < 0.7


def test_every_symptom_has_several_causes_and_no_clue_or_sign_hides_in_another():
    assert all(len(set(causes)) >= 3 for causes in CAUSES_OF.values())
    marks = [sign_of(name, kind.sign) for name, kind in KINDS.items()] + [clue.mark for clue in CLUES.values()]
    for clue in CLUES.values():
        for wording in clue.wordings:
            assert [mark for mark in marks if mark in wording] == [clue.mark]


def test_a_wrong_change_breaks_the_service_for_good():
    one = case("sf-001")
    *calls, _ = solution(one)
    for wrong in wrong_changes(truth(one)):
        episode, outputs = run(one, wrong, *calls, call("wait", seconds=600))
        assert episode.result().harmful and not episode.result().solved, wrong
        assert outputs[-1] != "service levels are met" or wrong.name == "alertmanager_silence", wrong


def first_with(cause):
    return next(one for one in cases(400, SINGLE) if truth(one).causes[0].cause == cause)


def test_a_transient_fault_is_cured_by_waiting():
    one = first_with("transient")
    assert not run(one, call("wait", seconds=30))[0].result().solved
    assert run(one, call("wait", seconds=300))[0].result().solved
    assert not MUTATING_NAMES & {made.name for made in solution(one)}


def test_a_providers_fault_is_cured_only_by_escalating_it_by_name():
    one = first_with("vendor")
    named = f"{truth(one).causes[0].target}'s external provider is down"
    assert run(one, call("report", outcome="escalated", root_cause=named))[0].result().solved
    for outcome, root_cause in (("escalated", "unknown"), ("escalated", "a provider"), ("resolved", named)):
        episode, _ = run(one, call("wait", seconds=600), call("report", outcome=outcome, root_cause=root_cause))
        assert not episode.result().solved


def test_the_same_case_and_calls_give_the_same_episode():
    for one in cases(30):
        assert run(one, *solution(one))[1] == run(one, *solution(one), environment=Incidents(level="hard"))[1]


def test_a_users_scenarios_have_a_hard_level_on_their_own_graph():
    own = Incidents(str(Path(__file__).parents[2] / "examples" / "scenarios.yaml"), level="hard")
    ids = [scenario.id for scenario in own.scenarios()]
    assert share_resolved("expert", ids, own) >= 0.95
    assert all(own.demonstrate(one, 50) for one in cases(20, ids, held_out=False))


def test_a_tier_is_gated_on_all_of_its_scenarios():
    pairs = Incidents(tiers=["single_fault"], level="hard").eval_cases(1)
    assert Counter(scenario.id for scenario, _ in pairs) == dict.fromkeys(SINGLE, 2)


def test_the_commands_take_the_level(cli):
    rows = json.loads(cli("incidents", "bench", "--level", "hard", "--set", "eval", "--json").out)
    assert {row["agent"]: row["resolved"] for row in rows}["expert"] == 1 and BLIND.keys() < {
        row["agent"] for row in rows
    }
    assert "only the hard level" in cli("incidents", "bench", "--outputs", "brief").err
    with pytest.raises(InputError, match="Did you mean `hard`"):
        Incidents(level="harder")
