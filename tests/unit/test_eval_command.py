"""`handicate eval`, with a scripted policy that is right where it was taught or where the prompt says so."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from helpers import write_jsonl
from scripted import ROWS, world_fixture  # noqa: F401

from handicate.config.schema import CorpusConfig
from handicate.data import retrieval
from handicate.data.retrieval import Retriever
from handicate.errors import InputError
from handicate.report import render
from handicate.store.verify import verify
from handicate.store.writer import writing

STORES = Path(__file__).parents[1] / "stores"
METRIC = """
from pathlib import Path
Path(__file__).with_suffix(".ran").touch()
def is_rope(completions, **_):
    print("noise")
    return [float(text == "rope") for text in completions]
"""


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def trained(world):
    """The base model knows 40 of 80 crates, and the champion 50. The corpus tells of 75."""
    documents = [{"text": f"Crate {n} holds rope, as the harbour master wrote."} for n in range(75)]
    write_jsonl(world.config.with_name("corpus.jsonl"), documents)
    world.learned = [set(range(45)), set(range(50))]
    world.command("run", world.config, "--set", "eval.sealed=0")
    world.policy.asked.clear()
    return world


def arms(world, *flags):
    return json.loads(world.command("eval", world.store.root, "--json", *flags).out)["arms"]


def scores(world, *flags):
    return {name: arm["score"] for name, arm in arms(world, *flags).items()}


def test_the_gates_own_results_need_no_model(trained):
    champion = arms(trained)["champion"]
    assert (champion["score"], champion["contains"], champion["words"]) == (0.625, 0.625, 1)
    assert champion["slices"] == {"old": 1, "new": 0.25}
    assert champion["interval"] == pytest.approx([0.52, 0.73], abs=0.02)  # 1.96 standard errors are 0.106
    assert scores(trained, "--round", 1) == {"base": 0.5, "champion": 45 / 80}
    assert scores(trained, "--round", 0) == {"base": 0.5, "champion": 0.5}
    assert not trained.policy.asked


def test_retrieval_is_shown_to_be_the_better_choice_and_no_passage_is_kept(trained):
    expected = {"base": 0.5, "champion": 0.625, "base+retrieval": 75 / 80, "champion+retrieval": 75 / 80}
    assert scores(trained, "--retrieve") == expected
    shown = trained.command("eval", trained.store.root, "--retrieve").out
    for text in (shown, render(trained.store)):
        assert "champion beats base: +0.125" in text and "champion loses to base+retrieval: -0.312" in text
        assert "champion+retrieval cannot be told from base+retrieval" in text and "Retrieval alone beats" in text
    assert not any(b"harbour" in trained.store.files.read(name) for name in trained.store.files.walk())
    assert verify(trained.store).passed and "has changed since" not in render(trained.store)
    trained.command("rollback", trained.store.root, "--to", 1)
    assert "has changed since" in render(trained.store)


def test_a_corpus_that_does_not_help_earns_no_advice(trained, tmp_path):
    (tmp_path / "other.md").write_text("What is in a name? Nothing that tells of any crate.")
    shown = trained.command("eval", trained.store.root, "--retrieve", "--corpus", tmp_path / "other.md").out
    assert "champion beats base+retrieval" in shown and "Retrieval alone" not in shown


def test_passages_that_do_not_fit_are_left_out_and_the_best_stays(trained):
    trained.policy.max_prompt_tokens = 100
    assert scores(trained, "--retrieve", "--passages", 5)["base+retrieval"] == 75 / 80
    trained.policy.max_prompt_tokens = 40
    assert scores(trained, "--retrieve")["base+retrieval"] == 0.5


def test_another_eval_is_scored_and_the_store_is_left_alone(trained, tmp_path, monkeypatch):
    write_jsonl(tmp_path / "other.jsonl", ROWS[38:48])
    monkeypatch.chdir(tmp_path)
    before = trained.store.ledger()
    assert scores(trained, "--source", "other.jsonl") == {"base": 0.2, "champion": 1}
    assert scores(trained, "--source", "other.jsonl", "--retrieve")["base+retrieval"] == 1
    assert trained.store.ledger() == before


def test_a_busy_store_is_still_scored(trained):
    with writing(trained.store):
        done = trained.command("eval", trained.store.root, "--retrieve")
    assert "base+retrieval" in done.out and "not saved for the report" in done.err


def test_sealed_items_are_not_asked(world):
    world.learned = [set(range(60))]
    world.steps(1)
    asked_by_the_gate = set(world.policy.asked)
    assert json.loads(world.command("eval", world.store.root, "--retrieve", "--json").out)["items"] == 60
    assert world.policy.asked == asked_by_the_gate


def test_a_store_cannot_make_code_run(world, cli, tmp_path):
    (tmp_path / "metric.py").write_text(METRIC)
    world.learned = [set(range(50))]
    world.command("run", world.config, "--set=eval.sealed=0", f"--set=eval.metric={tmp_path}/metric.py:is_rope")
    (tmp_path / "metric.ran").unlink()
    assert scores(world) == {"base": 0.5, "champion": 0.625}
    refused = cli("eval", world.store.root, "--retrieve")
    assert refused.code == 2 and "--trust-remote-code" in refused.err and not (tmp_path / "metric.ran").exists()
    assert scores(world, "--retrieve", "--trust-remote-code")["champion"] == 0.625
    assert scores(world, "--metric", f"{tmp_path}/metric.py:is_rope")["champion"] == 0.625


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-3"])
def test_every_stored_format_gives_its_champions_score(name, cli, tmp_path):
    store = shutil.copytree(STORES / name, tmp_path / name)
    ledger = json.loads((store / "ledger.json").read_text())
    last = ledger["rounds"][-1]
    found = json.loads(cli("eval", store, "--round", last["round"], "--json").out)["arms"]
    assert (found["base"]["score"], found["champion"]["score"]) == (ledger["baseline"], last["score"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--round", 9], "round 9 is not a kept round"),
        (["--source", "missing.csv"], "no such file"),
        (["--metric", "bleu"], "--metric: expected f1"),
        (["--passages", 2], "Add --retrieve"),
        (["--retrieve", "--corpus", "./gone"], "change --corpus"),
        (["--answers", "file.jsonl"], "takes only --metric"),
    ],
)
def test_bad_arguments_get_one_message(trained, cli, flags, message):
    refused = cli("eval", trained.store.root, *flags)
    assert refused.code == 2 and message in refused.err and not trained.policy.asked


def test_a_file_of_answers_is_scored_in_its_order(tmp_path, cli):
    file = tmp_path / "answers.csv"
    file.write_text("prompt,answer,output\nCapital?,Paris,It is Paris\nSum?,4,\nCapital?,Rome,rome.\n")

    def scored(metric):
        return json.loads(cli("eval", "--answers", file, "--metric", metric, "--json").out)["scores"]

    assert (scored("f1"), scored("exact"), scored("contains")) == ([0.5, 0, 1], [0, 0, 1], [1, 0, 1])
    (tmp_path / "metric.py").write_text(METRIC.replace('"rope"', '"rome."'))
    assert scored(f"{tmp_path}/metric.py:is_rope") == [0, 0, 1]
    assert "0.500, over 3 of 3" in cli("eval", "--answers", file).out


@pytest.mark.parametrize(("row", "message"), [({"answer": "4"}, "no output"), ({"output": "4"}, "no answer")])
def test_an_output_is_never_taken_for_its_own_reference(tmp_path, cli, row, message):
    refused = cli("eval", "--answers", write_jsonl(tmp_path / "answers.jsonl", [{"prompt": "Sum?"} | row]))
    assert refused.code == 2 and message in refused.err


def test_rare_words_decide_the_search_in_any_script():
    passages = [
        "The port is open.",
        "The Velmar port closes in May.",
        "The port is the port.",
        "東京は日本の首都です。",
    ]
    retriever = Retriever([*passages, passages[1]])
    assert retriever.search("When does the VELMAR port close?", 1) == [passages[1]]
    assert retriever.search("首都は?", 3) == [passages[3]]
    assert len(retriever.search("port", 9)) == 3
    assert retriever.search("zebra", 3) == retriever.search("?!", 3) == []


def test_a_corpus_that_is_too_large_or_has_no_words_is_refused(tmp_path, monkeypatch):
    (tmp_path / "page.md").write_text("--- *** ---")
    with pytest.raises(InputError, match="no text to retrieve"):
        Retriever.of_corpus(CorpusConfig(source=str(tmp_path)))
    monkeypatch.setattr(retrieval, "MAX_CHARS", 5)
    with pytest.raises(InputError, match="too much to index"):
        Retriever.of_corpus(CorpusConfig(source=str(tmp_path)))
