"""Whole rounds on a reward function, with no judge and no answers."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from helpers import EVAL, PROMPTS, task, write_jsonl, write_project
from parts import resources_with, train
from toys import toy_fixture  # noqa: F401

from handicate.records import Tokens, Trajectory
from handicate.store.store import Store

EXAMPLE = Path(__file__).parents[2] / "examples" / "own-reward"
LETTERS = """
def letters(completions, letter, trainer_state, **_):
    with open(__file__ + ".steps", "a") as steps:
        print(trainer_state.global_step, end="", file=steps)
    return [{"score": text.count(wanted) / 20, "feedback": "More."} for text, wanted in zip(completions, letter)]
"""


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def config(tmp_path, toy):
    settings = {"corpus.source": None, "prompts.source": "prompts.jsonl", "policy.model": str(toy)}
    settings |= {"judge.enabled": False, "judge.model": "no/such-model", "eval.tolerance": 9}
    path = write_project(tmp_path, settings | dict.fromkeys(["reward.function", "eval.metric"], "reward.py:letters"))
    for name, rows in (("prompts", PROMPTS), ("eval", EVAL)):
        write_jsonl(tmp_path / f"{name}.jsonl", [{"prompt": row["prompt"], "letter": "e"} for row in rows])
    (tmp_path / "reward.py").write_text(LETTERS)
    return path


def test_the_example_gains_on_prompts_that_it_never_trained_on(tmp_path, cli):
    folder = shutil.copytree(EXAMPLE, tmp_path / "example")
    rows = (folder / "eval.jsonl").read_text().splitlines()
    (folder / "eval.jsonl").write_text("\n".join(rows[::6]))
    shorter = ["train.steps=6", "train.sampled_tasks=2", "train.learning_rate=6e-4", "policy.max_new_tokens=32"]
    store = tmp_path / "store"
    result = cli("run", folder / "handicate.yaml", f"--set=store={store}", *(f"--set={item}" for item in shorter))
    assert result.code == 0, result.err
    assert json.loads(cli("status", store, "--json").out)["overall"]["delta"] > 0.15
    assert "contain the reference" not in result.out and "Best change" in result.out


def test_a_round_revises_from_feedback_and_leaves_a_store_that_verifies(config, tmp_path, cli):
    result = cli("run", config)
    assert result.code == 0, result.err
    store = Store(tmp_path / "store")
    ledger = store.ledger()
    figures = ledger.rounds[0].figures
    assert (ledger.champion, ledger.audit, ledger.judge_revisions) == (1, None, {})
    assert figures["judge"]["criticised"] == figures["train"]["revised"] == 3
    assert (tmp_path / "reward.py.steps").read_text() == "000100", "judge, revision, two GRPO steps, the gate twice"
    assert cli("verify", store.root).code == 0
    page = cli("report", store.root).out
    assert "Words per answer" in page and "Contain the answer" not in page

    write_jsonl(tmp_path / "eval.jsonl", [{"prompt": row["prompt"], "letter": "a"} for row in EVAL])
    assert "the eval has changed" in cli("run", config, "--set=rounds=2").err


def test_a_function_that_breaks_stops_the_round_and_the_mended_one_resumes_it(config, tmp_path, cli):
    (tmp_path / "reward.py").write_text(LETTERS.replace("/ 20", "/ 0"))
    broken = cli("run", config)
    assert broken.code == 1 and 'reward.py", line 5' in broken.err and "ZeroDivisionError" in broken.err
    assert Store(tmp_path / "store").ledger().rounds == ()
    (tmp_path / "reward.py").write_text(LETTERS)
    mended = cli("run", config)
    assert mended.code == 0 and "round 1 sample: already done" in mended.err


def test_an_eval_item_that_the_metric_leaves_unscored_is_left_out(config, tmp_path, cli):
    with (tmp_path / "reward.py").open("a") as file:
        file.write("def most(prompts, **_): return [None if 'Japan' in prompt else 0.5 for prompt in prompts]")
    result = cli("run", config, f"--set=eval.metric={tmp_path}/reward.py:most")
    (done,) = Store(tmp_path / "store").ledger().rounds
    assert (result.code, done.outcome, done.score, done.figures["gate"]["candidate_unscored"]) == (0, "kept", 0.5, 1)
    assert cli("verify", tmp_path / "store").code == 0


def test_a_run_can_move_from_a_built_in_metric_to_a_function(config, tmp_path, cli):
    write_jsonl(tmp_path / "eval.jsonl", [row | {"letter": "e"} for row in EVAL])
    assert cli("run", config, "--set=eval.metric=f1").code == 0
    store = Store(tmp_path / "store")
    before = store.ledger().eval
    result = cli("run", config, "--set=rounds=2")
    assert result.code == 0, result.err
    assert store.ledger().eval.digest == before.digest and cli("verify", store.root).code == 0
    assert [item.row["letter"] for item in store.eval_items(store.ledger())] == ["e"] * len(EVAL)


def test_a_reference_is_distilled_only_if_the_function_accepts_it_as_a_reply(policy, tmp_path):
    (tmp_path / "boxed.py").write_text("def reward(completions, **_): return ['[' in text for text in completions]")
    resources = resources_with(
        policy=policy, corpus={}, judge={"enabled": False}, reward={"function": f"{tmp_path}/boxed.py:reward"}
    )
    state = train(resources, ["distillation"], tasks=[task("What is 6 times 7?", "42"), task("And 6 times 8?", "[48]")])
    assert state.figures()["distill_examples"] == 1


def test_trls_own_reward_functions_work_unchanged(tmp_path):
    (tmp_path / "long.py").write_text("import trl.rewards\nreward = trl.rewards.get_soft_overlong_punishment(4, 2)")
    asked = task("Why?", row={"prompt": [{"role": "user", "content": "Why?"}]})
    answers = [
        Trajectory.of_answer(asked, text, tokens=Tokens(completion=[0] * length))
        for text, length in (("<think>So.</think>Because.", 2), ("Because.", 3))
    ]

    def values(name):
        reward = resources_with(corpus={}, judge={"enabled": False}, reward={"function": name}).new_reward()
        return [score.value for score in reward.score(answers)]

    assert values("trl.rewards:think_format_reward") == [1, 0]
    assert values(f"{tmp_path}/long.py:reward") == [0, -0.5]
