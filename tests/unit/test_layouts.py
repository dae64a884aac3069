"""Files made for other trainers and benchmarks. The right values in tests/data/layouts are model-labelled."""

import json
import re
from pathlib import Path

import pytest
from helpers import write_jsonl, write_project
from hypothesis import given
from hypothesis import strategies as st

from handicate.config.schema import EvalConfig, PromptsConfig
from handicate.data.evals import read_eval
from handicate.data.prompts import read_prompts
from handicate.errors import InputError
from handicate.rewards.judge.pairs import read_pairs

FOLDER = Path(__file__).parents[1] / "data" / "layouts"
EXPECTED = [json.loads(line) for line in (FOLDER / "expected.jsonl").read_text().splitlines()]
METALS = {"question": "Which is liquid?", "choices": ["Iron", "Mercury", "Tin"]}


def read(folder, row, **settings):
    (item,) = read_eval(EvalConfig(source=str(write_jsonl(folder / "eval.jsonl", [row])), **settings))
    return item


@pytest.mark.parametrize("case", [case for case in EXPECTED if "messages" in case], ids=lambda case: case["file"])
def test_a_layout_reads_alike_as_an_eval_and_as_prompts(case):
    settings = {"source": str(FOLDER / case["file"]), "metric": case["metric"]}
    (item,) = read_eval(EvalConfig(**settings))
    assert [turn.role for turn in item.turns] == [role for role, *_ in case["messages"]]
    for turn, (_, *patterns) in zip(item.turns, case["messages"], strict=True):
        assert all(re.search(pattern, turn.content) for pattern in patterns), turn.content
    assert re.search(case["answer"], item.answers[0])
    (task,) = read_prompts(PromptsConfig(**settings))
    assert (task.turns, task.references) == (item.turns, item.answers)


@pytest.mark.parametrize(
    ("name", "question", "better", "worse"),
    [
        ("messages", "What melts ice on roads?", "Salt", "Sand"),
        ("implicit", "What do silkworms eat?", "Mulberry leaves", "Grass"),
    ],
)
def test_pairs_may_be_lists_of_messages(name, question, better, worse):
    (pair,) = read_pairs(str(FOLDER / f"pairs-{name}.jsonl"))
    assert ([turn.content for turn in pair.task.turns], pair.better, pair.worse) == ([question], better, worse)


@pytest.mark.parametrize(
    "row",
    [
        METALS | {"answer": 1},
        METALS | {"answer": "1"},
        METALS | {"answer": "(b)"},
        METALS | {"answer": "Mercury"},
        METALS | {"choices": json.dumps(METALS["choices"]), "answer": "B"},
        METALS | {"choices": {"A": "Iron", "B": "Mercury", "C": "Tin"}, "answer": "B"},
        METALS | {"choices": {"label": ["1", "2", "3"], "text": METALS["choices"]}, "answerKey": "2"},
        METALS | {"question": "Which is liquid?\nA. Iron\nB. Mercury\nC. Tin", "answer": "B"},
        {"question": "Which is liquid?", "A": "Iron", "B": "Mercury", "C": "Tin", "D": "", "answer": "B"},
    ],
)
def test_every_way_to_write_a_multiple_choice_question_is_one_item(tmp_path, row):
    item = read(tmp_path, row, metric="choice")
    assert (item.turns[0].content, item.answers) == ("Which is liquid?\nA. Iron\nB. Mercury\nC. Tin", ("B",))


def test_a_number_is_an_index_and_its_text_is_an_option(tmp_path):
    row = {"question": "1 + 1?", "choices": ["2", "3", "4"]}
    assert read(tmp_path, row | {"answer": 2}, metric="choice").answers == ("C",)
    assert read(tmp_path, row | {"answer": "2"}, metric="choice").answers == ("A",)


def test_the_default_metric_scores_a_letter_as_a_choice_and_text_as_text(tmp_path):
    by_index, by_text = (read(tmp_path, METALS | {"answer": answer}) for answer in (0, "Mercury"))
    assert (by_index.answers, by_index.metric, by_text.answers, by_text.metric) == (
        ("A",),
        "choice",
        ("Mercury",),
        None,
    )


def test_columns_a_and_b_in_lower_case_are_options_only_if_the_answer_names_one(tmp_path):
    row = {"question": "Which is more?", "a": 2, "b": 3}
    assert read(tmp_path, row | {"answer": 3}).turns[0].content == "Which is more?"
    assert read(tmp_path, row | {"answer": "b"}).turns[0].content == "Which is more?\nA. 2\nB. 3"


def test_a_function_written_for_trl_keeps_its_prompt(tmp_path):
    row = {"prompt": "Pick one.", "choices": ["x", "y"], "system": "Linux", "history": 3}
    item = read(tmp_path, row, metric="metric.py:score")
    assert [turn.content for turn in item.turns] == ["Pick one."] and item.row == row


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (METALS | {"answer": 3}, "none of the 3 options"),
        (METALS | {"answer": "D"}, "none of the 3 options"),
        ({"question": "Which?", "A": "Iron", "B": "", "C": "Tin", "answer": "C"}, "option B is empty"),
        (METALS | {"choices": "Iron or tin", "answer": "A"}, "must be a list"),
        ({"prompt": "And then?", "answer": "A", "history": ["hello"]}, "`history` must be"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}], "answer": "A"}, "not text"),
    ],
)
def test_what_cannot_be_read_whole_is_refused(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, row, metric="choice")


@pytest.mark.parametrize("indent", [None, 2])
def test_rows_may_be_wrapped_in_an_object(tmp_path, indent):
    rows = [{"prompt": "a", "answer": "1.10"}, {"prompt": "b", "answer": "2"}]
    (tmp_path / "eval.json").write_text(json.dumps({"version": 3, "data": rows}, indent=indent))
    assert [item.answers for item in read_eval(EvalConfig(source=str(tmp_path / "eval.json")))] == [("1.10",), ("2",)]


CELL = st.builds("{}{}{}".format, st.sampled_from(["", '"']), st.sampled_from(["x", "5 y"]), st.sampled_from(["", '"']))


@given(st.lists(st.tuples(CELL, CELL), min_size=2, max_size=5), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_a_stray_quote_merges_no_tsv_rows(tmp_path_factory, rows, ending):
    path = tmp_path_factory.getbasetemp() / "stray.tsv"
    lines = ["prompt\tanswer\tid", *(f"{prompt}\t{answer}\t{number}" for number, (prompt, answer) in enumerate(rows))]
    path.write_bytes(ending.join(lines).encode())
    found = [
        (item.turns[0].content.strip('"'), item.answers[0].strip('"'))
        for item in read_eval(EvalConfig(source=str(path)))
    ]
    assert found == [(prompt.strip('"'), answer.strip('"')) for prompt, answer in rows]


def test_check_names_the_columns_that_it_reads_and_those_that_it_does_not(tmp_path, cli):
    config = write_project(tmp_path, {"prompts.source": "prompts.jsonl"})
    write_jsonl(tmp_path / "prompts.jsonl", [{"Question": "Why?", "gold": "Because", "input": ""}])
    write_jsonl(tmp_path / "eval.jsonl", [METALS | {"answer": 1, "subject": "chemistry"}])
    assert json.loads(cli("check", config, "--json").out)["columns"] == {
        "eval": {"used": ["question", "choices", "answer"], "ignored": ["subject"]},
        "prompts": {"used": ["question"], "ignored": ["gold"]},
    }
    assert "Columns read from the prompts: 'question'. Ignored: 'gold'." in cli("check", config).out
