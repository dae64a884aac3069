"""The user's own reward function: how it is loaded and called, and what becomes of its results."""

import json
import sys
from datetime import date
from textwrap import dedent

import pytest
from helpers import write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from parts import resources_with

from handicate.config import load_config
from handicate.errors import HandicateError
from handicate.records import Tokens, Trajectory
from handicate.rewards.function_call import Nonsense, as_score
from handicate.rewards.groups import is_tied
from handicate.run import Run

ROWS = [{"prompt": "Count to three.", "Limit": 3}, {"prompt": "Count to five.", "Limit": 5}]
SETTINGS = {
    "store": "store",
    "preset": "cpu",
    "prompts.source": "prompts.jsonl",
    "reward.function": "reward.py:reward",
    "judge.enabled": False,
    "eval.source": "eval.jsonl",
    "eval.metric": "reward.py:reward",
}
SPY = """
    def reward(**arguments):
        reward.seen = arguments
        return [0.5] * len(arguments["completions"])
"""


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def project(tmp_path):
    def write(code, rows=ROWS, **changed):
        (tmp_path / "reward.py").write_text(dedent(code))
        write_jsonl(tmp_path / "prompts.jsonl", rows)
        write_jsonl(tmp_path / "eval.jsonl", [rows[0] | {"prompt": "Please count to ten."}])
        (tmp_path / "handicate.yaml").write_text(json.dumps(SETTINGS | changed))
        return tmp_path / "handicate.yaml"

    return write


def attempts(run, answers):
    tasks = run.kinds.configured["prompts"].read()
    return [
        Trajectory.of_answer(tasks[index % len(tasks)], answer, tokens=Tokens(completion=[7, index]))
        for index, answer in enumerate(answers)
    ]


def scores(config, *answers, expected_samples=0):
    run = Run(load_config(config))
    return run.resources.new_reward(expected_samples=expected_samples).score(attempts(run, answers))


def values(config, *answers, **options):
    return [score.value for score in scores(config, *answers, **options)]


def arguments_for(config, *answers):
    run = Run(load_config(config))
    run.resources.new_reward().score(attempts(run, answers))
    return run.resources.scorers.function(run.config.reward.function, "").function.seen


def test_it_gets_what_trl_would_pass_with_columns_under_their_own_names_and_types(project):
    rows = [
        {"prompt": "First?", "Limit": 3, "tests": [{"in": [1.5, True], "out": "007"}], "answer": {"x": 1}},
        {"prompt": "Second?", "Limit": 10**20, "id": ["a", 1]},
    ]
    seen = arguments_for(project(SPY, rows), "a", "b")
    assert seen.pop("trainer_state").global_step == 0
    assert seen.pop("log_metric")("name", 1.0) is seen.pop("log_extra")("name", ["a", "b"]) is None
    assert seen == {
        "prompts": ["First?", "Second?"],
        "completions": ["a", "b"],
        "completion_ids": [[7, 0], [7, 1]],
        "Limit": [3, 10**20],
        "tests": [[{"in": [1.5, True], "out": "007"}], None],
        "answer": [{"x": 1}, None],
        "id": [None, ["a", 1]],
    }


def test_a_column_that_only_other_rows_have_is_none(project):
    assert arguments_for(project(SPY, [{"prompt": "First?"}, {"prompt": "Second?", "hint": "x"}]), "a")["hint"] == [
        None
    ]


def test_a_conversation_comes_as_messages(project):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]
    seen = arguments_for(project(SPY, [{"prompt": messages}]), "Because.")
    assert (seen["prompts"], seen["completions"]) == ([messages], [[{"role": "assistant", "content": "Because."}]])


def test_rows_that_differ_only_in_another_column_are_different_tasks(project):
    rows = [{"prompt": "Count.", "limit": limit} for limit in (1, 2, 2)]
    assert len(Run(load_config(project(SPY, rows))).kinds.configured["prompts"].read()) == 2


def test_csv_cells_stay_text_and_parquet_values_become_json(project, tmp_path):
    import pyarrow
    import pyarrow.parquet

    (tmp_path / "p.csv").write_text("\ufeffPrompt;Zip Code\r\nWhere?;007\r\n", encoding="utf-8")
    assert arguments_for(project(SPY, **{"prompts.source": "p.csv"}), "a")["Zip Code"] == ["007"]
    table = pyarrow.Table.from_pylist([{"prompt": "When?", "day": date(2020, 1, 2), "sizes": [1, 2]}])
    pyarrow.parquet.write_table(table, tmp_path / "p.parquet")
    seen = arguments_for(project(SPY, **{"prompts.source": "p.parquet"}), "a")
    assert (seen["day"], seen["sizes"]) == (["2020-01-02"], [[1, 2]])


@pytest.mark.parametrize(
    "code",
    [
        "def reward(completions, **kwargs): return [len(text) for text in completions]",
        "def reward(completions): return (len(text) for text in completions)",
        "def reward(prompts, completions, Limit, unused=1): return [len(text) + 0 * Limit[0] for text in completions]",
        "async def reward(completions, **kwargs): return [len(text) for text in completions]",
        "import numpy\ndef reward(completions, **_): return numpy.array([len(text) for text in completions], 'f')",
        "import functools\nreward = functools.partial(lambda completions, f: list(map(f, completions)), f=len)",
        "import dataclasses\n@dataclasses.dataclass\nclass R:\n by: 'int'\n"
        " def __call__(self, completions, **_): return [self.by * len(c) for c in completions]\nreward = R(1)",
    ],
)
def test_each_way_to_write_it_works(project, code):
    assert values(project(code), "a", "abc", "") == [1, 3, 0]


def test_no_guard_overrules_it_and_its_small_differences_are_no_tie(project):
    config = project("def reward(completions, **_): return [-0.001 * len(text) for text in completions]")
    found = scores(config, "{}", ROWS[1]["prompt"])
    assert [score.value for score in found] == [-0.002, -0.014] and not is_tied(found)


def test_it_may_change_its_arguments(project):
    code = "def reward(items, **_): return [row.pop() for row in items]"
    assert values(project(code, [{"prompt": "Go.", "items": [1, 2]}]), "a", "b", "c") == [2, 2, 2]


def test_it_imports_files_beside_it_and_sees_edits_to_them(project, tmp_path):
    config = project("""
        from grading.scale import FACTOR
        import offsets

        def reward(completions, **_):
            import imported_late
            return [FACTOR * imported_late.ONE + offsets.OFFSET] * len(completions)
    """)
    (tmp_path / "grading").mkdir()
    (tmp_path / "imported_late.py").write_text("ONE = 1")
    for factor, offset in ((2, 0), (3, 1)):
        (tmp_path / "grading" / "scale.py").write_text(f"FACTOR = {factor}")
        (tmp_path / "offsets.py").write_text(f"OFFSET = {offset}")
        assert values(config, "a") == [factor + offset]


def test_a_module_beside_the_config_can_be_named_without_its_ending(project):
    assert values(project(SPY, **{"reward.function": "reward:reward"}), "a") == [0.5]


def test_feedback_and_none_come_through(project):
    config = project('def reward(**_): return [{"score": 0.2, "feedback": " Longer. "}, None, {"score": None}, True]')
    found = [(score.value, score.feedback) for score in scores(config, *"abcd")]
    assert found == [(0.2, "Longer."), (None, None), (None, None), (1, None)]


@pytest.mark.parametrize(
    "bad",
    [
        "1 / 0",
        "exit(3)",
        "'0.5'",
        "float('nan')",
        "float('inf')",
        "[1]",
        "{'reward': 1}",
        "{'score': 1, 'feedback': 2}",
    ],
)
def test_only_the_sample_that_it_fails_on_is_unscored(project, bad):
    config = project(f"def reward(completions, **_): return [{bad} if text == 'c' else 1 for text in completions]")
    assert values(config, *"abcde") == [1, 1, None, 1, 1]


@given(
    st.recursive(st.none() | st.floats() | st.integers() | st.text() | st.binary(), st.lists, max_leaves=2),
    st.booleans(),
)
def test_any_result_is_a_finite_score_or_unscored_or_nonsense(result, in_dict):
    try:
        value = as_score({"score": result} if in_dict else result).value
    except Nonsense:
        return
    assert value is None if result is None else value == pytest.approx(result) and abs(value) < 1e38


def test_too_many_failures_stop_the_round_with_the_functions_own_traceback(project, tmp_path):
    config = project("""
        import json

        def reward(completions, **_):
            return [float(json.loads(text)) for text in completions]
    """)
    with pytest.raises(HandicateError, match=r"failed on 2 of 4 samples, past reward\.max_unscored") as caught:
        values(config, "1", "x", "2", "y")
    frames = [line for line in str(caught.value).splitlines() if line.startswith("  File")]
    assert f'{tmp_path}/reward.py", line 5' in frames[0] and "JSONDecodeError" in str(caught.value)
    assert values(config, "1", "x", "2", "y", expected_samples=100) == [1, None, 2, None]


@pytest.mark.parametrize(("returned", "cause"), [("1.0", "a float, not a list"), ("[1.0]", r"1 result\(s\) for 2")])
def test_a_result_of_the_wrong_shape_scores_nothing(project, returned, cause):
    with pytest.raises(HandicateError, match=cause):
        values(project(f"def reward(**_): return {returned}"), "a", "b")


class Approving:
    batch = 8

    def verdicts(self, prompts, advance=None):
        return [0.8] * len(prompts)

    def write(self, prompts, *_):
        return ["The judge's advice."] * len(prompts)


def test_beside_a_judge_it_takes_the_place_of_the_reference_check(project):
    config = project("""
        RESULTS = {"a": {"score": 0.4, "feedback": "Its own advice."}, "b": 0.0, "c": None, "": -1.0}

        def reward(completions, **_):
            return [RESULTS[text] for text in completions]
    """)
    run = Run(load_config(config))
    reward = resources_with(backend=Approving(), reward=run.config.reward).new_reward()
    scored = reward.with_scores(attempts(run, ["a", "b", "c", ""]))
    assert [attempt.score.value for attempt in scored] == [pytest.approx(0.6), 0.4, None, -0.5]
    assert reward.feedback(scored[:2]) == ["Its own advice.", "The judge's advice."]


def test_check_calls_it_once_and_keeps_its_prints_out_of_the_json(project, cli):
    config = project("""
        def reward(completions, **_):
            print("called")
            return [{"score": 0.25, "feedback": "Count."}]
    """)
    result = cli("check", config, "--json")
    assert (result.code, result.err, json.loads(result.out)["data"]) == (0, "called\n", {"prompts": 2})
    assert "0.25, with the feedback 'Count.'" in cli("check", config).out


@pytest.mark.parametrize(
    ("code", "changed", "message"),
    [
        ("def reward(**_): raise KeyError('gone')", {}, 'reward.py", line 1, in reward'),
        ("def reward(**_): return ['good']", {}, "a str, not a number"),
        ("def reward(completions, limit): ...", {}, "needs `limit`, but"),
        ("def reward(:", {}, "SyntaxError"),
        ("import not_installed", {}, "No module named 'not_installed'"),
        ("def other(): ...", {}, "defines no `reward`"),
        ("reward = [len, len]", {}, "is not a function"),
        (SPY, {"reward.function": "absent.py:reward"}, "no such file"),
        (SPY, {"reward.function": "reward.py"}, "expected file.py:name or module:name"),
        (SPY, {"eval.metric": "bleu"}, "expected f1, exact"),
        (SPY, {"eval.metric": "f1"}, "to need no answers, set eval.metric to"),
        (SPY, {"reward.function": None}, "nothing can score them"),
        (SPY, {"corpus.source": "prompts.jsonl"}, "it is the judge that writes tasks"),
        (SPY, {"prompts.source": None, "environment.name": "incidents"}, "an environment scores its own"),
    ],
)
def test_check_names_what_is_wrong(project, cli, code, changed, message):
    result = cli("check", project(code, **changed))
    assert result.code == 2 and message in result.err and "handicate/" not in result.err


def test_a_row_cannot_name_code_to_run(project):
    seen = arguments_for(project(SPY, [{"prompt": "Go.", "metric": "os:abort"}]), "a")
    assert seen["metric"] == ["os:abort"]


def test_a_row_that_is_too_large_is_refused(project, cli):
    result = cli("check", project(SPY, [{"prompt": "Go.", "tests": "x" * 1_000_001}]))
    assert result.code == 2 and "line 1: over 1,000,000 characters" in result.err


def test_the_cpu_preset_fits_itself_to_grpo_where_there_are_no_answers(project, tmp_path):
    def fitted(*overrides):
        return Run(load_config(config, overrides)).config

    config = project(SPY)
    write_jsonl(tmp_path / "answered.jsonl", [{"prompt": "Why?", "answer": "Because."}])
    judged = ["reward.function=null", "judge.enabled=true"]
    usual = fitted(*judged, f"prompts.source={tmp_path}/answered.jsonl")
    for train in (fitted().train, fitted(*judged).train):
        assert train.steps > usual.train.steps and train.learning_rate > usual.train.learning_rate
    assert fitted().policy.system_prompt is None and fitted().policy.max_new_tokens > usual.policy.max_new_tokens
    assert fitted(*judged, f"train.steps={usual.train.steps}").train.steps == usual.train.steps
