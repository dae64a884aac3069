"""`handicate serve` as a process, and clients that never pause."""

import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx2
from control_plane import wait_for
from servers import free_port


@contextmanager
def champion_server(store, vllm_url, folder, *options):
    """Yield a client of the proxy, which is listening but may not be ready."""
    port = free_port()
    log = folder / f"serve-{port}.log"
    command = [sys.executable, "-m", "handicate", "serve", str(store), f"--vllm-url={vllm_url}", f"--port={port}"]
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False)
    client.log = log

    def is_listening():
        assert process.poll() is None, log.read_text()
        try:
            return client.get("/ready")
        except httpx2.ConnectError:
            return None

    with log.open("wb") as output:
        process = subprocess.Popen([*command, "--poll-seconds=0.1", *options], stdout=output, stderr=output)
    try:
        wait_for(is_listening, "the proxy")
        yield client
    finally:
        process.terminate()
        process.wait(90)
    assert "Traceback" not in log.read_text(), log.read_text()


def serves_round(client, number):
    wait_for(lambda: client.get("/ready").json().get("round") == number, f"round {number} to be served")


def ask(client, text="Hello", **more):
    body = {"model": "champion", "messages": [{"role": "user", "content": text}], "temperature": 0, "max_tokens": 8}
    return client.post("/v1/chat/completions", json=body | more)


@contextmanager
def steady_requests(clients, text="Hello"):
    """Yield a list that fills with every reply, or with the error that came in its place."""
    replies = []
    over = threading.Event()

    def keep_asking(client):
        while not over.is_set():
            try:
                replies.append(ask(client, text))
            except httpx2.HTTPError as error:
                replies.append(error)

    threads = [threading.Thread(target=keep_asking, args=[client]) for client in clients]
    for thread in threads:
        thread.start()
    try:
        yield replies
    finally:
        over.set()
        for thread in threads:
            thread.join()
