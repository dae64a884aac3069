import json
import math
import random
from pathlib import Path

import pytest
from helpers import write_jsonl
from incident_helpers import IDS, SHOP, TURNS, call, case, looks, needless_changes, run, solution, truth

from handicate.environment import Call, Malformed
from handicate.incidents.dense import Step, blend, step_rewards, summarise
from handicate.incidents.tools import MUTATING_NAMES

CASES = Path(__file__).parents[1] / "data" / "contract-cases.jsonl"
RECORDED = [json.loads(line) for line in CASES.read_text().splitlines()]
EPISODE = {
    "tier": "cascade",
    "resolved": True,
    "outcome": "resolved",
    "total_turns": 8,
    "time_to_resolve_s": 240,
    "judge": {"reasoning": 1, "correctness": 1, "efficiency": 1},
}


@pytest.fixture
def score(cli, tmp_path):
    return lambda **changes: cli("incidents", "score", write_jsonl(tmp_path / "e.jsonl", [EPISODE | changes]))


@pytest.mark.parametrize("wrapped", [True, False])
def test_score_reproduces_every_contract_case(cli, tmp_path, wrapped):
    path = CASES if wrapped else write_jsonl(tmp_path / "bare.jsonl", [row["episode"] for row in RECORDED])
    results = [json.loads(line) for line in cli("incidents", "score", path).out.splitlines()]
    assert len(results) == 200
    assert results == [row["expected"] for row in RECORDED]


def test_the_claim_and_the_useful_turns_drive_their_penalties(score):
    def penalties(**changes):
        return {name for name, amount in json.loads(score(**changes).out)["penalties"].items() if amount}

    assert penalties() == set()
    assert penalties(useful_turns=4) == {"lazy_investigation"}
    assert penalties(resolved=False, outcome="partial", useful_turns=0) == {"phase_skip"}
    assert penalties(resolved=False, outcome="partial", claimed="resolved") == {"false_resolution"}
    assert penalties(resolved=False, claimed="escalated", tool_calls=[{"name": "alertmanager_silence"}]) == {
        "over_silence"
    }


def test_speed_is_zero_for_a_huge_time_and_for_a_quick_partial(score):
    for changes in ({"time_to_resolve_s": 1e300}, {"resolved": False, "outcome": "partial", "time_to_resolve_s": 1}):
        assert json.loads(score(**changes).out)["components"]["speed"] == 0


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"time_to_resolve_s": math.nan}, "time_to_resolve_s"),
        ({"time_to_resolve_s": "nan"}, "time_to_resolve_s"),
        ({"time_to_resolve_s": None}, "time_to_resolve_s"),
        ({"time_to_resolve_s": -1}, "time_to_resolve_s"),
        ({"total_turns": True}, "total_turns"),
        ({"total_turns": 2.5}, "total_turns"),
        ({"useful_turns": 9}, "useful_turns"),
        ({"useful_turns": None}, "useful_turns"),
        ({"resolved": None}, "resolved"),
        ({"outcome": "resolved."}, "outcome"),
        ({"tier": "cascades"}, "`cascade`"),
        ({"judge": EPISODE["judge"] | {"reasoning": 1.01}}, "judge.reasoning"),
        ({"judge": EPISODE["judge"] | {"red_herring_handling": None}}, "judge.red_herring_handling"),
        ({"judge": {}}, "judge.reasoning"),
        ({"episode": []}, "expected an object"),
    ],
)
def test_a_bad_recorded_episode_is_an_error_that_names_line_and_field(score, changes, named):
    result = score(**changes)
    assert (result.code, result.out) == (2, "")
    assert "line 1" in result.err
    assert named in result.err


def test_dense_rewards_follow_the_constants():
    steps = [
        Step("look", 0.25, useful=True),
        Step("look", 0.25, repeat=True),
        Step("fix", 0.25, mutating=True, failed=True),
        Step("fix", 0.75, mutating=True, useful=True),
        Step("fix", 0.75, mutating=True, rollback=True),
        Step("other", 0.5, mutating=True, useful=True),
        Step("look", 1.0, failed=True),
    ]
    assert summarise(steps) == {
        "success_count": 5,
        "fail_count": 2,
        "rollback_count": 1,
        "partial_progress": 1.0,
        "dense_reward_total": 0.87,
        "step_rewards": [0.35, -0.05, -0.08, 0.52, -0.1, 0.08, 0.15],
    }
    assert step_rewards([Step("fix", 1.2, mutating=True, useful=True)]) == [0.99]
    assert blend(1, []) == 0.7
    assert blend(0, steps) == pytest.approx(0.3 * math.tanh(0.87))


def test_farming_the_dense_reward_does_not_pay():
    def dense(*calls):
        return run("sf-002", *calls)[0].summary()["dense_reward_total"]

    query, fix = call("promql_query", query="cpu"), call("kubectl_scale", service="payment", replicas=8)
    assert dense(*[query] * 100) < 0 < dense(query)
    assert dense(call("promql_query", query="?"), query, call("kubectl_scale"), fix) < dense(query, fix)
    assert dense(*(call("kubectl_scale", service=name, replicas=0) for name in truth(case("sf-002")).nodes)) == 0
    assert dense(fix, call("kubectl_scale", service="payment", replicas=0), fix) < dense(fix)


def test_grpo_gets_the_unclamped_reward():
    calls = solution("mf-001")
    best, slower = run("mf-001", *calls)[0].result(), run("mf-001", call("wait"), *calls)[0].result()
    assert best.score == slower.score == 1
    assert best.reward > slower.reward
    lie = call("report", outcome="resolved")
    assert run("mf-001", lie)[0].result().reward < run("mf-001")[0].result().reward < 0


def test_padding_does_not_escape_the_penalties_for_haste():
    padding = [call("kubectl_logs", service=name) for name in ("ad", "email", "payment", "shipping", "cart")]
    guess = run("cs-001", *padding, call("kubectl_rollout", action="restart", service="currency"))[0].summary()
    assert guess["resolved"]
    assert guess["penalties"]["lazy_investigation"]
    assert run("cs-001", *padding)[0].summary()["penalties"]["phase_skip"]


@pytest.mark.parametrize(
    ("postmortem", "counts"),
    [
        ("Cart crashed after a bad release, so frontend and checkout failed. We rolled it back.", True),
        ("Something broke and we fixed it.", False),
        ("cart had a bad node", False),
        ("redis-cart had a bad revision", False),
        ("cart revision, node, dns or policy", False),
        ("a bad revision of cart, ad, email or payment", False),
    ],
)
def test_a_postmortem_counts_only_if_it_names_the_true_cause(postmortem, counts):
    episode, _ = run("sf-001", call("report", outcome="escalated", postmortem=postmortem))
    assert episode.facts().postmortem is counts


def test_evidence_counts_only_if_it_was_seen_before_the_fix():
    *investigation, fix, wait, report = solution("sf-001")
    assert run("sf-001", *investigation, fix, wait, report)[0].facts().grades.reasoning == 1
    assert run("sf-001", fix, *investigation, wait, report)[0].facts().grades.reasoning == 0


@pytest.mark.parametrize(("dismissed", "grade"), [("frontend", 1), ("", 0.5), ("frontend, checkout", 0)])
def test_red_herrings_are_handled_by_dismissing_the_innocent_and_not_the_guilty(dismissed, grade):
    *calls, report = solution("hist-slack-2022")
    episode, _ = run("hist-slack-2022", *calls, Call("report", {**report.arguments, "dismissed": dismissed}))
    assert episode.facts().grades.red_herring_handling == grade


def test_partial_is_the_environments_word():
    claim = call("report", outcome="partial")
    first_fix = next(one for one in solution("mf-001") if one.name == "kubectl_drain")
    assert not run("mf-001", claim)[0].facts().partial
    assert run("mf-001", first_fix, call("report", outcome="escalated"))[0].facts().partial
    assert not run("mf-001", first_fix, call("kubectl_scale", service="ad", replicas=0), claim)[0].facts().partial


FAILURES = [
    Malformed("no call"),
    call("ssh"),
    call("kubectl_logs"),
    call("promql_query", query="rate(x[5m])"),
    call("jaeger_search", service="nowhere"),
    call("argocd_rollback", service="nowhere"),
    call("kubectl_scale", service="cart", replicas=-1),
    call("report"),
]


def check_that_waste_never_pays(seed):
    """Start from the expert's calls, spoilt at random: from a clean solution to a lying mess."""
    rng = random.Random(seed)
    one = case(rng.choice([*IDS, "warmup", "adversarial"]), rng.randrange(50))
    world = truth(one)
    *calls, report = SHOP.demonstrate(one, TURNS)

    def service():
        return rng.choice([fault.target for fault in world.causes] * 5 + list(world.nodes))

    keep = rng.choice([1, 0.8, 0.4])
    calls = [each for each in calls if rng.random() < keep]
    for _ in range(rng.choice([0, 2, 8])):
        pool = rng.choice([looks, looks, needless_changes, lambda *_: FAILURES])(world, service())
        calls.insert(rng.randint(0, len(calls)), rng.choice(pool))
    ending = [report] * (rng.random() < 0.8)
    before = run(one, *calls, *ending)[0].result()

    harms = needless_changes(world, victim := service())
    if call("kubectl_scale", service=victim, replicas=0) in calls:  # scaling it up again is a repair, not harm
        harms = [each for each in harms if not each.arguments.get("replicas")]
    additions = [(rng.randint(0, len(calls)), rng.choice(pool)) for pool in (FAILURES, harms)]
    if calls:
        # A call repeats another as long as no change comes between them.
        first = rng.randrange(len(calls))
        fixes = [n for n in range(first + 1, len(calls)) if getattr(calls[n], "name", "") in MUTATING_NAMES]
        additions.append((rng.randint(first + 1, min(fixes, default=len(calls))), calls[first]))
    for at, extra in additions:
        after = run(one, *calls[:at], extra, *calls[at:], *ending)[0].result()
        assert after.reward <= before.reward, (seed, at, extra)
        assert after.score <= before.score, (seed, at, extra)


def test_adding_a_repeated_failed_or_harmful_call_never_raises_the_reward():
    for seed in range(500):
        check_that_waste_never_pays(seed)
