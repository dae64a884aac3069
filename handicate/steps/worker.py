"""The process that torchrun starts for each GPU."""

import os
import sys

from handicate.errors import HandicateError, InputError
from handicate.models.out_of_memory import is_out_of_memory
from handicate.outages import storage_patience
from handicate.progress import log, set_up_output
from handicate.run import Run
from handicate.steps.torchrun import Job, Outcome
from handicate.steps.train import train_as_rank
from handicate.stopping import Terminated
from handicate.store.store import Store
from handicate.store.writer import Writer


def own_gpu(local_rank: int, visible: str | None) -> str:
    """The value of CUDA_VISIBLE_DEVICES that leaves a worker its one GPU of this node's."""
    return str(local_rank) if visible is None else "".join(visible.split(",")[local_rank : local_rank + 1])


def join_process_group(device: str = "auto") -> tuple[int, int]:
    """Return this worker's rank and the world size. It keeps one GPU in sight, which all other code calls `cuda`."""
    rank = int(os.environ["RANK"])
    world_size = int(os.environ["WORLD_SIZE"])
    os.environ["CUDA_VISIBLE_DEVICES"] = own_gpu(int(os.environ["LOCAL_RANK"]), os.environ.get("CUDA_VISIBLE_DEVICES"))

    import torch

    torch.distributed.init_process_group("nccl" if device != "cpu" and torch.cuda.is_available() else "gloo")
    for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"):
        del os.environ[name]  # or accelerate would wrap the model and share out the work a second time
    return rank, world_size


def work(job: Job, folder: str) -> None:
    """Train as one rank, and leave the outcome in the store's folder for the parent."""
    rank, world_size = join_process_group(job.config.policy.device)

    import torch

    from handicate.training.distributed import ProcessGroup

    processes = ProcessGroup(rank, world_size)
    set_up_output(quiet=not processes.is_main)
    run = Run(job.config)
    run.resources.halvings = job.halvings
    run.writer = Writer(run.store, job.fence)

    def report(outcome: Outcome) -> None:
        run.writer.write(f"{folder}/outcome", outcome.model_dump_json().encode())

    try:
        trained = train_as_rank(run, job.number, processes)
    except Terminated:
        report(Outcome(terminated=True))
    except HandicateError as error:
        report(Outcome(error=str(error), is_bad_input=isinstance(error, InputError)))
        raise
    except RuntimeError as error:
        if is_out_of_memory(error):
            report(Outcome(out_of_memory=True))
        raise
    else:
        if processes.is_main:
            report(Outcome(trained=trained))
    torch.distributed.destroy_process_group()


def main(store: str, folder: str) -> None:
    try:
        saved = Store(store).files.read(f"{folder}/job")
        if saved is None:
            raise HandicateError(f"{store}: {folder} holds no job. Every node needs the same store: S3, or one volume.")
        job = Job.model_validate_json(saved)
        with storage_patience(job.config.patience):
            work(job, folder)
    except HandicateError as error:
        log.error("%s", error)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main(*sys.argv[1:])
