"""The real loop, gate and store around scripted training: an adapter lists the items that it gets right."""

import dataclasses
import json
from types import SimpleNamespace

import pytest
from helpers import write_jsonl, write_project

from handicate import preflight
from handicate.inputs import Inputs
from handicate.records import Adapter, Trajectory
from handicate.resources import Resources
from handicate.steps import runner
from handicate.steps.outputs import Curated, Judged, Sampled, Trained
from handicate.store.contents import scratch
from handicate.store.store import Store
from handicate.tasks.kind import TaskSet
from handicate.tasks.single_turn import SingleTurn

ROWS = [
    {"id": n, "prompt": f"What is in crate {n}?", "answer": "rope", "slice": "old" if n < 40 else "new"}
    for n in range(80)
]


class Scripted:
    def __init__(self, base):
        self.base, self.asked = base, set()
        self.max_prompt_tokens = 1000

    def fits(self, turns):
        return len(turns[-1].content) <= self.max_prompt_tokens

    def use(self, adapter):
        self.right = set(json.loads(adapter.weights)) if adapter else self.base

    def roll_out(self, tasks, label):
        numbers = [int(task.id) for task in tasks]
        self.asked.update(numbers)
        told = {int(task.id) for task in tasks if f"Crate {task.id} holds rope" in task.turns[-1].content}
        answers = ["rope" if number in self.right | told else "sand" for number in numbers]
        return list(map(Trajectory.of_answer, tasks, answers))


@pytest.fixture(name="world")
def world_fixture(tmp_path, monkeypatch, cli):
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
