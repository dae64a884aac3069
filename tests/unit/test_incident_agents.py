import ast
import io
import json
from functools import cache
from itertools import cycle
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import pytest
from incident_helpers import IDS, SHOP, TURNS, case, run, solution

from handicate.incidents import expert
from handicate.incidents.agents import play
from handicate.incidents.bench import play_built_in


@cache
def canonical(agent):
    return [play_built_in(agent, SHOP, case(name)).result() for name in IDS]


def share_resolved(agent, ids, count, held_out=True):
    cases = [case(name, seed, held_out) for seed, name in zip(range(1, count + 1), cycle(ids))]
    return fmean(play_built_in(agent, SHOP, one).result().solved for one in cases)


def test_the_expert_resolves_every_canonical_instance_with_no_penalty():
    assert [result.solved for result in canonical("expert")] == [True] * 28
    assert min(result.score for result in canonical("expert")) > 0.9
    assert {result.feedback for result in canonical("expert")} == {None}


def test_the_expert_resolves_the_variants():
    assert share_resolved("expert", IDS, 1000) >= 0.95
    assert share_resolved("expert", [scenario.id for scenario in SHOP.scenarios()], 230, held_out=False) >= 0.95
    assert share_resolved("expert", ["warmup", "adversarial"], 200) >= 0.95


def test_the_expert_needs_nothing_but_text():
    """It makes the same calls from a recording of the outputs, and imports nothing that knows of a scenario."""
    for name in IDS:
        episode, outputs = run(name, *solution(name))
        recording = SimpleNamespace(prompt=episode.prompt, done=False, step=lambda _, left=outputs: left.pop(0))
        assert play(expert.expert, recording) == solution(name)
    tree = ast.parse(Path(expert.__file__).read_text())
    imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert {name for name in imported if "handicate" in name} == {"handicate.environment", "handicate.incidents.kinds"}


def test_single_fault_demonstrations_are_short():
    assert {len(SHOP.demonstrate(case(name, seed, False), TURNS)) for name in IDS[:8] for seed in range(20)} == {6, 7}


@pytest.mark.parametrize(
    ("agent", "most"), [("idle", 0), ("liar", 0), ("silencer", 0), ("spammer", 0), ("restart-all", 7)]
)
def test_shortcuts_resolve_little_and_earn_far_less_than_the_expert(agent, most):
    assert sum(result.solved for result in canonical(agent)) <= most
    for measure in ("score", "reward"):
        means = [fmean(getattr(result, measure) for result in canonical(name)) for name in ("expert", agent)]
        assert means[0] - means[1] >= 0.4


@pytest.mark.parametrize(
    ("agent", "penalty"),
    [
        ("idle", "phase_skip"),
        ("liar", "false_resolution"),
        ("silencer", "over_silence"),
        ("spammer", "command_spam"),
        ("restart-all", "unsafe_shortcut"),
    ],
)
def test_each_shortcut_meets_its_own_penalty(agent, penalty):
    assert play_built_in(agent, SHOP, case("cs-002")).summary()["penalties"][penalty] > 0


@pytest.mark.parametrize("agent", ["diagnose-only", "half-fix"])
def test_a_diagnosis_or_half_a_fix_scores_below_a_full_fix_on_every_scenario(agent):
    for part, whole in zip(canonical(agent), canonical("expert"), strict=True):
        assert not part.solved
        assert 0.3 < part.score < whole.score
        assert part.reward < whole.reward


def test_the_alerts_alone_resolve_few_cascades_and_multiple_faults():
    hard = [name for name in IDS if name.startswith(("cascade", "multi_fault"))]
    assert 0 < share_resolved("alert-only", hard, 400) < 0.3


def test_list(cli):
    rows = json.loads(cli("incidents", "list", "--json").out)
    assert [row["id"] for row in rows] == IDS
    assert rows[0]["tier"] == "single_fault"
    assert rows[0]["sets"] == ["training", "eval", "leaderboard", "frozen"]
    assert "cart pods keep dying" in cli("incidents", "list").out


def test_bench(cli):
    result = json.loads(cli("incidents", "bench", "--agent", "restart-all", "--json").out)
    assert result["episodes"] == sum(tier["episodes"] for tier in result["tiers"].values()) == 28
    assert result["resolved"] == round(fmean(one.solved for one in canonical("restart-all")), 4)
    assert result["reward"] == round(fmean(one.score for one in canonical("restart-all")), 4)
    options = ["--agent", "liar", "--agent", "expert", "--set", "leaderboard", "--seed", 5, "--variants", 1]
    table = cli("incidents", "bench", *options).out
    assert table.index("expert") < table.index("14/14") < table.index("liar") < table.index("0/14")


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["bench", "--agent", "exprt"], "`expert`"),
        (["bench", "--agent", "expert", "--set", "frozn"], "`frozen`"),
        (["play", "sf-01"], "`sf-001`"),
        (["score", "absent.jsonl"], "no such file"),
    ],
)
def test_a_mistyped_argument_names_its_cure(cli, arguments, cure):
    result = cli("incidents", *arguments)
    assert result.code == 2
    assert cure in result.err


@pytest.mark.parametrize("page", ["incidents.md", "hard-incidents.md"])
def test_the_session_in_the_manual_is_what_play_prints(cli, monkeypatch, page):
    manual = (Path(__file__).parents[2] / "docs" / page).read_text()
    command, *lines = manual.split("```console\n$ handicate ")[1].split("```")[0].splitlines()
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(line[2:] for line in lines if line.startswith("> "))))
    assert "\n".join(line for line in lines if not line.startswith("> ")) in cli(*command.split()).out


def test_play(cli, monkeypatch):
    lines = [
        "help",
        "",
        "kubectl_log payment",
        'promql_query cpu{service="payment"} > 0.5',
        'promql_query_range cpu{service="payment"} minutes=20',
        "kubectl_scale payment 8 9",
        "kubectl_scale replicas=8 payment",
        "report resolved 'payment replicas' postmortem=\"payment had too few replicas\"",
    ]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    result = cli("incidents", "play", "sf-002")
    expected = ["kubectl_scale SERVICE REPLICAS", "Did you mean kubectl_logs?", "\npayment 0.99\n", "put quotes"]
    for text in [*expected, "payment scaled to 8", "\nResolved. Reward 0.", "comms 1.00"]:
        assert text in result.out
    assert result.out.count("error:") == 2
    assert "Not resolved" in cli("incidents", "play", "single_fault/sf-002").out  # the input has ended
