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
):
    """Check the config and the data, choose the round, and say where curate and judge run."""
    from handicate.kubeflow.tasks import Attempt

    heavy = {"gpus": gpus, "cpus": cpus, "memory": memory, "node_selector": node_selector, "tolerations": tolerations}
    return Attempt(config, attempt or run_id, summary).plan(
        number, room, has_volume, image=image, cpu_image=cpu_image, **heavy
    )
