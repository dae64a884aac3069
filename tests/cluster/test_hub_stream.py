"""The real `datasets` and `huggingface_hub` clients, against a loopback stand-in for the Hub's read API."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pyarrow
import pyarrow.parquet
import pytest
from helpers import prose
from servers import http_server

COMMIT = "a" * 40
READER = """
import atexit, gc, json, sys, time
import datasets.config
from huggingface_hub import HfFileSystemFile
from corpora import corpus, read_rounds
from handicate import outages
from handicate.errors import HandicateError
outages.BRIEF_PATIENCE, outages.SHORTEST_PAUSE, outages.LONGEST_PAUSE = 200, 0.01, 0.01
time.sleep = lambda seconds: None  # the libraries' own retries
datasets.config.USE_PARQUET_EXPORT = False  # that would ask a second host
gc.disable()
# Registered first, so it runs last.
atexit.register(lambda: print(sum(type(one) is HfFileSystemFile for one in gc.get_objects())))
try:
    print(json.dumps([(one.texts, one.funnel["read"]) for one in read_rounds(corpus(sys.argv[1], documents=3), 3)]))
except HandicateError as error:
    print(json.dumps([error.exit_code, str(error)]))
"""


def shard(seeds):
    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"text": [prose(seed) for seed in seeds]}), data, row_group_size=2)
    return data.getvalue()


FILES = {"train-0.parquet": shard(range(5)), "train-1.parquet": shard(range(5, 40))}


def hub(broken=None, away=None):
    """`away` is how many requests for each file, or for "/api/", get a 503."""
    listing = [{"type": "file", "path": name, "size": len(data), "oid": COMMIT} for name, data in FILES.items()]

    def respond(request, body):
        path = unquote(urlsplit(request.path).path)
        for part, left in (away or {}).items():
            if left and part in path:
                away[part] -= 1
                return 503, b"{}"
        if "/acme/text" not in path:
            return 404, b"{}", {"X-Error-Code": "RepoNotFound"}
        if "/paths-info/" in path:
            asked = parse_qs(body.decode()).get("paths", [])
            return 200, json.dumps([entry for entry in listing if entry["path"] in asked]).encode()
        if path.startswith("/api/") and "/tree/" not in path:
            info = {"id": "acme/text", "sha": COMMIT, "siblings": [{"rfilename": name} for name in FILES]}
            return 200, json.dumps(info).encode()
        name = path.rpartition("/")[2]
        if "/tree/" in path and name in ("main", COMMIT):
            return 200, json.dumps(listing).encode()
        if name not in FILES or "/tree/" in path:
            return 404, b"{}", {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT}
        if name == broken:
            return 403, b"{}"
        first, _, last = request.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")
        data = FILES[name][int(first) : int(last or len(FILES[name])) + 1]
        return 206 if "Range" in request.headers else 200, data, {"X-Repo-Commit": COMMIT, "ETag": COMMIT}

    return http_server(respond)


def read(source, url, home):
    environment = os.environ | {
        "HF_ENDPOINT": url,
        "HF_HOME": str(home),
        "HF_TOKEN": "hf_test",
        "HF_HUB_DISABLE_XET": "1",
    }
    command = [sys.executable, "-c", READER, source]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[1] / "support", env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr  # leaving a Parquet stream early must not abort the process at exit
    result, files_left = done.stdout.splitlines()
    assert files_left == "0"  # Arrow aborts, now and then, if it still has one when Python shuts down
    return json.loads(result)


@pytest.mark.parametrize(("source", "first"), [("acme/text", 0), ("hf://datasets/acme/text/train-1.parquet", 5)])
def test_a_stream_resumes_twice_and_caches_no_text(tmp_path, source, first):
    with hub() as url:
        rounds = read(source, url, tmp_path)
    assert rounds == [[[prose(first + 3 * number + offset) for offset in range(3)], 3] for number in range(3)]
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and prose(first)[:12].encode() in path.read_bytes()
    ]


def test_outages_on_opening_and_in_the_middle_lose_and_repeat_no_row(tmp_path):
    away = {"/api/": 30, "train-1.parquet": 200}
    with hub(away=away) as url:
        rounds = read("acme/text", url, tmp_path)
    assert [text for texts, _ in rounds for text in texts] == [prose(seed) for seed in range(9)]
    assert not any(away.values())


def test_a_broken_stream_is_not_the_end_of_the_data(tmp_path):
    with hub(broken="train-1.parquet") as url:
        code, message = read("acme/text", url, tmp_path)
    assert code == 1 and "Run again to resume" in message


def test_an_unknown_dataset_is_bad_input(tmp_path):
    with hub() as url:
        code, message = read("acme/nothing", url, tmp_path)
    assert code == 2 and "corpus.source: acme/nothing" in message
