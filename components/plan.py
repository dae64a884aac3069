from typing import NamedTuple

from components import on_cpu


@on_cpu
def plan(
    config: str,
    number: int,
    room: int,
    attempt: str,
    run_id: str,
    summary: str,
    has_volume: bool,
    image: str,
    cpu_image: str,
    gpus: int,
    cpus: int,
    memory: str,
    node_selector: dict,
    tolerations: list,
    gpu_type: str = "nvidia.com/gpu",
    volume: str = "",
    files: str = "handicate-files",
    secret: str = "handicate-secrets",
) -> NamedTuple(
    "Plan",
    number=int,
    attempt=str,
    gpus=str,
    cpus=str,
    judge_image=str,
    judge_gpus=str,
    judge_cpus=str,
    judge_memory=str,
    judge_node_selector=dict,
    judge_tolerations=list,
    train_image=str,
    train_gpus=str,
    train_cpus=str,
    train_memory=str,
    workers=str,
):
    """Check the config and the data, choose the round, and say where curate, judge and train run."""
    from handicate.kubeflow.tasks import Attempt

    size = {"gpu_type": gpu_type, "gpus": gpus, "cpus": cpus, "memory": memory}
    place = {"image": image, "cpu_image": cpu_image, "node_selector": node_selector, "tolerations": tolerations}
    mounts = {"volume": volume, "files": files, "secret": secret}
    return Attempt(config, attempt or run_id, summary).plan(number, room, has_volume, **size, **place, **mounts)
