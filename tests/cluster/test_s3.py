"""Stores and sources on a real MinIO."""

import io
import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow
import pyarrow.parquet
import pytest
from buckets import bucket_fixture, faulty, minio_fixture  # noqa: F401
from corpora import corpus, read_rounds
from helpers import EVAL, prose, write_project
from hub_server import HANG_UP
from saved_files import FORMS, PAIRS, pairs_of
from stored import HOLDER, adapter_of, stored

from handicate import outages, s3
from handicate.config.schema import EvalConfig
from handicate.data.evals import read_eval
from handicate.errors import HandicateError, InputError
from handicate.store import lease
from handicate.store.bucket import Bucket
from handicate.store.store import Store
from handicate.store.writer import LeaseLostError, writing

RACER = """
import sys
from handicate.errors import HandicateError
from handicate.store.store import Store
from handicate.store.writer import writing
print("ready", flush=True)
for address in sys.stdin:
    try:
        with writing(Store(address.strip())):
            print("won", flush=True)
            sys.stdin.readline()
    except HandicateError as error:
        print(error, flush=True)
        sys.stdin.readline()
"""


def swaps_the_ledger(request):
    return request.command == "PUT" and request.path.endswith("/ledger.json")


def test_a_bucket_lists_and_deletes_as_a_folder_does(bucket, tmp_path):
    def exercise(files):
        for name in ("top", "a/1", "a/b/2", "a/b/c/3 +é%", "a/bb"):
            files.write(name, name.encode())
        seen = [files.names(""), files.names("a"), files.names("none"), files.walk("a/b"), files.read("a/b/c/3 +é%")]
        for name in ("a/b", "top", "none"):
            files.delete(name)
        return [*seen, files.walk(), files.read("top")]

    assert exercise(Bucket(bucket)) == exercise(Store(tmp_path).files)


def test_every_command_on_a_store_takes_an_address(bucket, tmp_path, cli):
    stored(tmp_path, {"store": bucket}, ["kept", "rejected", "kept"])
    assert json.loads(cli("status", bucket + "/", "--json").out)["champion"] == 3
    assert cli("rollback", bucket, "--to", 1).code == cli("export", bucket, tmp_path / "out").code == 0
    assert (tmp_path / "out" / "adapter_model.safetensors").read_bytes() == adapter_of(1).weights
    assert cli("verify", bucket).code == 0
    Bucket(bucket).write("scratch/round-0004/curate.json", b"{}")
    assert [cli(command, bucket).code for command in ("verify", "clean", "verify")] == [1, 0, 0]


@pytest.mark.parametrize("before", [None, b"old"])
def test_of_many_swaps_from_one_version_exactly_one_lands(bucket, minio, monkeypatch, before):
    if before:
        Bucket(bucket).write("f", before)
    together = threading.Barrier(8, timeout=60)
    with faulty(minio, monkeypatch) as faults, ThreadPoolExecutor(8) as pool:
        # All have read the same version before any writes, so only the server's condition can tell them apart.
        faults.reply = lambda request: request.command == "PUT" and together.wait() < 0
        landed = list(pool.map(lambda n: Bucket(bucket).swap("f", before, b"%d" % n), range(8)))
        assert sum(landed) == 1 and Bucket(bucket).read("f") == b"%d" % landed.index(True)


def test_of_two_machines_that_race_for_a_store_exactly_one_wins(bucket, tmp_path, monkeypatch):
    def start(name):
        (tmp_path / name).mkdir()
        monkeypatch.setenv("TMPDIR", str(tmp_path / name))  # so that they share no lock
        return subprocess.Popen([sys.executable, "-c", RACER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def tell(line):
        for racer in racers:
            print(line, file=racer.stdin, flush=True)

    with start("a") as first, start("b") as second:
        racers = (first, second)
        assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 2
        for race in range(10):
            tell(f"{bucket}/{race}")
            lost, won = sorted(racer.stdout.readline() for racer in racers)
            assert won == "won\n" and "in use by attempt" in lost
            tell("")


def test_the_ledger_is_downloaded_again_only_when_it_has_changed(bucket, tmp_path):
    stored(tmp_path, {"store": bucket})
    files = Store(bucket).files
    assert files.read("ledger.json") is files.read("ledger.json")
    Bucket(bucket).write("ledger.json", b"new")
    assert files.read("ledger.json") == b"new"
    Bucket(bucket).delete("ledger.json")
    assert files.read("ledger.json") is None


def test_a_swap_does_not_bring_back_a_deleted_file(bucket):
    assert not Bucket(bucket).swap("f", b"old", b"new") and Bucket(bucket).read("f") is None


def test_a_ledger_write_whose_reply_is_lost_counts_once(bucket, minio, monkeypatch):
    with faulty(minio, monkeypatch) as faults:
        faults.lose = lambda request: swaps_the_ledger(request) and faults.seen[-2][0] == "GET"
        with writing(Store(bucket)) as writer:
            writer.update(baseline=7)
        ledger = writer.store.ledger()
    assert (ledger.fence, ledger.baseline, ledger.lease) == (1, 7, None)


def test_the_heartbeat_and_the_work_lose_none_of_each_others_writes(bucket, monkeypatch):
    monkeypatch.setattr(lease, "SECONDS", 0.01)
    with writing(Store(bucket)) as writer:
        expiries = set()
        while len(expiries) < 10:
            count = (writer.store.ledger().baseline or 0) + 1
            expiries.add(writer.update(baseline=count).lease.expires)
            assert writer.store.ledger().baseline == count


def test_a_live_owner_keeps_others_out_and_a_killed_one_does_not(bucket, cli):
    with subprocess.Popen([sys.executable, "-c", HOLDER, bucket], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as one:
        try:
            assert one.stdout.readline() == b"held\n"
            assert "in use by another process" in cli("clean", bucket).err
        finally:
            one.kill()
    assert Store(bucket).ledger().lease and cli("clean", bucket).code == 0


def test_a_retry_on_another_machine_fences_out_the_first(bucket, tmp_path, monkeypatch):
    with writing(Store(bucket), "round-1") as first:
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
        with writing(Store(bucket), "round-1"), pytest.raises(LeaseLostError):
            first.write("scratch/late", b"")


def test_a_server_that_ignores_conditions_is_refused(bucket, minio, monkeypatch):
    with faulty(minio, monkeypatch) as faults, pytest.raises(InputError, match="ignores conditional writes"):
        faults.reply = lambda request: "If-Match" in request.headers and (200, b"", {"ETag": '"1"'})
        with writing(Store(bucket)):
            pass


def test_a_server_that_refuses_every_swap_is_not_asked_for_ever(bucket, minio, monkeypatch):
    with faulty(minio, monkeypatch) as faults, pytest.raises(HandicateError, match="every write of the ledger"):
        faults.reply = lambda request: swaps_the_ledger(request) and (412, b"", {})
        with writing(Store(bucket)):
            pass


def test_a_prefix_of_someones_own_is_not_adopted(bucket):
    Bucket(bucket).write("adapters/precious", b"")
    with pytest.raises(InputError, match="Name a new or empty folder"), writing(Store(bucket)):
        pass


@pytest.mark.parametrize(
    ("address", "variables", "code", "message"),
    [
        ("s3://runs/nothing", {}, 2, "no run is stored here"),
        ("s3://no-bucket/run", {}, 2, "no such bucket"),
        ("s3://", {}, 2, "expected an address like"),
        ("s3://runs/a//b", {}, 2, "expected an address like"),
        ("s3://runs/a", {"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, 2, "refused access (SignatureDoesNotMatch)"),
        ("s3://runs/a", {"AWS_ACCESS_KEY_ID": "pasted-key\n"}, 2, "AWS_ACCESS_KEY_ID has a line break"),
        ("s3://runs/a", {"AWS_ENDPOINT_URL": "127.0.0.1:9000"}, 2, "must look like https://"),
    ],
)
def test_a_wrong_address_or_key_is_explained(bucket, cli, monkeypatch, address, variables, code, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    done = cli("status", address)
    assert done.code == code and message in done.err, done.err


@pytest.mark.parametrize(("loses", "cause"), [(True, "error sending request"), (False, "SlowDown")])
def test_an_outage_is_not_an_empty_store(bucket, minio, monkeypatch, loses, cause):
    monkeypatch.setattr(s3, "RETRIES", 1)
    monkeypatch.setattr(outages, "BRIEF_PATIENCE", 0)
    with faulty(minio, monkeypatch) as faults, pytest.raises(outages.OutageError, match=re.escape(cause)) as caught:
        faults.lose = lambda request: True
        faults.reply = lambda request: not loses and (503, b"<Error><Code>SlowDown</Code></Error>", {})
        Store(bucket).ledger()
    assert caught.value.exit_code == 1


@pytest.mark.parametrize("fault", [(503, b"", {}), (429, b"", {}), HANG_UP], ids=["503", "429", "hung up"])
def test_rounds_are_stored_and_sources_read_though_every_third_request_fails(
    bucket, minio, monkeypatch, tmp_path, fault
):
    monkeypatch.setattr(s3, "RETRIES", 0)
    monkeypatch.setattr(outages, "SHORTEST_PAUSE", 0.001)
    monkeypatch.setattr(outages, "LONGEST_PAUSE", 0.001)
    with faulty(minio, monkeypatch) as faults:
        faults.reply = lambda request: len(faults.seen) % 3 == 0 and fault
        store = stored(tmp_path, {"store": f"{bucket}/run"}, ["kept", "rejected"])
        Bucket(bucket).write("docs/a.md", prose(0).encode())
        assert read_rounds(corpus(f"{bucket}/docs"), 1)[0].texts == [prose(0)]
        assert store.round_adapter(store.ledger(), 1) == adapter_of(1)
        assert (len(store.ledger().rounds), store.ledger().lease) == (2, None)


def test_an_eval_on_s3_reads_as_on_disk(bucket):
    for name, content in FORMS.items():
        Bucket(bucket).write(f"my evals/{name}", content.encode())
        assert pairs_of(read_eval(EvalConfig(source=f"{bucket}/my evals/{name}"))) == PAIRS


def test_a_corpus_under_a_prefix_is_resumed_without_its_earlier_files(bucket, minio, monkeypatch):
    files, table = Bucket(bucket), io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"text": [prose(3), prose(4), prose(5)]}), table, row_group_size=2)
    files.write("docs/a.md", prose(0).encode())
    files.write("docs/b/c é.jsonl", "".join(json.dumps({"text": prose(seed)}) + "\n" for seed in (1, 2)).encode())
    files.write("docs/d.parquet", table.getvalue())
    for name in ("docs/.hidden/e.md", "docs/f.png", "docs-old/g.md"):
        files.write(name, prose(9).encode())
    monkeypatch.setattr(s3, "_READ_BYTES", 100)
    with faulty(minio, monkeypatch) as faults:
        found = read_rounds(corpus(f"{bucket}/docs", documents=2), 3)
        assert [text for selection in found for text in selection.texts] == [prose(seed) for seed in range(6)]
        faults.seen.clear()
        assert corpus(f"{bucket}/docs").next(found[1].cursor, [], 1).texts == [prose(4), prose(5)]
    assert not [path for _, path in faults.seen if path.endswith((".md", ".jsonl"))]


def test_check_reads_an_eval_on_s3_and_names_one_that_is_missing(bucket, tmp_path, cli):
    local = json.loads(cli("check", write_project(tmp_path), "--json").out)["eval"]
    config = write_project(tmp_path, {"eval.source": f"{bucket}/eval.jsonl"})
    assert "no such file or folder" in cli("check", config).err
    Bucket(bucket).write("eval.jsonl", "\n".join(map(json.dumps, EVAL)).encode())
    assert json.loads(cli("check", config, "--json").out)["eval"]["digest"] == local["digest"]
