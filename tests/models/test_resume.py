"""A round that is resumed after a change. The policy is a toy, and the judge a server that follows a rule."""

import json
import re
from types import SimpleNamespace

import pytest
from helpers import PROMPTS, write_jsonl, write_project
from servers import proxy
from stamps import FREE_TO_CHANGE, declared_keys
from toys import GUESSING, toy_fixture  # noqa: F401

from benchmarks.rule_judges import serving
from handicate import loop, outages
from handicate.config import load_config
from handicate.config.load import KEYS, SECTIONS
from handicate.run import Run
from handicate.steps.outputs import Curated
from handicate.steps.runner import STAMPED
from handicate.store.writer import writing

PROMPTS_ONLY = {"corpus.source": None, "prompts.source": "prompts.jsonl"}
GAMES = {"environment.name": GUESSING.name, "environment.episodes": 9}


def by_letters(answer, reference):
    return 0.05 + sum(map(ord, answer)) % 10 / 11


@pytest.fixture(scope="module")
def judges():
    with serving(by_letters) as first, serving(by_letters) as second:
        yield first, second


@pytest.fixture
def begun(tmp_path, toy, judges, cli):
    """Takes a round up to its publish. `resume` then says which steps ran again."""

    def take_steps(config, *overrides):
        log = ""
        for name in STAMPED:
            result = cli("step", name, config, "--round", 1, *(f"--set={override}" for override in overrides))
            assert result.code == 0, result.err
            log += result.err
        return " ".join(name for name in STAMPED if re.search(rf"round 1 {name}: (?!already done)", log))

    def begin(settings):
        usual = {"policy.model": str(toy), "judge.url": judges[0], "audit.tasks": 0, "train.steps": 1}
        config = write_project(tmp_path, usual | settings)
        assert take_steps(config) == "curate sample judge train gate"
        return SimpleNamespace(config=config, resume=lambda *overrides: take_steps(config, *overrides))

    return begin


def test_a_judge_that_is_down_in_each_step_that_calls_it_changes_no_weight(tmp_path, toy, judges, monkeypatch):
    monkeypatch.setattr(outages, "LONGEST_PAUSE", 0.001)
    faults = []
    waited_in = []
    perform = loop.perform

    def perform_in_an_outage(run, name, number):
        faults[:] = [(503, b"{}")] * 30
        perform(run, name, number)
        waited_in.extend([] if faults else [name])

    def champion(store, url):
        settings = {"policy.model": str(toy), "judge.url": url, "prompts.source": "prompts.jsonl", "store": store}
        settings |= {"audit.tasks": 0, "eval.tolerance": 1, "judge.concurrency": 1, "judge.max_unscored": 0}
        config = load_config(write_project(tmp_path, settings))
        loop.run(config)
        return Run(config).champion().digest

    with proxy(judges[0].removesuffix("/v1"), lambda *_: faults and faults.pop()) as (url, _):
        undisturbed = champion("calm", url)
        monkeypatch.setattr(loop, "perform", perform_in_an_outage)
        assert champion("rough", url) == undisturbed
    assert waited_in == ["curate", "judge", "train"]


def test_an_edited_reference_is_the_one_trained_on(begun, tmp_path):
    run = begun(PROMPTS_ONLY)
    write_jsonl(tmp_path / "prompts.jsonl", PROMPTS)
    assert run.resume("judge.timeout=99", "rounds=7") == ""
    write_jsonl(tmp_path / "prompts.jsonl", [PROMPTS[0] | {"answer": "cow"}, *PROMPTS[1:]])
    assert run.resume() == "curate sample judge train gate"
    tasks = Curated.load(Run(load_config(run.config)).store, 1).task_set.tasks
    assert {task.references for task in tasks if task.question == PROMPTS[0]["prompt"]} == {("cow",)}


@pytest.mark.parametrize(
    ("settings", "steps"),
    [(PROMPTS_ONLY, "sample judge train gate"), (PROMPTS_ONLY | GAMES, "curate sample judge train gate")],
)
def test_the_number_of_sampled_tasks_decides_the_cases_only_beside_an_environment(begun, settings, steps):
    assert begun(settings).resume("train.sampled_tasks=2") == steps


@pytest.mark.parametrize(
    ("settings", "steps"),
    [(PROMPTS_ONLY, "judge train gate"), ({"prompts.source": "prompts.jsonl"}, "curate sample judge train gate")],
)
def test_another_judge_writes_the_tasks_again_only_where_a_judge_wrote_them(begun, judges, settings, steps):
    assert begun(settings).resume(f"judge.url={judges[1]}") == steps


def test_a_round_that_an_older_release_left_half_done_starts_again(begun, tmp_path):
    run = begun(PROMPTS_ONLY)
    older = {"tasks": [], "notes": [], "replay": [], "signatures": [], "prompts_drawn": 0, "stamp": "0"}
    (tmp_path / "store" / Curated.file(1)).write_text(json.dumps(older))
    assert run.resume() == "curate sample judge train gate"


def test_no_step_reads_a_setting_that_it_does_not_declare(begun, monkeypatch):
    audited = {"audit.tasks": 1, "audit.on_failure": "continue"}
    config = begun(GAMES | audited | {"prompts.source": "prompts.jsonl"}).config
    read = set()
    for name, section in SECTIONS.items():

        def spy(self, attribute, name=name):
            read.add(f"{name}.{attribute}")
            return object.__getattribute__(self, attribute)

        monkeypatch.setattr(section, "__getattribute__", spy, raising=False)

    run = Run(load_config(config))
    run.resources.policy.use(None)
    declared_so_far = set()
    with writing(run.store) as run.writer:
        for step in STAMPED.values():
            declared_so_far |= declared_keys(step, run)  # a change that an earlier step sees redoes this one too
            read.clear()
            step.run(run, 1)
            if step.name == "curate":
                read.discard("reward.function")  # it asks only whether there is one, and declares that as a value
                read.discard("policy.system_prompt")  # likewise, only whether it asks for a few words
            assert len(read & set(KEYS)) > 2
            assert read & set(KEYS) - declared_so_far - FREE_TO_CHANGE == set(), step.name
