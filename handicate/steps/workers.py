"""Training on several GPUs of one machine: the parent that calls torchrun, and what each of its workers runs."""

import gc
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from handicate.config import Config
from handicate.errors import HandicateError, InputError
from handicate.progress import set_up_output
from handicate.records import Record
from handicate.run import Run
from handicate.steps.outputs import Trained
from handicate.stopping import Terminated, on_sigterm
from handicate.store.writer import Writer


class Job(Record):
    config: Config
    number: int
    fence: int
    """The workers write under the parent's lease."""


def launch(run: Run, number: int) -> Trained:
    import torch

    count = run.config.train.gpus
    run.unload()
    gc.collect()
    torch.cuda.empty_cache()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "job").write_text(Job(config=run.config, number=number, fence=run.writer.fence).model_dump_json())
        torchrun = ["torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={count}"]
        command = [sys.executable, "-m", *torchrun, f"--log-dir={folder}", "-m", __name__, name]
        with subprocess.Popen(command) as process, on_sigterm(process.terminate):
            code = process.wait()
        if (folder / "trained").exists():
            return Trained.model_validate_json((folder / "trained").read_bytes())
        if (folder / "terminated").exists():
            raise Terminated
        for error in folder.glob("*.error"):
            raise (InputError if error.stem == "2" else HandicateError)(error.read_text())
    raise HandicateError(f"torchrun ended with code {code}, for the reason above. Run again to resume.")


def join_team() -> tuple[int, int]:
    """This worker's rank and the team's size. It keeps one GPU in sight, which the rest of the code calls `cuda`."""
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    os.environ["CUDA_VISIBLE_DEVICES"] = str(rank) if visible is None else "".join(visible.split(",")[rank : rank + 1])

    import torch

    torch.distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
    for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"):
        del os.environ[name]  # or accelerate would wrap the model and share out the work a second time
    return rank, size


def work(folder: Path) -> None:
    rank, size = join_team()

    import torch

    from handicate.steps.fit import fit
    from handicate.training.team import Team

    set_up_output(quiet=rank > 0)
    job = Job.model_validate_json((folder / "job").read_bytes())
    run = Run(job.config)
    run.writer = Writer(run.store, job.fence)
    try:
        trained = fit(run, job.number, Team(rank, size))
    except Terminated:
        (folder / "terminated").touch()
    except HandicateError as error:
        (folder / f"{error.exit_code}.error").write_text(str(error))
        sys.exit(error.exit_code)
    else:
        if rank == 0:
            (folder / "trained").write_text(trained.model_dump_json())
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    work(Path(sys.argv[1]))
