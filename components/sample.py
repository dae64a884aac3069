from kfp.dsl import Markdown, Metrics, Output

from components import on_gpu


@on_gpu
def sample(
    config: str,
    number: int,
    attempt: str,
    summary: str,
    metrics: Output[Metrics],
    figures: Output[Markdown],
    gpus: str = "0",
):
    """Draw candidate answers from the champion."""
    from handicate.kubeflow.tasks import Attempt

    Attempt(config, attempt, summary).step("sample", number, metrics, figures, gpus)
