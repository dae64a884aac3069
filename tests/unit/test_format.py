"""What each format wrote must open in every release. Never edit tests/stores to make these pass."""

import hashlib
import json
import shutil
from pathlib import Path

from helpers import DOCUMENTS, EVAL

from handicate.data.dedup import Deduplicator
from handicate.data.evals import eval_digest
from handicate.records import Adapter
from handicate.store.ledger import FORMAT, Ledger
from handicate.store.store import Store
from handicate.store.verify import verify

STORE = Store(Path(__file__).parents[1] / "stores" / "format-1")


def written(store):
    """The ledger as it is on disk, less a counter that no release has ever read."""
    return {key: value for key, value in json.loads(store.files.read("ledger.json")).items() if key != "prompts_drawn"}


def test_the_ledger_opens_whole(cli):
    status = json.loads(cli("status", STORE.root, "--json").out)
    assert [(one["outcome"], one["parent"]) for one in status["rounds"]] == [("rejected", 0), ("kept", 0), ("kept", 2)]
    assert STORE.ledger().model_dump(mode="json", exclude_unset=True) == written(STORE)


def test_the_files_that_it_names_open():
    ledger = STORE.ledger()
    assert eval_digest(STORE.eval_items(ledger)) == ledger.eval.digest
    assert [score.id for score in STORE.scores(ledger.rounds[1].scores)] == [row["id"] for row in EVAL]
    assert Deduplicator(STORE.signatures(ledger)).admit(" ".join(DOCUMENTS)) is None


def test_it_verifies_but_for_the_weights_that_the_fixture_leaves_out():
    adapters = [f"adapters/{one.adapter}" for one in STORE.ledger().rounds if one.adapter]
    assert [finding.path for finding in verify(STORE).findings] == adapters


def test_a_write_raises_the_format_and_loses_nothing(tmp_path, cli):
    copy = Store(shutil.copytree(STORE.root, tmp_path / "copy"))
    assert cli("clean", copy.root).code == 0
    assert copy.ledger() == STORE.ledger().model_copy(update={"format": FORMAT, "fence": STORE.ledger().fence + 1})
    assert set(copy.files.walk()) >= set(STORE.files.walk())


def test_format_2_opens_whole_and_verifies(tmp_path, cli):
    """Two rounds of a tiny random model, with an audit, a curriculum, a sealed look, pushes and a rollback."""
    store = Store(STORE.root.with_name("format-2"))
    ledger = store.ledger()
    assert ledger.model_dump(mode="json", exclude_unset=True) == written(store)
    assert ledger.audit and ledger.curriculum and ledger.looks and all(one.commit for one in ledger.rounds)
    assert eval_digest(store.eval_items(ledger)) == ledger.eval.digest
    assert json.loads(cli("status", store.root, "--json").out)["champion"] == 1
    assert cli("verify", store.root).code == cli("export", store.root, tmp_path / "out", "--round", 2).code == 0


def test_replay_and_adapters_are_found_by_their_hashes(tmp_path):
    store, line = Store(tmp_path), b'{"round":2,"text":"Kept."}\n'
    store.files.write(f"replay/{(name := hashlib.sha256(line).hexdigest())}.jsonl", line)
    assert [(item.round, item.text) for item in store.replay(Ledger(replay=name))] == [(2, "Kept.")]
    assert Adapter(b"config", b"weights").digest == hashlib.sha256(b"configweights").hexdigest()


def test_format_3_opens_whole_and_verifies(tmp_path, cli):
    """A round of a tiny random model on a reward function. Its eval has no answers, and one item is unscored."""
    store = Store(STORE.root.with_name("format-3"))
    ledger = store.ledger()
    assert ledger.model_dump(mode="json", exclude_unset=True) == json.loads(store.files.read("ledger.json"))
    assert [(item.answers, item.row["letters"]) for item in store.eval_items(ledger)] == [((), ["e", 2])] * 4
    assert [score.contains for score in store.scores(ledger.champion_round.scores)] == [None] * 3
    assert json.loads(cli("status", store.root, "--json").out)["champion"] == 1
    assert cli("verify", store.root).code == cli("export", store.root, tmp_path / "out").code == 0


def test_format_3_with_two_versions_of_its_eval_opens_whole_and_verifies(cli):
    """A scripted round on each version, with sealed items and a comparison with retrieval."""
    store = Store(STORE.root.with_name("format-3-two-evals"))
    ledger = store.ledger()
    assert ledger.model_dump(mode="json", exclude_unset=True) == json.loads(store.files.read("ledger.json"))
    assert [result.eval_version for result in ledger.rounds] == [look.eval_version for look in ledger.looks] == [1, 2]
    assert len(ledger.eval.split(store.eval_items(ledger)).sealed) == ledger.looks[-1].items
    assert cli("verify", store.root).code == 0 and "Training beside retrieval" in cli("report", store.root).out


def test_format_4_opens_whole_and_verifies(tmp_path, cli):
    """Two closed-book rounds of a tiny random model, each on a new page, under both guards."""
    store = Store(STORE.root.with_name("format-4"))
    ledger = store.ledger()
    assert ledger.model_dump(mode="json", exclude_unset=True) == json.loads(store.files.read("ledger.json"))
    assert [(entry.learned_in, entry.seen_in) for entry in store.study(ledger)] == [(1, 2), (1, 2), (2, 2)]
    assert {saved.about for saved in store.replay(ledger)} == {entry.id for entry in store.study(ledger)}
    assert list(ledger.rounds[1].recall) == [1, 2]
    assert all(store.scores(ledger.rounds[1].chat_scores[name]) for name in ("base", "champion", "candidate"))
    assert cli("verify", store.root).code == cli("export", store.root, tmp_path / "out").code == 0


def test_format_5_opens_whole_and_verifies(tmp_path, cli):
    """One round of a tiny random model, on an eval of which two rows are unreviewed."""
    store = Store(STORE.root.with_name("format-5"))
    ledger = store.ledger()
    assert ledger.model_dump(mode="json", exclude_unset=True) == json.loads(store.files.read("ledger.json"))
    assert ledger.eval.unreviewed == ledger.arms.unreviewed == 2 and "2 unreviewed" in cli("status", store.root).out
    assert cli("verify", store.root).code == cli("export", store.root, tmp_path / "out").code == 0
