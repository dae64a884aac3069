"""Asking a GGUF file, through a `llama-server` that is started for the purpose."""

import os
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from handicate.errors import HandicateError, first_line
from handicate.progress import track
from handicate.records import Turn

START_SECONDS = 600
ANSWER_SECONDS = 600


def answers(program: str, model: Path, prompts: Sequence[Sequence[Turn]], max_tokens: int, context: int) -> list[str]:
    """The greedy answer to each conversation, as a client gets it that sends nothing else."""
    found = []
    with _serving(program, model, context) as client, track("scoring the GGUF file", len(prompts)) as advance:
        for turns in prompts:
            messages = [{"role": turn.role, "content": turn.content} for turn in turns]
            request = {"messages": messages, "max_tokens": max_tokens, "temperature": 0}
            try:
                reply = client.post("/v1/chat/completions", json=request).raise_for_status()
            except httpx2.HTTPError as error:
                raise HandicateError(f"llama-server failed ({first_line(error)})") from None
            found.append((reply.json()["choices"][0]["message"]["content"] or "").strip())
            advance(1)
    return found


@contextmanager
def _serving(program: str, model: Path, context: int) -> Iterator[httpx2.Client]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    key = secrets.token_hex(16)
    command = [program, "-m", str(model), "--host", "127.0.0.1", "--port", str(port), "--jinja", "--offline"]
    command += ["--ctx-size", str(context), "--parallel", "1"]
    client = httpx2.Client(
        base_url=f"http://127.0.0.1:{port}",
        headers={"Authorization": f"Bearer {key}"},
        timeout=ANSWER_SECONDS,
        trust_env=False,
    )
    with client, tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | {"LLAMA_API_KEY": key})
        try:
            if not _comes_up(client, process):
                output.seek(0)
                lines = output.read().decode(errors="replace").splitlines()
                cause = next((line for line in lines if "error" in line.lower()), "it gave no reason")
                raise HandicateError(f"llama-server did not start ({cause.strip()[-200:]})")
            yield client
        finally:
            process.kill()
            process.wait()


def _comes_up(client: httpx2.Client, process: subprocess.Popen[bytes]) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.HTTPError):
            if client.get("/health").is_success:
                return True
        time.sleep(0.1)
    return False
