"""Servers that tests start on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from helpers import POLICY, skip_outside_ci

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def listening(handler):
    """Run a request handler on a free loopback port, and yield the URL."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.handle_error = lambda *arguments: None  # a client that gave up has closed its socket
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def http_server(respond):
    """Serve `respond(request, body) -> (status, bytes[, headers])`, and yield the URL."""

    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            status, data, *headers = respond(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **dict(*headers),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(data)

        do_GET = do_POST = do_HEAD = serve

        def log_message(self, *arguments):
            pass

    with listening(Handler) as url:
        yield url


def forward(url, data):
    """The status and body of a real server's reply."""
    call = urllib.request.Request(url, data or None, {"Content-Type": "application/json"})
    try:
        with DIRECT.open(call, timeout=120) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


@contextmanager
def proxy(upstream, fault=lambda request, body: None):
    """Pass calls to a real server, except where `fault` returns a reply. Yield the URL and the chat requests seen."""
    seen = []

    def respond(request, data):
        if data:
            seen.append(json.loads(data))
            if reply := fault(request, json.loads(data)):
                return reply
        return forward(upstream + request.path, data)

    with http_server(respond) as url:
        yield url, seen


def find_program(name, folder, installer=None):
    installed = Path(__file__).parents[2] / ".tools" / folder / "bin"
    found = shutil.which(name, path=os.pathsep.join([str(installed), os.environ["PATH"]]))
    return found or skip_outside_ci(f"{name} is not installed: scripts/install-{installer or name} installs it")


@contextmanager
def running(command, health, log, env=None):
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=env, start_new_session=True)
    try:
        for _ in range(600):
            assert process.poll() is None, log.read_text()
            try:
                DIRECT.open(health, timeout=5).close()
                break
            except OSError:
                time.sleep(0.1)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def llama_server(model, folder):
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [find_program("llama-server", "llama"), "-m", model, "--alias", POLICY, "--jinja", "--offline"]
    command += ["--host", "127.0.0.1", "--port", str(port), "-c", "2048", "-np", "2"]
    command += ["--threads", "1"]  # the other cores are running tests
    command += ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"]  # see `write_gguf`
    with running(command, f"{url}/health", folder / "llama.log"):
        yield url


@contextmanager
def ollama(folder):
    """Yield the server's URL, and a function that runs an `ollama` command against it."""
    program = find_program("ollama", "ollama")
    url = f"http://127.0.0.1:{free_port()}"
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    with running([program, "serve"], url, folder / "ollama.log", env):
        yield url, lambda *arguments: subprocess.run([program, *arguments], env=env, check=True, capture_output=True)


def write_gguf(name, path):
    """Convert a base model for llama.cpp, with its own chat template.

    It is in 32 bits, since conda-forge's build has no vector instructions for 16 and is far slower in them.
    """
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from handicate.export import gguf_file
    from handicate.models.loading import Codec

    model = AutoModelForCausalLM.from_pretrained(name)
    codec = Codec(AutoTokenizer.from_pretrained(name), model)
    gguf_file.write(path, model, codec, codec.template.source(), "f32", adds_bos=False)
    return path
