import io
import json
import re
import unicodedata

import pyarrow
import pyarrow.parquet
import pytest
from helpers import write_jsonl, write_project
from hypothesis import given
from hypothesis import strategies as st
from saved_files import FORMS, PAIRS, lines, pairs_of, table

from handicate.config.schema import EvalConfig, PromptsConfig
from handicate.data import questions, readers
from handicate.data.evals import eval_digest, read_eval
from handicate.data.prompts import read_prompts
from handicate.data.scores import read_scores
from handicate.errors import InputError


def read(folder, name, content, **settings):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_eval(EvalConfig(source=str(folder / name), **settings))


@pytest.mark.parametrize("name", FORMS)
def test_files_as_people_save_them_read_alike(tmp_path, name):
    assert pairs_of(read(tmp_path, name, FORMS[name])) == PAIRS


NAMES = [("question", "target"), ("input", "output"), ("instruction", "reference"), ("PROMPT", "Answer")]
HABITS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blank rows": lambda text: f"\n{text}\n\n",
    "split accents": lambda text: unicodedata.normalize("NFD", text),
}


def saved_forms(names):
    """An eval's file in each format, with each habit alone and with all together."""
    rows = [dict(zip(names, pair, strict=True)) for pair in PAIRS]
    tables = [(end, table(names, delimiter=mark, lineterminator="\n")) for end, mark in ("c,", "c;", "t\t")]
    texts = [(".jsonl", lines(*names)), (".json", json.dumps(rows, indent=2, ensure_ascii=False))]
    texts += [(f".{end}sv", title + text) for end, text in tables for title in ("", "Our eval, spring; final\n\n")]
    for ending, text in texts:
        together = text
        for habit in reversed(HABITS.values()):
            together = habit(together)
        yield from ((ending, one.encode()) for one in (text, together, *(habit(text) for habit in HABITS.values())))
    for blank in ([], [dict.fromkeys(names)]):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows + blank), data := io.BytesIO())
        yield ".parquet", data.getvalue()


@pytest.mark.parametrize("names", NAMES, ids="-".join)
def test_check_gives_one_digest_for_every_ordinary_form(tmp_path, cli, names):
    def check(ending, content):
        (tmp_path / f"saved{ending}").write_bytes(content)
        done = cli("check", config, "--json", "--set", f"eval.source={tmp_path}/saved{ending}")
        assert done.code == 0, (content, done.err)
        return json.loads(done.out)["eval"]["items"], json.loads(done.out)["eval"]["digest"]

    config = write_project(tmp_path)
    clean = check(".jsonl", lines().encode())
    assert clean[0] == len(PAIRS) and check(".jsonl", lines().replace("007", "7").encode()) != clean
    share = list(saved_forms(names))[NAMES.index(names) :: len(NAMES)]  # the sets of names take the forms in turn
    assert [form for form in share if check(*form) != clean] == []


def test_prompts_read_alike_in_every_ordinary_form(tmp_path):
    found = set()
    for ending, content in saved_forms(NAMES[0]):
        (tmp_path / f"p{ending}").write_bytes(content)
        found.add(tuple(task.id for task in read_prompts(PromptsConfig(source=str(tmp_path / f"p{ending}")))))
    assert [len(ids) for ids in found] == [len(PAIRS)]


def test_scores_may_have_decimal_commas_but_no_row_of_totals(tmp_path):
    def scores(text):
        (tmp_path / "s.csv").write_text(f"ID;Score\n{text}")
        return [one.score for one in read_scores(tmp_path / "s.csv")]

    assert scores("a;0,750\nb;1,5\nsum;0") == [0.75, 1.5, 0]
    for text, message in [("a;1,250", "line 2: the score '1,250' is not"), ("a;1\nb;0\nAverage;0,5", "sums up")]:
        with pytest.raises(InputError, match=message):
            scores(text)


def test_a_file_past_a_limit_is_refused_before_the_rest_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(questions, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="over 3 rows"):
        read(tmp_path, "e.jsonl", lines() + "not JSON")
    with pytest.raises(InputError, match="line 1: over 100,000 characters"):
        read(tmp_path, "e.jsonl", json.dumps({"prompt": "a" * 100_001, "answer": "b"}) + "\nnot JSON")


def test_the_digest_follows_prompts_and_answers_alone(tmp_path):
    rows = [{"id": index, "prompt": p, "answer": a} for index, (p, a) in enumerate(reversed(PAIRS))]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "e.parquet")
    digest = eval_digest(read_eval(EvalConfig(source=str(tmp_path / "e.parquet"))))
    assert digest == eval_digest(read(tmp_path, "e.csv", table()))
    assert digest != eval_digest(read(tmp_path, "e.csv", table().replace("007", "7")))


cell = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r"), max_size=20).map(lambda t: f"x{t}x")


@given(st.lists(st.tuples(cell, cell), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_text_survives_a_csv_file(tmp_path_factory, pairs, delimiter):
    assert pairs_of(read(tmp_path_factory.mktemp("csv"), "e.csv", table(pairs=pairs, delimiter=delimiter))) == pairs


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("e.jsonl", "\n\n", "has no rows"),
        ("e.csv", "prompt,answer\n", "has no rows"),
        ("e.csv", "question,gold\na,b\n", "no answer. Columns found: question, gold. Set eval.answer_column."),
        ("e.csv", "prompt,answer\na,b\nc,\n", "line 3: the answer is empty"),
        ("e.csv", "prompt,answer\nwell, then,b\n", "line 2: more cells"),
        ("e.csv", 'prompt,answer\n"a,b\nc,d\n', "line 2: broken quoting"),
        ("e.csv", "prompt,answer,Answer\na,b,c\n", "two columns are named `answer`"),
        ("e.csv", "prompt,answer\ncafé,b\n".encode("cp1252"), "not UTF-8"),
        ("e.csv", "prompt,answer\na,b\n".encode("utf-16-le"), "not UTF-8"),
        ("e.jsonl", '{"prompt": "a", "answer": "b"}\n{"prompt": "a"', "line 2: not valid JSON"),
        ("e.jsonl", "[" * 100_000, "nested too deeply"),
        ("e.json", json.dumps({"rows": 7}, indent=1), "line 1: expected a JSON list of rows"),
        ("e.json", json.dumps({"rows": []}, indent=1), "has no rows"),
        ("e.jsonl", '["a", "b"]', "expected an object"),
        ("e.jsonl", '{"prompt": "a", "answer": {"b": 1}}', "must be text"),
        ("e.jsonl", '{"prompt": "\\ud83d", "answer": "b"}', "surrogate"),
        ("e.jsonl", '{"id": 1, "prompt": "a", "answer": "b"}\n' * 2, "line 2: the id '1' is used twice"),
        ("e.jsonl", '{"prompt": "a", "answer": "b", "metric": "bleu"}', "unknown metric"),
        ("e.jsonl", '{"prompt": "a", "answer": "(", "metric": "regex"}', "not a regular expression"),
        ("e.jsonl", '{"prompt": "a", "answer": "3,5", "metric": "numeric"}', "exactly one number"),
        ("e.jsonl", '{"messages": [{"from": "human"}], "answer": "b"}', "needs a `role`"),
        ("e.parquet", "not parquet", "not a readable Parquet file"),
        ("e.xlsx", "", "unknown file type"),
        ("e.txt", "a?", "a document has no columns"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        read(tmp_path, name, content)
    assert name in str(caught.value)


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "MAX_ROW_CHARS", 20)
    with pytest.raises(InputError, match="a line is over 20 characters"):
        read(tmp_path, "e.jsonl", lines())


def test_columns_can_be_named(tmp_path):
    assert pairs_of(read(tmp_path, "e.csv", table(("Q", "Gold")), prompt_column="q", answer_column="Gold")) == PAIRS


@pytest.mark.parametrize(("ask", "about"), [("instruction", "input"), ("question", "context")])
def test_what_a_question_is_about_stays_in_its_prompt(tmp_path, ask, about):
    (item,) = read(tmp_path, "e.jsonl", json.dumps({ask: "Translate this.", about: "chat", "output": "cat"}))
    assert "Translate this." in item.turns[0].content and "chat" in item.turns[0].content


def test_a_task_prompt_needs_no_answer(tmp_path):
    path = write_jsonl(tmp_path / "p.jsonl", [{"prompt": f"task {n}", "answer": n % 2 or None} for n in range(6)])
    tasks = read_prompts(PromptsConfig(source=str(path)))
    assert [task.references for task in tasks[:2]] == [(), ("1",)]


@given(st.lists(st.sampled_from(["[", "]", ",", " ", "\n", '{"a": 1}', '{"a": [2, "]"]}']), max_size=8).map("".join))
def test_a_json_list_is_read_item_by_item_as_it_would_be_whole(rest):
    try:
        expected = readers.parse_json("[" + rest, "f")
    except InputError:
        with pytest.raises(InputError, match="f: not valid JSON"):
            list(readers._items("[" + rest, "f"))
    else:
        assert list(readers._items("[" + rest, "f")) == expected
