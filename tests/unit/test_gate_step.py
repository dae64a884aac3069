"""The gate and publish steps in the real loop."""

import json

import pytest
from scripted import ROWS, world_fixture  # noqa: F401

from handicate.config import load_config
from handicate.evaluation.sealed import split
from handicate.run import Run
from handicate.steps import runner


def sealed_numbers(world):
    return {int(item.id) for item in split(Run(load_config(world.config)).eval_items, 0.25).sealed}


def test_no_decision_sees_the_sealed_items_and_the_last_round_scores_them(world):
    sealed = sealed_numbers(world)
    # Round 2 gains one open item and loses every sealed one, so a gate that saw those would reject it.
    world.learned = [set(range(60)), (set(range(60)) | {max(set(range(80)) - sealed)}) - sealed]
    world.steps(1)
    assert world.policy.asked == set(range(80)) - sealed and len(sealed) == 20
    world.steps(2, runner.STEPS[:-1])
    assert world.looks() == []
    world.policy.asked.clear()
    world.steps(2, ["publish", "gate"])
    assert not world.policy.asked, "publish has no GPU"

    ledger = world.store.ledger()
    assert [one.outcome for one in ledger.rounds] == ["kept", "kept"] and world.looks() == [(2, 2)]
    assert (ledger.looks[0].items, ledger.looks[0].baseline, ledger.looks[0].score) == (20, 0.5, 0)
    assert len(world.store.scores(ledger.looks[0].scores)) == 20
    assert json.loads(world.command("status", world.store.root, "--json").out)["sealed"][0]["delta"] == -0.5


def test_each_new_end_is_one_more_look(world):
    world.learned = [set(range(60)), set(), set(range(70))]
    done = world.command("run", world.config)
    assert "With 60 items, the smallest change" in done.err and "looked at once" in done.out
    world.command("run", world.config)
    assert world.looks() == [(2, 1)]
    assert "looked at 2 times" in world.command("run", world.config, "--set", "rounds=3").out
    world.command("rollback", world.store.root, "--to", 1)
    world.command("run", world.config, "--set", "rounds=3")
    assert world.looks() == [(2, 1), (3, 3), (3, 1)]


@pytest.mark.parametrize("stepwise", [False, True])
def test_a_corpus_that_runs_out_ends_with_a_look(world, stepwise):
    world.learned = [set(range(60))]
    for _ in range(2):
        if stepwise:
            world.steps(1)
            world.steps(2)
        else:
            world.command("run", world.config)
        assert world.looks() == [(1, 1)]


def test_the_share_is_fixed_and_sealed_questions_are_still_guarded(world, cli):
    world.learned = [set(range(60))]
    world.steps(1)
    refused = cli("run", world.config, "--set", "eval.sealed=0")
    assert refused.code == 2 and "began with 0.25" in refused.err
    guard = Run(load_config(world.config)).guard
    assert all(guard.carries(f"Some text. {ROWS[number]['prompt']}") for number in sealed_numbers(world))


def test_a_run_guards_slices_against_the_base_model(world):
    old = sorted(set(range(40)) - sealed_numbers(world))
    world.learned = [set(range(60)) - set(old[:4]), set(range(80)) - set(old[:8])]
    world.command("run", world.config)
    first, second = world.store.ledger().rounds
    assert (first.outcome, second.outcome, second.delta > 0) == ("kept", "rejected", True)
    assert "slice 'old' fell by 0.267 from the base model" in second.reason
