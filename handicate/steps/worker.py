"""The process that torchrun starts for each GPU."""

import os
import sys
from pathlib import Path

from handicate.errors import HandicateError
from handicate.models.out_of_memory import is_out_of_memory
from handicate.progress import set_up_output
from handicate.run import Run
from handicate.steps.torchrun import ERROR_SUFFIX, JOB, OUT_OF_MEMORY, RESULT, TERMINATED, Job
from handicate.steps.train import train_as_rank
from handicate.stopping import Terminated
from handicate.store.writer import Writer


def join_process_group(device: str = "auto") -> tuple[int, int]:
    """Return this worker's rank and the world size. It keeps one GPU in sight, which all other code calls `cuda`."""
    rank = int(os.environ["RANK"])
    world_size = int(os.environ["WORLD_SIZE"])
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    os.environ["CUDA_VISIBLE_DEVICES"] = str(rank) if visible is None else "".join(visible.split(",")[rank : rank + 1])

    import torch

    torch.distributed.init_process_group("nccl" if device != "cpu" and torch.cuda.is_available() else "gloo")
    for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"):
        del os.environ[name]  # or accelerate would wrap the model and share out the work a second time
    return rank, world_size


def work(folder: Path) -> None:
    """Train as one rank, and leave the outcome in the folder for the parent."""
    job = Job.model_validate_json((folder / JOB).read_bytes())
    rank, world_size = join_process_group(job.config.policy.device)

    import torch

    from handicate.training.distributed import ProcessGroup

    processes = ProcessGroup(rank, world_size)
    set_up_output(quiet=not processes.is_main)
    run = Run(job.config)
    run.resources.halvings = job.halvings
    run.writer = Writer(run.store, job.fence)
    try:
        trained = train_as_rank(run, job.number, processes)
    except Terminated:
        (folder / TERMINATED).touch()
    except HandicateError as error:
        (folder / f"{error.exit_code}{ERROR_SUFFIX}").write_text(str(error), encoding="utf-8")
        sys.exit(error.exit_code)
    except RuntimeError as error:
        if is_out_of_memory(error):
            (folder / OUT_OF_MEMORY).touch()
        raise
    else:
        if processes.is_main:
            (folder / RESULT).write_text(trained.model_dump_json(), encoding="utf-8")
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    work(Path(sys.argv[1]))
