import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from stored import HOLDER

from handicate.errors import HandicateError, InputError
from handicate.records import Adapter
from handicate.store import lease
from handicate.store.folder import Folder
from handicate.store.store import Store
from handicate.store.writer import LeaseLostError, writing


def edit(store, **fields):
    path = store.root / "ledger.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.fixture
def store(tmp_path):
    with writing(Store(tmp_path / "store")) as writer:
        return writer.store


def test_a_live_owner_keeps_others_out_and_a_killed_one_does_not(store, cli):
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, store.root], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        try:
            assert holder.stdout.readline() == b"held\n"
            refused = cli("clean", store.root)
            assert refused.code == 1 and "in use by another process" in refused.err
            assert cli("status", store.root).code == 0
        finally:
            holder.kill()
    assert store.ledger().lease is not None
    assert cli("clean", store.root).code == 0


def test_another_machines_lease_holds_until_it_expires(store):
    held = {"attempt": "theirs", "host": "not-" + socket.gethostname(), "running": True}
    edit(store, lease=held | {"expires": time.time() + 100})
    with pytest.raises(HandicateError, match="in use by attempt theirs"), writing(store):
        pass
    edit(store, lease=held | {"expires": time.time() - 1})
    with writing(store):
        assert store.ledger().lease.attempt != "theirs"


def test_an_attempt_keeps_the_lease_between_its_processes(store):
    with writing(store, "round-1") as first:
        first.hand_on = True
    with pytest.raises(HandicateError, match="in use by attempt round-1"), writing(store):
        pass
    with writing(store, "round-1") as second:
        assert second.fence == first.fence + 1
    assert store.ledger().lease is None


def test_a_superseded_writer_can_change_nothing(store):
    with writing(store) as writer:
        writer.write("scratch/mine", b"1")
        edit(store, fence=writer.fence + 1)
        before = store.files.read("ledger.json")
        for write in (
            lambda: writer.update(champion=1),
            lambda: writer.write("scratch/mine", b"2"),
            writer.sweep,
            writer.renew,
        ):
            with pytest.raises(LeaseLostError):
                write()
    assert (store.files.read("ledger.json"), store.files.read("scratch/mine")) == (before, b"1")


def test_the_lease_is_renewed_during_long_work(store, monkeypatch):
    monkeypatch.setattr(lease, "SECONDS", 0.2)
    with writing(store):
        first = store.ledger().lease.expires
        assert any(time.sleep(0.02) or store.ledger().lease.expires > first for _ in range(1000))


def test_of_many_swaps_from_one_version_exactly_one_lands(tmp_path):
    Folder(tmp_path).write("f", b"old")
    with ThreadPoolExecutor(8) as pool:
        landed = list(pool.map(lambda n: Folder(tmp_path).swap("f", b"old", b"%d" % n), range(8)))
    assert sum(landed) == 1 and Folder(tmp_path).read("f") == b"%d" % landed.index(True)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    Folder(tmp_path).write("f", b"old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(HandicateError, match="No space"):
        Folder(tmp_path).write("f", b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"f": b"old"}


def test_a_changed_adapter_is_noticed(store):
    with writing(store) as writer:
        name = writer.put_adapter(Adapter(b"{}", b"weights"))
    assert store.adapter(name).weights == b"weights"
    (store.root / "adapters" / name / "adapter_model.safetensors").write_bytes(b"weighty")
    with pytest.raises(HandicateError, match="missing or damaged"):
        store.adapter(name)


def test_clean_deletes_leftovers_and_nothing_of_the_users(store, cli):
    with writing(store) as writer:
        writer.put_adapter(Adapter(b"{}", b"never published"))
        for name in ("scratch/round-0001/curate.json", "scores/a.json.1.partial", "adapters/my-export/README.md"):
            writer.write(name, b"")
    assert cli("clean", store.root).code == 0
    assert [store.files.names(folder) for folder in ("scratch", "scores", "adapters")] == [[], [], ["my-export"]]


def test_a_newer_or_damaged_ledger_is_refused_and_left_alone(store, cli):
    edit(store, format=99)
    assert "newer Handicate" in cli("status", store.root).err
    (store.root / "ledger.json").write_text('{"form')
    assert "damaged" in cli("clean", store.root).err
    assert (store.root / "ledger.json").read_text() == '{"form'


def test_a_folder_of_someones_own_is_not_adopted(tmp_path):
    (tmp_path / "adapters" / "precious").mkdir(parents=True)
    with pytest.raises(InputError, match="Name a new or empty folder"), writing(Store(tmp_path)):
        pass
