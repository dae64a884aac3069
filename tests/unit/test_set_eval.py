"""`handicate set-eval`: the eval changes, and the run's history stays whole."""

import json

import pytest
from helpers import snapshot, user, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from scripted import ROWS, world_fixture  # noqa: F401

from handicate.errors import HandicateError
from handicate.evaluation.sealed import split, split_anew
from handicate.kubeflow.rules import summarise
from handicate.records import EvalItem
from handicate.report import charts, render
from handicate.store.verify import verify

UNSEALED = ["--set", "eval.sealed=0"]
# The first 20 are gone, and 40 are new.
NEW_ROWS = ROWS[20:] + [ROWS[-1] | {"id": n, "prompt": f"What is in barrel {n}?"} for n in range(80, 120)]


def status(world):
    return json.loads(world.command("status", world.store.root, "--json").out)


def change_eval(world, *settings):
    write_jsonl(world.config.with_name("eval.jsonl"), NEW_ROWS)
    return world.command("set-eval", world.config, *settings)


@pytest.fixture
def two_rounds(world):
    world.learned = [set(range(50)), set(range(60)), set(range(90))]
    world.command("run", world.config, *UNSEALED)
    return world


def test_a_changed_eval_is_refused_until_it_is_set_and_then_gates_the_next_round(two_rounds, cli):
    world = two_rounds
    before = status(world)
    write_jsonl(world.config.with_name("eval.jsonl"), NEW_ROWS)
    refused = cli("run", world.config, *UNSEALED, "--set", "rounds=3")
    assert refused.code == 2 and "handicate set-eval" in refused.err

    done = change_eval(world, *UNSEALED)
    assert "version 2" in done.out and "base model scores 0.200 and the champion, round 2, 0.400" in done.out
    after = status(world)
    assert after["rounds"] == before["rounds"] and after["champion"] == 2
    assert [(pin["version"], pin["after_round"], pin["items"], pin["baseline"]) for pin in after["evals"]] == [
        (1, 0, 80, 0.5),
        (2, 2, 100, 0.2),
    ]
    assert (after["baseline"], after["overall"]["delta"]) == (0.2, pytest.approx(0.2))
    summary = summarise(world.store.ledger(), 2, "attempt")
    assert (summary.baseline, summary.champion_score) == (0.2, 0.4)
    assert verify(world.store).passed

    world.command("run", world.config, *UNSEALED, "--set", "rounds=3")
    rounds = status(world)["rounds"]
    assert [result["eval_version"] for result in rounds] == [1, 1, 2]
    assert (rounds[2]["score"], rounds[2]["delta"]) == (0.7, pytest.approx(0.3))
    assert world.store.ledger().rounds[2].champion_scores == world.store.ledger().eval.start.scores
    assert verify(world.store).passed


def test_each_view_says_which_version_a_figure_is_on(two_rounds, tmp_path):
    world = two_rounds
    change_eval(world, *UNSEALED)
    assert "<b>0.400</b>" in render(world.store) and "from 0.200, on version 2" in render(world.store)
    world.command("run", world.config, *UNSEALED, "--set", "rounds=3")

    lines = [line.split() for line in world.command("status", world.store.root).out.splitlines()]
    rows = [line[:3] for line in lines if line and line[0] in ("base", "1", "2", "3")]
    assert rows == [
        ["base", "0.500", "version"],
        ["1", "kept", "0.625"],
        ["2", "kept", "0.750"],
        ["base", "0.200", "version"],
        ["2", "0.400", "the"],
        ["3", "kept", "0.700"],
    ]
    page = render(world.store)
    assert "Version 2 of the eval begins" in page and "What is in barrel 85?" in page
    chart = charts.scores(world.store.ledger())
    assert chart.lines["champion"].count("M") == 2 and f" {chart.axis.y(0.4)}H" in chart.lines["champion"]

    world.command("export", world.store.root, tmp_path / "out")
    card = (tmp_path / "out" / "README.md").read_text()
    assert card.index("version 1 of the eval | 0.500") < card.index("| 2 | 0.750") < card.index("version 2 of the eval")


def test_a_rollback_to_a_round_of_the_old_eval_shows_no_score_from_it_as_todays(two_rounds):
    world = two_rounds
    change_eval(world, *UNSEALED)
    world.command("rollback", world.store.root, "--to", 1)
    assert status(world)["overall"] is None and summarise(world.store.ledger(), 2, "attempt").champion_score is None
    assert "from 0.500, on version 1" in render(world.store)
    assert json.loads(world.command("eval", world.store.root, "--json").out)["arms"]["champion"]["score"] == 0.3


def test_the_same_eval_is_no_new_version(two_rounds):
    before = snapshot(two_rounds.store.root)
    write_jsonl(two_rounds.config.with_name("eval.jsonl"), ROWS[::-1])
    assert "nothing changed" in two_rounds.command("set-eval", two_rounds.config, *UNSEALED).out
    assert snapshot(two_rounds.store.root) == before


def test_a_failure_while_scoring_leaves_the_old_version(two_rounds, cli, monkeypatch):
    def broken(adapter):
        raise HandicateError("out of memory")

    before = two_rounds.store.ledger()
    write_jsonl(two_rounds.config.with_name("eval.jsonl"), NEW_ROWS)
    monkeypatch.setattr(two_rounds.policy, "use", broken)
    assert cli("set-eval", two_rounds.config, *UNSEALED).code == 1
    assert two_rounds.store.ledger() == before.model_copy(update={"fence": before.fence + 1})


def test_a_round_under_way_starts_again_so_that_the_new_questions_stay_out_of_it(world):
    world.learned = [set(range(60))]
    world.steps(1, ["curate", "sample", "judge", "train", "gate"])
    change_eval(world)
    assert "curate: its settings or files have changed" in world.command("run", world.config).err
    assert world.store.ledger().rounds[0].eval_version == 2 and "<html" in render(world.store)


def test_publish_refuses_a_decision_that_was_made_on_the_old_eval(world, cli):
    world.learned = [set(range(60))]
    world.steps(1, ["curate", "sample", "judge", "train", "gate"])
    change_eval(world)
    refused = cli("step", "publish", world.config, "--round", 1)
    assert refused.code == 2 and "`gate`" in refused.err and not world.store.ledger().rounds


def test_no_item_that_a_decision_saw_is_sealed_later(world):
    world.learned = [set(range(50)), set(range(60))]
    world.steps(1)
    seen = set(world.policy.asked)
    change_eval(world)
    sealed = {int(name) for name in world.store.ledger().eval.sealed_ids}
    assert not sealed & seen and not sealed & world.policy.asked
    assert sealed >= set(range(20, 80)) - seen and len(sealed & set(range(80, 120))) == 10
    world.command("run", world.config)
    (look,) = world.store.ledger().looks
    assert (look.eval_version, look.items) == (2, len(sealed))


@given(st.sets(st.integers(0, 60), min_size=12), st.sets(st.integers(0, 60)), st.integers(1, 3))
def test_a_new_version_never_seals_what_was_open(first, added, group_size):
    def items(numbers):
        return [EvalItem(id=f"{n}", turns=user(f"{n}?"), answers=("x",), group=f"{n // group_size}") for n in numbers]

    old = split(items(first), 0.3)
    new = split_anew(items(first | added), 0.3, [old])
    assert {item.id for item in old.open} <= {item.id for item in new.open}
    assert {item.id for item in old.sealed} <= {item.id for item in new.sealed}
    assert not {item.group for item in new.open} & {item.group for item in new.sealed}


def test_new_questions_that_were_training_prompts_are_pointed_out(two_rounds):
    prompts = write_jsonl(two_rounds.config.with_name("prompts.jsonl"), [NEW_ROWS[0], NEW_ROWS[-1], {"prompt": "Hi"}])
    said = change_eval(two_rounds, *UNSEALED, "--set", f"prompts.source={prompts}").err
    assert "1 of the training prompts are in the new eval, such as 'What is in barrel 119?'" in said


def test_it_needs_a_run_with_the_same_model(two_rounds, cli, tmp_path):
    assert "no run is stored" in cli("set-eval", two_rounds.config, "--set", f"store={tmp_path / 'none'}").err
    assert not (tmp_path / "none").exists()
    assert "policy.model is a/b" in cli("set-eval", two_rounds.config, "--set", "policy.model=a/b").err
