"""The gate and publish steps in the real loop. Training is scripted: an adapter lists the items it gets right."""

import dataclasses
import json
from types import SimpleNamespace

import pytest
from helpers import write_jsonl, write_project

from handicate import preflight
from handicate.config import load_config
from handicate.evaluation.sealed import split
from handicate.inputs import Inputs
from handicate.records import Adapter, Trajectory
from handicate.resources import Resources
from handicate.run import Run
from handicate.steps import runner
from handicate.steps.outputs import Curated, Judged, Sampled, Trained
from handicate.store.store import Store, scratch
from handicate.tasks.kind import TaskSet
from handicate.tasks.single_turn import SingleTurn

ROWS = [
    {"id": n, "prompt": f"What is in crate {n}?", "answer": "rope", "slice": "old" if n < 40 else "new"}
    for n in range(80)
]


class Scripted:
    def __init__(self, base):
        self.base, self.asked = base, set()

    def use(self, adapter):
        self.right = set(json.loads(adapter.weights)) if adapter else self.base

    def roll_out(self, tasks, label):
        numbers = [int(task.id) for task in tasks]
        self.asked.update(numbers)
        answers = ["rope" if number in self.right else "sand" for number in numbers]
        return list(map(Trajectory.of_answer, tasks, answers))


@pytest.fixture
def world(tmp_path, monkeypatch, cli):
    """`world.learned` holds what each round's candidate gets right, and the corpus runs out after the last."""
    config = write_project(tmp_path, {"eval.sealed": 0.25, "rounds": 2})
    write_jsonl(tmp_path / "eval.jsonl", ROWS)
    world = SimpleNamespace(store=Store(tmp_path / "store"), config=config, policy=Scripted(set(range(40))), learned=[])

    def curate(run, number):
        return Curated(task_set=TaskSet()) if number <= len(world.learned) else None

    def train(run, number):
        adapter = Adapter(b"{}", json.dumps(sorted(world.learned[number - 1])).encode())
        return Trained(adapter=run.writer.put_adapter(adapter, f"{scratch(number)}/candidate"))

    scripts = {
        "curate": curate,
        "sample": lambda run, number: Sampled(trajectories=[]),
        "judge": lambda run, number: Judged(scores=[], marked=[]),
        "train": train,
    }
    for name, function in scripts.items():
        scripted = dataclasses.replace(runner.STAMPED[name], run=function, inputs=lambda config, kinds: Inputs())
        monkeypatch.setitem(runner.STAMPED, name, scripted)
    for name in ("check_judge", "check_policy"):
        monkeypatch.setattr(preflight, name, lambda run: None)
    model = SimpleNamespace(name="scripted", revision=None)
    for name, value in {"policy": world.policy, "policy_ref": model, "judge_ref": model, "hardware": model}.items():
        monkeypatch.setattr(Resources, name, value)
    monkeypatch.setattr(Resources, "engine_name", lambda self: "scripted")
    monkeypatch.setattr(SingleTurn, "roll_out", world.policy.roll_out)

    def command(*arguments):
        result = cli(*arguments)
        assert result.code == 0, result.err
        return result

    def steps(number, names=runner.STEPS):
        for name in names:
            command("step", name, config, "--round", number)

    def looks():
        return [(one.after_round, one.champion) for one in world.store.ledger().looks]

    world.command, world.steps, world.looks = command, steps, looks
    return world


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
