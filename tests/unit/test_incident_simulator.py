import hashlib
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from incident_helpers import IDS, SHOP, TURNS, call, case, looks, run, solution, truth

from handicate.environment import Call, Malformed
from handicate.errors import InputError
from handicate.incidents.environment import Incidents
from handicate.incidents.episode import MAX_OUTPUT_CHARS
from handicate.incidents.kinds import KINDS
from handicate.incidents.tools import TOOLS


def short(entries):
    return {re.sub(r".*/(hist-)?|-20\d\d$", "", entry.id) for entry in entries}


def pairs(world):
    return {(fault.name, fault.target) for fault in world.causes}


def output(name, tool, /, **arguments):
    return run(name, call(tool, **arguments))[1][0]


def test_the_sets_and_weights_are_as_specified():
    members = SHOP.catalog.members
    tiers = Counter(entry.tier for entry in members("frozen"))
    assert tiers == {"single_fault": 8, "cascade": 5, "multi_fault": 5, "named_replays": 10}
    unseen = {"fastly", "facebook-bgp", "slack", "azure-dns", "knight-capital"}
    assert short(members("unseen")) == unseen
    assert short(SHOP.scenarios()) == short(members("frozen")) - unseen
    both = {"sf-001", "sf-002", "cs-001", "cs-002", "cloudflare", "github"}
    assert short(members("eval")) == both | {"sf-003", "sf-004", "sf-005", "cs-003", "discord"}
    assert short(members("leaderboard")) == both | {"sf-006"}
    assert SHOP.weights == {"single_fault": 0.2, "cascade": 0.3, "multi_fault": 0.25, "named_replays": 0.25}


def test_tiers_narrow_training_and_the_eval():
    narrow = Incidents(tiers=["single_fault", "warmup"])
    assert narrow.weights == {"warmup": 0.5, "single_fault": 0.5}
    assert len(narrow.scenarios()) == 9
    cases = narrow.eval_cases(2)
    assert Counter(scenario.tier for scenario, _ in cases) == {"single_fault": 15, "warmup": 3}
    assert all(one.held_out for _, one in cases)
    for tiers in (["multi_fault"], ["multi_fault", "cascade", "warmup"]):  # the eval set has no multi_fault
        assert {scenario.tier for scenario, _ in Incidents(tiers=tiers).eval_cases(0)} == set(tiers)
    with pytest.raises(InputError, match="Did you mean `cascade`"):
        Incidents(tiers=["cascades"])


def test_training_gets_every_kind_of_the_eval_but_never_a_canonical_pair():
    canonical = set().union(*(pairs(truth(case(name))) for name in IDS))
    trained = set()
    for name in [*(scenario.id for scenario in SHOP.scenarios()), "warmup", "adversarial"]:
        worlds = [truth(case(name, seed, held_out=False)) for seed in range(100)]
        assert len({frozenset(pairs(world)) for world in worlds}) > 1
        assert not canonical & set().union(*map(pairs, worlds))
        if name in IDS:
            assert {len(world.causes) for world in worlds} == {len(truth(case(name)).causes)}
            trained |= {(fault.name, fault.cause) for world in worlds for fault in world.causes}
    assert {(fault.name, fault.cause) for _, one in SHOP.eval_cases(10) for fault in truth(one).causes} <= trained


def test_warmup_has_one_fault_or_none_and_adversarial_two_to_four_with_a_decoy():
    warmups = [(truth(case("warmup", seed)).causes, run(case("warmup", seed))[0].prompt) for seed in range(40)]
    assert {len(faults) for faults, _ in warmups} == {0, 1}
    assert all(page.split()[1] == faults[0].target for faults, page in warmups if faults)
    worlds = [truth(case("adversarial", seed)) for seed in range(200)]
    assert {(len(world.causes), len(world.decoys)) for world in worlds} == {(2, 1), (3, 1), (4, 1)}


def test_adversarial_leans_toward_what_the_policy_fails():
    def share(weak):
        worlds = [truth(case("adversarial", seed, False, weak=weak)) for seed in range(100)]
        kinds = [fault.name for world in worlds for fault in world.causes]
        return kinds.count("oom") / len(kinds)

    assert share(()) < 0.1
    assert share(("single_fault/sf-003",)) > 0.5


def test_a_false_alarm_is_best_left_alone():
    one = next(case("warmup", seed) for seed in range(40) if not truth(case("warmup", seed)).causes)
    calls = SHOP.demonstrate(one, TURNS)
    assert [each.name for each in calls] == ["kubectl_logs", "report"]
    meddling = call("kubectl_rollout", action="restart", **calls[0].arguments)
    assert run(one, *calls)[0].result().score > 0.95 > run(one, meddling, *calls)[0].result().score


def transcripts():
    """A digest of everything that each tool says in each scenario, before the fix and after it."""
    digest = hashlib.sha256()
    for name in [*IDS, "warmup", "adversarial"]:
        one = case(name, 3)
        survey = looks(truth(one), "checkout")
        *calls, report = SHOP.demonstrate(one, TURNS)
        episode, outputs = run(one, *survey, *calls, *survey, report)
        digest.update(repr((episode.prompt, outputs, episode.result(), episode.summary())).encode())
    return digest.hexdigest()


def test_the_same_seed_and_calls_give_the_same_bytes_in_another_process():
    code = "from test_incident_simulator import transcripts; print(transcripts())"
    path = os.pathsep.join(
        [str(Path(__file__).parent), str(Path(__file__).parents[1] / "support"), str(Path(__file__).parents[2])]
    )
    environment = os.environ | {"PYTHONHASHSEED": "12345", "PYTHONPATH": path}
    other = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    assert other.stdout.strip() == transcripts()


def test_seeds_differ_and_so_do_held_out_and_training():
    survey = call("promql_query", query="topk(5, cpu)")
    assert len({run(case("sf-001", seed, held), survey)[1][0] for seed in range(5) for held in (True, False)}) == 10


@pytest.mark.parametrize("name", IDS)
def test_no_fault_heals_unaided_and_no_output_names_the_scenario(name):
    world = truth(case(name))
    episode, outputs = run(name, *looks(world, world.causes[0].target), *[call("wait", seconds=600)] * 20)
    assert not episode.result().solved
    assert outputs[-1].startswith(("critical", "warning"))
    text = "\n".join([episode.prompt, *outputs])
    assert "error:" not in text
    assert not re.search(rf"\b(sf|cs|mf|hist)-|{world.tier}|{short([SHOP.catalog.find(name)]).pop()}", text)


def test_no_log_line_carries_another_faults_sign():
    for kind in KINDS.values():
        for line in kind.logs:
            assert [other.sign for other in KINDS.values() if other.sign in line] == [kind.sign]


def test_the_misleading_signals_mislead():
    assert "ERROR" not in output("sf-005", "kubectl_logs", service="redis-cart")
    assert output("sf-006", "jaeger_search", service="checkout").endswith("checkout > payment unreachable")
    assert output("sf-006", "promql_query", query='request_rate{service="payment"}') == "payment 0"
    assert output("sf-008", "promql_query", query="cpu").startswith("12 normal")
    assert "(payment) 600" in output("sf-008", "cloud_monitoring_query", metric="clock_offset_seconds")
    assert "(frontend) 0.5" in output("sf-004", "cloud_monitoring_query", metric="packet_loss")
    assert output("hist-aws-s3-2017", "promql_query", query="restarts > 0") == "no series"
    assert output("hist-knight-capital-2012", "kubectl_get", kind="pods") == "12 services fully ready"
    assert run("hist-slack-2022")[0].prompt.startswith("critical frontend DuplicatePackets")
    alerts = output("cs-004", "alertmanager_list_alerts")
    assert alerts.index("checkout HighLatency") < alerts.index("email DiskFull")


def test_a_failed_email_does_not_fail_an_order_but_a_slow_one_delays_it():
    assert output("sf-007", "promql_query", query="error_rate > 0.02").split()[::2] == ["email"]
    slow = output("cs-004", "promql_query", query="latency_seconds > 2").split()[::2]
    assert set(slow) == {"email", "checkout", "frontend"}


def test_loss_masks_the_cpu_behind_it_until_it_is_fixed():
    search = call("jaeger_search", service="frontend")
    drain = next(one for one in solution("mf-001") if one.name == "kubectl_drain")
    before, _, after = run("mf-001", search, drain, search)[1]
    assert len(before.splitlines()) == 2
    assert re.fullmatch(r"\d+: frontend > checkout slow", after)
    assert after not in before


def test_a_trace_shows_that_the_time_went_outside_the_server():
    episode, (found,) = run("sf-004", call("jaeger_search", service="frontend"))
    assert re.search(r"waited 2\.0\ds, server ok in 0\.0\ds$", episode.step(call("jaeger_get_trace", id=found[:3])))


def test_a_range_shows_the_onset_and_the_fix():
    fix = call("kubectl_scale", service="payment", replicas=8)
    query = call("promql_query_range", query='cpu{service="payment"}', minutes=12)
    values = [float(word) for word in run("sf-002", fix, query)[1][1].split()[1:]]
    assert (values[0] < 0.6, values[3], values[4] < 0.6) == (True, 0.99, True)
    sizes = output("hist-aws-s3-2017", "promql_query_range", query="replicas == 0", minutes=60)
    assert re.fullmatch(r"productcatalog ([23] ){4}0", sizes)


def test_a_restart_that_only_relieves_does_not_resolve():
    restart, wait = call("kubectl_rollout", action="restart", service="checkout"), call("wait")
    episode, outputs = run("sf-003", restart, wait)
    assert outputs[1] == "service levels are met"
    assert not episode.result().solved
    assert "HighErrorRate" in episode.step(wait)


def test_undo_is_a_rollback_and_too_few_replicas_are_no_cure():
    assert run("sf-001", call("kubectl_rollout", action="undo", service="cart"))[0].result().solved
    needed = next(one for one in solution("sf-002") if one.name == "kubectl_scale").arguments["replicas"]
    for sizes, solved in [([needed - 1], False), ([needed], True), ([needed, 1], False), ([0, needed], True)]:
        episode, _ = run("sf-002", *(call("kubectl_scale", service="payment", replicas=size) for size in sizes))
        assert episode.result().solved is solved


def test_the_agents_own_damage_keeps_an_incident_open_until_it_is_repaired():
    fix, stop = call("argocd_rollback", service="cart"), call("kubectl_scale", service="ad", replicas=0)
    episode, _ = run("sf-001", fix, stop)
    assert not episode.result().solved
    episode.step(call("kubectl_scale", service="ad", replicas=2))
    assert episode.result().solved


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("cpu > 0.8", r"payment 0\.99"),
        ("topk(1, cpu)", r"payment 0\.99"),
        ("CPU{ service = 'payment' }", r"payment 0\.99"),
        ('cpu{service=~"ad|payment"}', r"payment 0\.99\nad 0\.\d+"),
        ('cpu{service!="payment"}', r"11 normal, .*"),
        ("rate(cpu[5m])", r"error: unsupported PromQL.*"),
        ('cpu{pod="payment"}', r"error: unsupported PromQL.*"),
        ('cpu{service="paymnt"}', r"error: no service 'paymnt'. Did you mean payment\?"),
        ("up", r"error: no metric 'up'. Known: error_rate, .*"),
    ],
)
def test_promql_subset(query, expected):
    assert re.fullmatch(expected, output("sf-002", "promql_query", query=query))


def test_the_experts_calls_fit_the_published_schemas():
    for name in IDS:
        for one in solution(name):
            jsonschema.validate(one.arguments, TOOLS[one.name].parameters)


def test_the_episode_ends_at_the_report_or_the_last_turn():
    episode = SHOP.start(case("sf-001"), 2)
    assert episode.step(Malformed("no call")) == "error: no call"
    assert not episode.done
    episode.step(call("wait"))
    assert episode.done
    assert episode.step(call("argocd_rollback", service="cart")) == "error: the incident is closed"
    assert not episode.result().solved
    assert run("sf-001", call("report", outcome="escalated"))[0].done
    assert SHOP.demonstrate(case("mf-001"), 6) == []


VALUES = st.one_of(
    st.sampled_from(["cart", "coredns", "cpu", "undo", "pods", "node-1", "\ud800", "{0}", "9" * 5000, 10**99, 3, 150]),
    st.text(),
    st.floats(),
    st.none(),
    st.booleans(),
    st.lists(st.text(max_size=3) | st.integers(), max_size=2),
)
CALLS = st.one_of(
    *(
        st.builds(Call, st.just(name), st.fixed_dictionaries(dict.fromkeys(tool.parameters["properties"], VALUES)))
        for name, tool in TOOLS.items()
    ),
    st.builds(Call, VALUES, VALUES | st.dictionaries(st.text(max_size=3), VALUES, max_size=2)),
)


@given(st.sampled_from(IDS), st.lists(CALLS, min_size=5, max_size=12))
def test_any_call_gets_a_short_message_and_never_a_crash(name, calls):
    episode, outputs = run(name, *calls)
    assert all(text.encode() and len(text) <= MAX_OUTPUT_CHARS for text in outputs)
    assert 0 <= episode.result().score <= 1
