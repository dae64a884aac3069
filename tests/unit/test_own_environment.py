"""A user's environment works as the manual says."""

import io
import json

import pytest
from helpers import write_project
from pydantic import ValidationError

from handicate.config import load_config
from handicate.environment import Case
from handicate.records import CurriculumState
from handicate.resources import Resources
from handicate.tasks.curriculum import Curriculum

WORLD = """
from pathlib import Path
from handicate.environment import Call, Case, Result, Scenario, Tool
from words import GREETING

LOG = Path(__file__).with_name("log")

def note(text):
    with LOG.open("a") as log:
        log.write(text + "\\n")

class Door:
    done = False
    def __init__(self, code):
        self.code, self.prompt = code, f"{GREETING} The code is {code}."
        note("start")
    def step(self, call):
        self.done = getattr(call, "arguments", {}).get("code") == self.code
        return "open" if self.done else "shut"
    def result(self):
        return Result(float(self.done), float(self.done), self.done)
    def close(self):
        note("close")

class Doors:
    instructions = "Open the door."
    tools = [Tool("enter", "Try a code", {"type": "object", "properties": {"code": {"type": "integer"}}})]
    weights = {"default": 1}
    def __init__(self, base=0):
        self.base = base
    def scenarios(self):
        return [Scenario("front door")]
    def eval_cases(self, variants):
        return [(Scenario("front door"), Case("front door", seed, held_out=True)) for seed in range(variants + 1)]
    def start(self, case, max_turns):
        return Door(self.base + case.seed)
    def demonstrate(self, case, max_turns):
        return [Call("enter", {"code": self.base + case.seed})]
    def close(self):
        note("end")
"""


def project(folder, old="", new=""):
    assert old in WORLD
    (folder / "world.py").write_text(WORLD.replace(old, new, 1))
    (folder / "words.py").write_text("GREETING = 'Hello.'")
    environment = {"name": "world.py:Doors", "options": {"base": 700}, "eval_variants": 2}
    return write_project(folder, {"corpus.source": None, "environment": environment})


def test_a_case_takes_its_fields_in_order():
    assert Case("a", 3, True) == Case("a", 3, held_out=True) == Case(scenario="a", seed=3, held_out=True)
    with pytest.raises(ValidationError):
        Case.model_validate_json('{"seed": 1}')


def test_bench_plays_the_eval_cases_and_closes_everything(tmp_path, cli):
    expert, idle = json.loads(cli("incidents", "bench", "--config", project(tmp_path), "--json").out)
    assert (expert["episodes"], expert["resolved"], idle["resolved"]) == (3, 1, 0)
    assert (tmp_path / "log").read_text().split() == ["start", "close"] * 6 + ["end"]


def test_play_gives_the_options_and_typed_arguments(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("help\nenter 5\nenter 702\n"))
    lines = cli("incidents", "play", "front door", "--seed", 2, "--config", project(tmp_path)).out.splitlines()
    assert "Hello. The code is 702." in lines and lines[-4:] == ["shut", "open", "", "Resolved. Reward 1.0000."]
    assert "Did you mean `front door`" in cli("incidents", "play", "front", "--config", project(tmp_path)).err


def test_check_plays_an_episode(tmp_path, cli):
    result = cli("check", project(tmp_path))
    assert result.code == 0 and "a score of 1.00 for its demonstration" in result.out
    log = (tmp_path / "log").read_text().split()
    assert log.count("start") == log.count("close") > 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('return "open" if', "return 1 / 0 if", "raised ZeroDivisionError"),
        ('getattr(call, "arguments", {})', "call.arguments", "Even a bad call must get a message"),
        ("float(self.done), self.done)", "7, self.done)", "a score of 7"),
        ("Result(float(self.done),", "Result(float('nan'),", "a reward of nan"),
        ('else "shut"', "else None", "Both must be text"),
        ("base=0", "start=0", "cannot be made with base"),
    ],
)
def test_check_catches_a_broken_environment(tmp_path, cli, old, new, message):
    result = cli("check", project(tmp_path, old, new))
    assert result.code == 2 and message in result.err


def test_a_runs_environment_is_closed_once(tmp_path):
    resources = Resources(load_config(project(tmp_path), ['environment.options={"base": 1}']))
    assert resources.environment.base == 1
    resources.close()
    del resources
    assert (tmp_path / "log").read_text() == "end\n"


@pytest.mark.parametrize("name", ["front door", "tür"])
def test_any_scenario_can_be_named_as_weak(name):
    curriculum = Curriculum(CurriculumState(), 0)
    curriculum.record(name, 0.25, solved=False)
    assert Curriculum(curriculum.state, 0).weakness([name, "other"]) == {name: 0.75}
