"""Training in several processes: the parent's side. Each GPU's process runs `worker.py`.

The job and its outcome pass through the store, which is all that the nodes of a cluster share.
"""

import subprocess
import sys
import tempfile
import threading

from handicate.config import Config
from handicate.errors import HandicateError, InputError
from handicate.records import Record
from handicate.run import NodeRunner
from handicate.steps.outputs import Trained
from handicate.stopping import Terminated, on_sigterm
from handicate.store.contents import scratch
from handicate.store.writer import Writer

TORCHRUN = ("-m", "torch.distributed.run")
WORKER = ("-m", "handicate.steps.worker")


class Job(Record):
    """What the workers are to train."""

    config: Config
    number: int
    fence: int
    """The workers write under the parent's lease."""
    halvings: int = 0
    """How often the batches have been halved, after running out of memory."""


class Outcome(Record):
    """How the workers ended. A worker that dies, or loses a peer, leaves none."""

    trained: Trained | None = None
    terminated: bool = False
    out_of_memory: bool = False
    error: str | None = None
    is_bad_input: bool = False


def job_folder(number: int, fence: int) -> str:
    """Each holder of the lease has its own, so workers that outlive their parent cannot take up another's job."""
    return f"{scratch(number)}/workers/{fence}"


def launch(job: Job, writer: Writer, nodes: NodeRunner | None) -> Trained:
    """Run the job under torchrun, on the nodes or else on this machine, and return the main rank's result."""
    files = writer.store.files
    folder = job_folder(job.number, job.fence)
    writer.delete(folder)
    writer.write(f"{folder}/job", job.model_dump_json().encode())
    arguments = [job.config.store, folder]
    if nodes:
        nodes(arguments, lambda: files.read(f"{folder}/outcome") is not None)
        code, had_sigterm = 0, False
    else:
        code, had_sigterm = _run_here(arguments, job.config.train.gpus)

    outcome = Outcome.model_validate_json(files.read(f"{folder}/outcome") or b"{}")
    if outcome.trained:
        return outcome.trained
    if had_sigterm or outcome.terminated:
        raise Terminated
    if outcome.out_of_memory:
        raise RuntimeError("A worker ran out of memory.")  # as torch would in this process, so it is retried
    if outcome.error:
        raise (InputError if outcome.is_bad_input else HandicateError)(outcome.error)
    raise HandicateError(f"torchrun ended with code {code}, for the reason in its log. Run again to resume.")


def _run_here(arguments: list[str], processes: int) -> tuple[int, bool]:
    with tempfile.TemporaryDirectory() as logs:
        options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}", f"--log-dir={logs}"]
        return _run_passing_on_sigterm([sys.executable, *TORCHRUN, *options, *WORKER, *arguments])


def _run_passing_on_sigterm(command: list[str]) -> tuple[int, bool]:
    """Run a command. Return its exit code, and whether this process had a SIGTERM meanwhile."""
    signalled = threading.Event()
    with subprocess.Popen(command) as process:

        def pass_on() -> None:
            signalled.set()
            process.terminate()

        with on_sigterm(pass_on):
            return process.wait(), signalled.is_set()
