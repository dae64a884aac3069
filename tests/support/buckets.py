"""A real MinIO on loopback, and a proxy that spoils its replies."""

import http.client
import os
import subprocess
import uuid
from contextlib import closing, contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from control_plane import free_ports, program, wait_for
from hub_server import HANG_UP, serving
from servers import DIRECT

KEYS = {"AWS_ACCESS_KEY_ID": "test-access-key-id", "AWS_SECRET_ACCESS_KEY": "test-secret-access-key"}


def _is_ready(url):
    try:
        DIRECT.open(f"{url}/minio/health/cluster", timeout=5).close()
    except OSError:
        return False
    return True


@pytest.fixture(scope="session", name="minio")
def minio_fixture(tmp_path_factory):
    """The server's URL. It has one bucket, `runs`."""
    pytest.importorskip("obstore")
    folder, (port,) = tmp_path_factory.mktemp("minio"), free_ports(1)
    (folder / "data" / "runs").mkdir(parents=True)
    command = [program("minio"), "server", "--address", f"127.0.0.1:{port}", "--quiet", folder / "data"]
    environment = {
        "HOME": str(folder),
        "MINIO_ROOT_USER": KEYS["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": KEYS["AWS_SECRET_ACCESS_KEY"],
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            url = f"http://127.0.0.1:{port}"
            wait_for(lambda: server.poll() is not None or _is_ready(url), "MinIO")
            assert server.poll() is None, (folder / "log").read_text()
            yield url
        finally:
            server.kill()


@pytest.fixture(name="bucket")
def bucket_fixture(minio, monkeypatch, tmp_path):
    """An unused s3:// address, with the environment set to reach it and nothing else."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in (KEYS | {"AWS_ENDPOINT_URL": minio, "AWS_REGION": "us-east-1"}).items():
        monkeypatch.setenv(name, value)
    return f"s3://runs/{uuid.uuid4().hex}"


@contextmanager
def faulty(minio, monkeypatch):
    """Put a proxy before MinIO. `lose(request)` drops a reply, and `reply(request)` can answer in its place."""
    faults = SimpleNamespace(lose=lambda request: False, reply=lambda request: None, seen=[])

    def respond(request, body):
        faults.seen.append((request.command, request.path))
        if reply := faults.reply(request):
            return reply
        with closing(http.client.HTTPConnection(urlsplit(minio).netloc, timeout=60)) as upstream:
            upstream.request(request.command, request.path, body, dict(request.headers))
            answer = upstream.getresponse()
            result = answer.status, answer.read(), dict(answer.getheaders())
        return HANG_UP if faults.lose(request) else result

    with serving(respond) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        yield faults
