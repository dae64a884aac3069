"""`handicate verify`, pruning, and what a full disk or a damaged file does to a store."""

import json
from contextlib import ExitStack

import pytest
from helpers import files_of_at_most, snapshot
from stored import adapter_of, add_rounds, leased, stage_round, stored

from handicate.errors import HandicateError
from handicate.records import ItemScore, digest
from handicate.steps.publish import discard_raw, publish
from handicate.store.verify import verify

HASH = "c" * 64


@pytest.fixture
def store(tmp_path):
    return stored(tmp_path, outcomes=["kept", "rejected", "kept"])


def findings(cli, store):
    done = cli("verify", store.root, "--json")
    result = json.loads(done.out)
    assert done.code == (0 if result["passed"] else 1) and result["passed"] == (not result["findings"])
    return [(one["path"], one["kind"]) for one in result["findings"]]


def test_a_sound_store_passes_and_is_not_written_to(store, cli):
    before = snapshot(store.root), store.ledger()
    done = cli("verify", store.root)
    assert done.code == 0 and "no finding" in done.out
    assert (snapshot(store.root), store.ledger()) == before


def test_any_file_that_is_changed_or_lost_is_found(store, cli):
    names = [name for name in store.files.walk() if "/" in name]
    assert {name.split("/")[0] for name in names} == {"adapters", "eval", "replay", "scores", "seen"}
    for name in names:
        good = store.files.read(name)
        changed = good.replace(b'"score":0.1', b'"score":0.9') if name.startswith("scores/") else good[:-1] + b"?"
        for damage in (changed, b"", None):
            store.files.delete(name) if damage is None else store.files.write(name, damage)
            assert findings(cli, store) == [("/".join(name.split("/")[:2]), "damaged")]
        store.files.write(name, good)
    assert findings(cli, store) == []


def test_a_ledger_whose_champion_was_never_kept_is_found(store, cli):
    store.files.write("ledger.json", store.ledger().model_copy(update={"champion": 2}).model_dump_json().encode())
    assert findings(cli, store) == [("ledger.json", "damaged")]


@pytest.mark.parametrize(
    ("name", "path", "kind"),
    [
        ("scratch/round-0002/curate.json", "scratch/round-0002", "raw_data"),
        ("scratch/round-0004/candidate/adapter_config.json", "scratch/round-0004", "raw_data"),
        (f"adapters/{HASH}/adapter_config.json", f"adapters/{HASH}", "leftover"),
        (f"adapters/{adapter_of(1).digest}/adapter_config.json.1f.partial", None, "leftover"),
        (f"replay/{HASH}.jsonl", None, "leftover"),
        (f"scores/{HASH}.json", None, "leftover"),
        ("ledger.json.1f.partial", None, "leftover"),
        ("samples.jsonl", None, "unknown"),
        ("download.partial", None, "unknown"),
        ("scratch/mine/notes.txt", "scratch/mine", "unknown"),
        (f"adapters/{adapter_of(1).digest}/train.jsonl", None, "unknown"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_should_not_be_there_is_listed_and_clean_deletes_only_handicates_own(store, cli, name, path, kind):
    store.files.write(name, b"text")
    assert findings(cli, store) == [(path or name, kind)]
    assert cli("clean", store.root).code == 0
    assert findings(cli, store) == ([(path or name, kind)] if kind == "unknown" else [])


def test_the_round_in_progress_may_have_its_raw_data(tmp_path, cli):
    with leased(tmp_path, outcomes=["kept"]) as run:
        stage_round(run)
        assert findings(cli, run.store) == [] and "round 2" in cli("verify", run.store.root).out
    assert ("scratch/round-0002", "raw_data") in findings(cli, run.store)


def test_a_round_published_during_the_check_is_no_finding(tmp_path, monkeypatch):
    with leased(tmp_path, outcomes=["kept"]) as run:
        read = run.store.eval_items

        def publish_first(ledger):
            monkeypatch.undo()
            add_rounds(run, "kept")
            return read(ledger)

        monkeypatch.setattr(run.store, "eval_items", publish_first)
        assert verify(run.store).passed and len(run.store.ledger().rounds) == 2


@pytest.mark.parametrize("discards", [True, False])
def test_a_finished_round_leaves_no_rejected_adapter_checkpoint_or_unnamed_scores(tmp_path, discards):
    with leased(tmp_path, {"discard_raw": discards}) as run:
        number = stage_round(run, "rejected")
        run.writer.write("scratch/round-0001/checkpoint", b"")
        run.writer.put_scores(digest("distilled"), [ItemScore(id="a", score=0)])
        before = run.store.files.walk()
        run.writer.write("scratch/round-0001/checkpoint.1f.partial", b"")
        discard_raw(run.writer, keep_past=not discards)
        assert run.store.files.walk() == before  # a round that resumes needs them all
        publish(run, number)
    steps = [] if discards else ["curate", "gate", "judge", "sample", "train"]
    assert run.store.files.walk("scratch") == [f"scratch/round-0001/{step}.json" for step in steps]
    assert run.store.files.walk("adapters") == []
    assert set(run.store.files.names("scores")) == {f"{digest(name)}.json" for name in ("base", "round 1")}


@pytest.mark.parametrize(("size", "name"), [(500, "adapter_model.safetensors"), (1100, "ledger.json")])
def test_a_full_disk_is_named_and_leaves_the_champion_whole(tmp_path, cli, size, name):
    with leased(tmp_path, outcomes=["kept"]) as run:
        number = stage_round(run)
    message = rf"{name}: cannot be written \(File too large\).* Make room"
    with pytest.raises(HandicateError, match=message), ExitStack() as full, leased(tmp_path) as run:
        full.enter_context(files_of_at_most(size))  # it stays full while the lease is given back
        publish(run, number)
    assert run.store.ledger().champion == 1 and run.champion() == adapter_of(1)
    with leased(tmp_path) as run:
        publish(run, number)
    assert run.champion() == adapter_of(2) and findings(cli, run.store) == []


def test_a_damaged_candidate_is_not_promoted(tmp_path):
    with leased(tmp_path, outcomes=["kept"]) as run:
        number = stage_round(run)
        run.writer.write("scratch/round-0002/candidate/adapter_model.safetensors", b"rot")
        with pytest.raises(HandicateError, match=r"candidate: missing or damaged\. Run `handicate clean`"):
            publish(run, number)
    assert run.champion() == adapter_of(1)


def test_a_damaged_champion_can_be_rolled_back_from_but_not_to(store, cli, tmp_path):
    store.files.write(f"adapters/{adapter_of(3).digest}/adapter_model.safetensors", b"rot")
    refused = cli("export", store.root, tmp_path / "out")
    assert refused.code == 1 and "handicate rollback" in refused.err and not (tmp_path / "out").exists()
    assert [cli("rollback", store.root, "--to", number).code for number in (1, 3)] == [0, 1]
    assert store.ledger().champion == 1
