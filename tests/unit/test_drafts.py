"""A drafted eval: its file, and what happens until a person has reviewed it."""

import csv
import io
import json

import pytest
from helpers import write_project
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from handicate.config.schema import EvalConfig
from handicate.data.cells import marked, unmarked
from handicate.data.evals import read_eval
from handicate.drafting import encode


def draft(prompt, answer):
    return {"prompt": prompt, "answer": answer, "source": "a.md", "passage": "- A list\n- of things"}


@pytest.mark.parametrize(
    "cell", ["=1+1", " =A1", "+49 30", "-v", "@home", "007", "1.10", "3/4", "07:30", "March 4", "1e5", "TRUE", "'=x"]
)
def test_a_cell_that_a_spreadsheet_would_change_is_marked_as_text(cell):
    assert marked(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["1874", "45 days", "May", "'tis", "Who is 2nd?"])
def test_another_cell_is_left_alone(cell):
    assert marked(cell) == unmarked(cell) == cell


CELL = st.text("=+-@'\"\t\n,;07.a\u00e9 ", min_size=1, max_size=8).map(str.strip).filter(bool)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=3), st.sampled_from([".csv", ".tsv", ".jsonl"]))
def test_a_draft_reads_back_as_it_was_written(tmp_path, pairs, ending):
    path = tmp_path / f"eval{ending}"
    path.write_bytes(encode([draft(prompt, f"{answer}1") for prompt, answer in pairs], ending))
    items = read_eval(EvalConfig(source=str(path), allow_unreviewed=True))
    assert [(item.turns[0].content, *item.answers, item.unreviewed) for item in items] == [
        (prompt, f"{answer}1", True) for prompt, answer in pairs
    ]


def test_no_cell_of_a_draft_is_a_formula():
    text = encode([draft("=cmd()", "@x")], ".csv").decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text)))[1] == ["false", "'=cmd()", "'@x", "a.md", "'- A list\n- of things"]


@pytest.mark.parametrize(
    ("cell", "code"), [("false", 2), ("FALSE", 2), ("FALSCH", 2), ("no", 2), ("TRUE", 0), ("yes", 0), ("", 0)]
)
def test_a_row_that_is_not_reviewed_is_refused_unless_that_is_allowed(cli, tmp_path, cell, code):
    (tmp_path / "eval.csv").write_text(f"Reviewed;prompt;answer\nTRUE;Who?;Ada\n{cell};Where?;Oslo\n")
    config = write_project(tmp_path, {"eval.source": "eval.csv"})
    checked = cli("check", config)
    assert checked.code == code and ("line 3: a model wrote this row" in checked.err) == bool(code)
    assert cli("check", config, "--set", "eval.allow_unreviewed=true").code == 0
    shown = json.loads(cli("preview", config, "--eval", "--json").out)["eval"]
    assert (shown[1]["messages"], shown[1]["answers"]) == ([{"role": "user", "content": "Where?"}], ["Oslo"])


@pytest.mark.parametrize(
    ("name", "cause"),
    [("eval.jsonl", "exists already"), ("eval.xlsx", ".csv, .tsv or .jsonl"), ("docs/e.csv", "inside")],
)
def test_a_draft_overwrites_nothing_and_stays_out_of_the_corpus(cli, tmp_path, name, cause):
    (tmp_path / "docs").mkdir()
    refused = cli("draft-eval", write_project(tmp_path, {"corpus.source": "docs"}), "-o", tmp_path / name)
    assert refused.code == 2 and cause in refused.err
