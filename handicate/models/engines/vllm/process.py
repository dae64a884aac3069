"""A vLLM server of our own on the trainer's GPU.

In a process apart, it cannot disturb the trainer's random state, allocator or process group.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from handicate.errors import HandicateError, redact
from handicate.models.engines.vllm.client import Client
from handicate.models.hub import ModelRef

GIB = 1 << 30
RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # the limits that vLLM accepts
SPARE_SHARE = 0.2
LEAST_SPARE = 3 * GIB
START_SECONDS = 1200
SERVE = (sys.executable, "-m", "vllm.entrypoints.cli.main", "serve")
# Our end of the pipe closes however we end, even by SIGKILL. The server's group then ends too, and frees the GPU.
TETHER = ("sh", "-c", 'exec 3<&0; (read _ <&3; kill -KILL 0) & exec "$@" </dev/null', "sh")
# With torchrun's variables, the server would wait to join the trainer's process group.
WITHHELD = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_", "TORCHELASTIC_", "VLLM_API_KEY")
_EXCEPTION = re.compile(r"\b[\w.]*(?:Error|Exception): .*|\berror: .*")
_PASSED_ON = re.compile(r"initialization failed|[Ee]ngine core failed|See (?:root cause|stack trace)|EngineDeadError")
"""What each parent process raises when its child has failed."""


def memory_share(weights: int, free: int, total: int) -> float:
    """The share of the GPU for vLLM: its copy of the weights, and a fifth of the rest, since training needs more."""
    spare = max(SPARE_SHARE * (free - weights), LEAST_SPARE)
    if free < weights + 2 * spare:
        raise HandicateError(f"the GPU has {free / GIB:.0f} GiB free, too little for a second copy of the model")
    return (weights + spare) / total


def arguments(ref: ModelRef, rank: int, share: float, *, experts: bool = False) -> list[str]:
    """The arguments of `vllm serve`, for a LoRA of this rank and this share of the GPU's memory."""
    if rank > RANKS[-1]:
        raise HandicateError(f"train.lora_r is over vLLM's limit of {RANKS[-1]}")
    flags = []
    if ref.revision:
        flags += [f"--revision={ref.revision}", f"--tokenizer-revision={ref.revision}"]
        if ref.remote_code:
            flags.append(f"--code-revision={ref.revision}")
    if ref.remote_code:
        flags.append("--trust-remote-code")
    if experts:
        flags.append("--enable-mixed-moe-lora-format")
    max_rank = min(limit for limit in RANKS if limit >= rank)
    return [
        ref.name,
        *flags,
        "--dtype=bfloat16",
        "--enable-lora",
        f"--max-lora-rank={max_rank}",
        f"--gpu-memory-utilization={share:.3f}",
        "--no-enable-extensible-kv-cache",  # it is sized from what is free now, before training has taken its part
        "--max-model-len=auto",
        "--max-num-seqs=256",
        "--generation-config=vllm",
        "--disable-uvicorn-access-log",
    ]


def environment(ours: Mapping[str, str], gpu: int) -> dict[str, str]:
    """The server's environment variables, given ours and the index of the GPU among those that we see."""
    visible = ours.get("CUDA_VISIBLE_DEVICES")
    inherited = {name: value for name, value in ours.items() if not name.startswith(WITHHELD)}
    return inherited | {
        "CUDA_VISIBLE_DEVICES": visible.split(",")[gpu].strip() if visible else str(gpu),
        "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1",
        "VLLM_NO_USAGE_STATS": "1",
    }


def cause_in(log: str) -> str:
    """The last exception in vLLM's log that has a cause of its own. vLLM has got over the earlier ones."""
    lines = [line for line in log.splitlines() if line.strip()]
    matches = [_EXCEPTION.search(line) for line in lines if "WARNING" not in line]
    errors = [match[0] for match in matches if match]
    causes = [error for error in errors if not _PASSED_ON.search(error)]
    return redact((causes or errors or lines or ["it wrote nothing"])[-1])[:300].strip().rstrip(".")


def _keep(log: str) -> str:
    """Save the log of a start that failed, and return its path. No prompt has reached it."""
    with tempfile.NamedTemporaryFile(prefix="handicate-vllm-", suffix=".log", delete=False) as file:
        file.write(redact(log).encode())
    return file.name


@contextmanager
def serve(flags: Sequence[str], gpu: int) -> Iterator[Client]:
    """Start the server on a socket in a private folder, since whoever reaches it can make it load files."""
    with tempfile.TemporaryDirectory(prefix="handicate-vllm-") as folder:
        socket = Path(folder) / "socket"
        log = Path(folder) / "log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [*TETHER, *SERVE, *flags, f"--uds={socket}"],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=environment(os.environ, gpu),
                start_new_session=True,
            )
        with process:  # leaving closes the pipe, and waits
            client = Client("The vLLM server beside the trainer (policy.engine)", "http://localhost", socket=socket)
            _wait_until_up(client, process, log)
            yield client


def _wait_until_up(client: Client, process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while True:
        with suppress(HandicateError):
            client.describe()
            return
        has_stopped = process.poll() is not None
        text = log.read_text(encoding="utf-8", errors="replace")
        if has_stopped:
            raise HandicateError(f"it stopped while starting: {cause_in(text)}. Its log is in {_keep(text)}")
        if time.monotonic() > deadline:
            raise HandicateError(f"it did not start within {START_SECONDS // 60} minutes. Its log is in {_keep(text)}")
        time.sleep(0.2)
