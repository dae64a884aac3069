"""Whole rounds with real models and the `tiny` preset."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import safetensors.torch
import torch
from helpers import DOCUMENTS, EVAL, POLICY, SENTENCES, holding_corpus_text, snapshot, write_jsonl, write_project
from huggingface_hub.constants import HF_HUB_CACHE
from servers import free_port

from handicate.config import load_config
from handicate.data.contamination import EvalGuard
from handicate.data.survey import survey
from handicate.records import Adapter
from handicate.steps.outputs import Sampled, Trained
from handicate.store.store import ReplayItem, Store
from handicate.store.study import Studied
from handicate.store.writer import writing

UNAUDITED = {"audit.tasks": 0}
KEEP_ALL = {"eval.tolerance": 1.0, "rounds": 3, "replay.max_items": 0, "train.sampled_tasks": 4, "curate.passages": 2}
CHATTING = {"eval.guards": ["contains", "chat"], "chat.weight": 0.5}


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    """Three kept rounds from the real command, with every temp and cache folder moved to where it can be searched."""
    project, outside = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("outside")
    config, started = write_project(project, KEEP_ALL | CHATTING), time.time()
    moved = dict.fromkeys(["TMPDIR", "HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_DATASETS_CACHE"], str(outside))

    def command(*arguments):
        environment = os.environ | moved | {"HF_HUB_CACHE": HF_HUB_CACHE}
        done = subprocess.run(
            [sys.executable, "-m", "handicate", *arguments],
            cwd=outside,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done

    command("step", "curate", config, "--round", "1")
    mid_round = holding_corpus_text([project / "store"])
    done = command("run", config)
    (outside / "output").write_text(done.stdout + done.stderr)
    return SimpleNamespace(project=project, outside=outside, started=started, mid_round=mid_round, done=done)


@pytest.fixture
def copy(three, tmp_path):
    shutil.copytree(three.project, tmp_path, dirs_exist_ok=True)
    return SimpleNamespace(config=tmp_path / "handicate.yaml", store=Store(tmp_path / "store"), folder=tmp_path)


def weights(store, number):
    return safetensors.torch.load(store.round_adapter(store.ledger(), number).weights)


def test_three_kept_rounds_teach_new_passages_and_review_the_old(copy):
    ledger = copy.store.ledger()
    assert [one.outcome for one in ledger.rounds] == ["kept"] * 3
    assert [entry.learned_in for entry in copy.store.study(ledger)] == [1, 1, 2, 2, 3, 3]
    assert [one.figures["curate"]["reviewed"] for one in ledger.rounds] == [0, 2, 2]
    assert set(ledger.rounds[1].recall) == {1, 2}


def test_the_chat_guards_answers_are_kept_and_shown(copy, cli):
    last = copy.store.ledger().rounds[-1]
    assert last.chat_scores["champion"] == copy.store.ledger().rounds[-2].chat_scores["candidate"]
    assert "Canberra" in copy.store.scores(last.chat_scores["base"])[0].answer
    assert "Canberra" in cli("report", copy.store.root).out and cli("verify", copy.store.root).code == 0
    prompt, answer = next((item.id, item.answer) for item in copy.store.scores(last.chat_scores["candidate"]))
    assert cli("chat", copy.store.root, prompt, "--system-prompt", "", "--max-tokens", 32).out == answer + "\n"


def test_the_champion_answers_the_saved_questions_before_training(copy, cli):
    with writing(copy.store) as writer:
        saved = ReplayItem(round=1, text="Which animal says meow?", about="a passage that cannot be read")
        writer.update(replay=writer.put("replay", [saved]))
    settings = ["--set=rounds=4", "--set=replay.max_items=8", "--set=curate.questions=0", "--set=curate.notes=0"]
    for name in ("curate", "sample"):
        assert cli("step", name, copy.config, "--round", 4, *settings).code == 0
    assert Sampled.load(copy.store, 4).recalled == {saved.text: cli("chat", copy.store.root, saved.text).out.strip()}


def test_round_two_starts_from_round_ones_weights_and_changes_them(copy):
    # B starts at zero, so a fresh start would leave round 2's B nearly orthogonal to round 1's.
    first, second = (
        torch.cat([t.flatten() for k, t in sorted(weights(copy.store, n).items()) if "lora_B" in k]) for n in (1, 2)
    )
    assert not torch.equal(first, second)
    assert float(first @ second / (first @ first)) > 0.9
    assert [one.parent for one in copy.store.ledger().rounds] == [0, 1, 2]


def test_no_corpus_sentence_is_left_anywhere(three):
    assert three.mid_round, "the search must be able to find the text while it is there"
    assert holding_corpus_text([three.project / "store", three.outside]) == []
    assert holding_corpus_text([Path(HF_HUB_CACHE)], since=three.started) == []


def test_a_run_resumes_logs_plain_lines_and_ends_with_a_table_and_answers(three):
    assert "round 1 curate: already done" in three.done.stderr and "\x1b" not in three.done.stderr
    assert (
        "95% interval" in three.done.stdout
        and "before" in three.done.stdout
        and "Champion: round 3" in three.done.stdout
    )


def test_status_json(copy, cli):
    status = json.loads(cli("status", copy.store.root, "--json").out)
    assert status["champion"] == 3 and [one["round"] for one in status["rounds"]] == [1, 2, 3]
    previous = status["baseline"]
    for one in status["rounds"]:
        assert one["score"] - previous == pytest.approx(one["delta"]) and one["reason"]
        assert one["interval"][0] <= one["delta"] <= one["interval"][1]
        previous = one["score"]


def test_steps_in_separate_calls_give_the_weights_of_one_run(copy, cli):
    expected = copy.store.ledger().rounds[0].adapter
    shutil.rmtree(copy.store.root)
    for name in ("curate", "sample", "judge", "judge", "train", "gate", "publish", "publish", "train"):
        result = cli("step", name, copy.config, "--round", 1, "--attempt", "a")
        assert result.code == 0, result.err
        if name == "sample":
            assert "in use by attempt a" in cli("clean", copy.store.root).err
            assert (
                "has not been through `judge`" in cli("step", "train", copy.config, "--round", 1, "--attempt", "a").err
            )
    ledger = copy.store.ledger()
    assert [one.adapter for one in ledger.rounds] == [expected] and ledger.lease is None


def test_a_corpus_that_is_known_ends_the_run_cleanly(copy, cli):
    config = load_config(copy.config)
    passages = survey(config.corpus, config.curate, EvalGuard([])).passages
    known = [Studied(id=passage.id, source="", learned_in=1, history="1 0 0 1") for passage in passages]
    with writing(copy.store) as writer:
        ledger = copy.store.ledger()
        writer.update(study=ledger.study.model_copy(update={"file": writer.put("study", known)}))
    result = cli("run", copy.config, "--set", "rounds=5")
    assert result.code == 0 and "nothing left to learn" in result.out and "7 of 7 passages are known" in result.err
    assert len(copy.store.ledger().rounds) == 3
    assert cli("step", "train", copy.config, "--round", 4).code == 0


def test_a_damaged_candidate_is_rejected_and_its_documents_get_one_more_try(tmp_path, cli):
    settings = UNAUDITED | {"train.steps": 0, "policy.max_new_tokens": 12, "curate.style": "open-book"}
    config, store = write_project(tmp_path, settings), Store(tmp_path / "store")
    write_jsonl(tmp_path / "corpus.jsonl", [{"text": " ".join(DOCUMENTS)}])
    for name in ("curate", "sample", "judge", "train"):
        assert cli("step", name, config, "--round", 1).code == 0

    trained = Trained.model_validate_json(store.files.read(Trained.file(1)))
    good = store.adapter(trained.adapter, "scratch/round-0001/candidate")
    noise = torch.Generator().manual_seed(0)
    ruined = {name: torch.randn(t.shape, generator=noise) for name, t in safetensors.torch.load(good.weights).items()}
    with writing(store) as writer:
        name = writer.put_adapter(
            Adapter(good.settings, safetensors.torch.save(ruined)), "scratch/round-0001/candidate"
        )
        writer.write(Trained.file(1), trained.model_copy(update={"adapter": name}).model_dump_json().encode())

    assert cli("run", config).code == 0
    ledger = store.ledger()
    assert (ledger.rounds[0].outcome, ledger.champion) == ("rejected", 0) and ledger.rounds[0].delta < 0
    assert store.files.names("adapters") == [] and holding_corpus_text([store.root]) == []

    assert (
        cli("run", config, "--set", "rounds=4", "--set", "eval.tolerance=1", "--set", "curate.passage_chars=1").code
        == 0
    )
    first, second = (ledger := store.ledger()).rounds
    assert (second.reading.retry_of, second.reading.documents, second.outcome) == (1, first.reading.documents, "kept")
    kept = [item.text for item in store.replay(ledger)]
    assert kept and {text.encode() for text in kept} <= set(SENTENCES)
    assert sum(map(len, kept)) <= 0.15 * len(" ".join(DOCUMENTS))

    write_jsonl(tmp_path / "corpus.jsonl", [{"text": "Saffron eels swim up the Tarn river every October to spawn."}])
    assert cli("run", config, "--set", "rounds=3", "--set", "replay.fraction=0.5").code == 0
    assert store.ledger().rounds[2].figures["train"]["replayed"] > 0

    assert cli("rollback", store.root, "--to", 1).code == 2
    assert cli("rollback", store.root, "--to", 0).code == 0
    assert store.replay(store.ledger()) == [] and cli("clean", store.root).code == 0
    assert holding_corpus_text([store.root]) == []


def test_a_round_that_can_learn_nothing_says_so_and_the_run_goes_on(tmp_path, cli):
    settings = {"corpus.source": None, "prompts.source": "prompts.jsonl", "rounds": 2, "discard_raw": False}
    config = write_project(tmp_path, UNAUDITED | settings | {"judge.accept_threshold": 1.0, "train.temperature": 1e-4})
    write_jsonl(tmp_path / "prompts.jsonl", [{"prompt": "Name a fruit that is yellow."}, EVAL[0]])
    assert cli("run", config).code == 0
    store = Store(tmp_path / "store")
    assert [(one.outcome, one.figures["curate"]["prompts"]) for one in store.ledger().rounds] == [("no_signal", 1)] * 2
    assert "judge.accept_threshold" in store.ledger().rounds[0].reason and store.ledger().champion == 0

    assert store.files.names("scratch") == ["round-0001", "round-0002"]
    assert cli("clean", store.root).code == 0 and store.files.names("scratch") == []


def test_a_diverged_round_is_rejected_whatever_the_tolerance(tmp_path, cli):
    settings = {
        "train.distill_learning_rate": 1e30,
        "train.distill_epochs": 2,
        "eval.tolerance": 1.0,
        "curate.passages": 2,
    }
    assert cli("run", write_project(tmp_path, UNAUDITED | settings)).code == 0
    (result,) = Store(tmp_path / "store").ledger().rounds
    assert result.outcome == "rejected" and "diverged" in result.reason


def test_an_export_loads_in_plain_peft_and_answers_as_chat_and_the_gate_did(copy, cli, monkeypatch):
    from peft import AutoPeftModelForCausalLM
    from transformers import AutoTokenizer

    ledger = copy.store.ledger()
    gated = copy.store.scores(ledger.champion_round.scores)[0].answer
    assert gated != copy.store.scores(ledger.champion_round.baseline_scores)[0].answer
    assert cli("chat", copy.store.root, EVAL[0]["prompt"]).out == gated + "\n"
    monkeypatch.setattr(sys, "stdin", io.StringIO(EVAL[0]["prompt"] + "\n\nAnd of Spain?\n"))
    assert cli("chat", copy.store.root).out.startswith(gated + "\n")

    assert cli("export", copy.store.root, copy.folder / "out").code == 0
    assert cli("export", copy.store.root, copy.folder / "out").code == 2
    model = AutoPeftModelForCausalLM.from_pretrained(copy.folder / "out", dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(POLICY)
    messages = [
        {"role": "system", "content": ledger.policy.system_prompt},
        {"role": "user", "content": EVAL[0]["prompt"]},
    ]
    inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    ids = model.generate(**inputs, max_new_tokens=8, do_sample=False)[0, inputs["input_ids"].shape[1] :]
    assert tokenizer.decode(ids, skip_special_tokens=True).strip() == gated


def test_eval_repeats_the_gates_scores_and_retrieval_gives_the_model_what_it_cannot_know(copy, cli):
    def scores(*flags):
        arms = json.loads(cli("eval", copy.store.root, "--json", *flags).out)["arms"]
        return {name: arm["score"] for name, arm in arms.items()}

    assert scores("--source", copy.folder / "eval.jsonl") == scores()
    facts = write_jsonl(copy.folder / "facts.jsonl", [{"prompt": "Who keeps the lighthouse?", "answer": "Marta Velk"}])
    pages = write_jsonl(copy.folder / "pages.jsonl", [{"text": "Marta Velk keeps the lighthouse."}, {"text": "Rain."}])
    found = scores("--source", facts, "--metric", "contains", "--retrieve", "--corpus", pages)
    assert (found["base"], found["base+retrieval"]) == (0, 1)
    question = "In which year was the Velmar lighthouse built?"
    assert "1874" in cli("chat", copy.store.root, question, "--retrieve", "--round", 0, "--max-tokens", 24).out


def test_chat_compares_the_champion_with_the_base_model(copy, cli):
    best = copy.store.ledger().champion_round
    base, champion = (copy.store.scores(key)[0].answer for key in (best.baseline_scores, best.scores))
    assert cli("chat", copy.store.root, EVAL[0]["prompt"], "--compare").out == f"base: {base}\nround 3: {champion}\n"
    assert cli("chat", copy.store.root, "Hello", "--compare", "--round", 0).code == 2


def test_after_a_rollback_the_next_round_starts_exactly_from_that_champion(copy, cli):
    assert cli("rollback", copy.store.root, "--to", 9).code == 2
    assert cli("rollback", copy.store.root, "--to", 1).code == 0
    frozen = [
        "train.distill_learning_rate=1e-12",
        "train.steps=0",
        "rounds=4",
        "prompts.source=" + str(copy.folder / "prompts.jsonl"),
        "corpus.source=null",
    ]
    assert cli("run", copy.config, *(f"--set={setting}" for setting in frozen)).code == 0
    ledger = copy.store.ledger()
    assert (ledger.lineage(4), len(ledger.rounds)) == ([1, 4], 4)
    torch.testing.assert_close(weights(copy.store, 4), weights(copy.store, 1), atol=1e-9, rtol=0)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("train.stepz=1", "Did you mean `train.steps`?"),
        ("eval.source={folder}/absent.jsonl", "no such file"),
        ("eval.source={folder}/empty.jsonl", "has no rows"),
        ("eval.source={folder}/changed.jsonl", "the eval has changed"),
        ("eval.source={folder}/regrouped.jsonl", "the eval has changed"),
        ("judge.model={folder}/absent", "has no config.json"),
        ("judge.url=http://127.0.0.1:{port}", "cannot reach a judge"),
        ("policy.model=someone/else", "policy.model is someone/else, but"),
        ("train.lora_r=8", "train.lora_r is 8, but"),
    ],
)
def test_bad_input_gives_one_message_and_loses_nothing(copy, cli, setting, message):
    write_jsonl(copy.folder / "empty.jsonl", [])
    write_jsonl(copy.folder / "changed.jsonl", [*EVAL[1:], EVAL[0] | {"answer": "Lyon"}])
    write_jsonl(copy.folder / "regrouped.jsonl", [row | {"group": "all"} for row in EVAL])
    before = snapshot(copy.store.root)
    result = cli("run", copy.config, "--set", "rounds=4", "--set", setting.format(folder=copy.folder, port=free_port()))
    assert result.code == 2 and message in result.err and len(result.err.splitlines()) == 1
    assert snapshot(copy.store.root) == before
