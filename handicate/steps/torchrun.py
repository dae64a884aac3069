"""Training on several GPUs of one machine: the parent's side. Each GPU's process runs `worker.py`."""

import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from handicate.config import Config
from handicate.errors import HandicateError, InputError
from handicate.records import Record
from handicate.steps.outputs import Trained
from handicate.stopping import Terminated, on_sigterm

# The files through which the parent and the workers talk, in a temporary folder.
JOB = "job"
RESULT = "trained"
TERMINATED = "terminated"
OUT_OF_MEMORY = "out-of-memory"
ERROR_SUFFIX = ".error"
"""After the exit code."""


class Job(Record):
    """What the workers are to train."""

    config: Config
    number: int
    fence: int
    """The workers write under the parent's lease."""
    halvings: int = 0
    """How often the batches have been halved, after running out of memory."""


def launch(job: Job) -> Trained:
    """Run the job under torchrun, and return the main rank's result."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / JOB).write_text(job.model_dump_json(), encoding="utf-8")
        options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={job.config.train.gpus}"]
        torchrun = [sys.executable, "-m", "torch.distributed.run", *options, f"--log-dir={folder}"]
        code, had_sigterm = _run_passing_on_sigterm([*torchrun, "-m", "handicate.steps.worker", name])
        if (folder / RESULT).exists():
            return Trained.model_validate_json((folder / RESULT).read_bytes())
        if had_sigterm or (folder / TERMINATED).exists():
            raise Terminated
        if (folder / OUT_OF_MEMORY).exists():
            raise RuntimeError("A worker ran out of memory.")  # as torch would in this process, so it is retried
        for error in folder.glob(f"*{ERROR_SUFFIX}"):
            kind = InputError if error.stem == str(InputError.exit_code) else HandicateError
            raise kind(error.read_text(encoding="utf-8"))
    raise HandicateError(f"torchrun ended with code {code}, for the reason above. Run again to resume.")


def _run_passing_on_sigterm(command: list[str]) -> tuple[int, bool]:
    """Run a command. Return its exit code, and whether this process had a SIGTERM meanwhile."""
    signalled = threading.Event()
    with subprocess.Popen(command) as process:

        def pass_on() -> None:
            signalled.set()
            process.terminate()

        with on_sigterm(pass_on):
            return process.wait(), signalled.is_set()
