from kfp.dsl import Markdown, Metrics, Output

from components import on_gpu


@on_gpu
def gate(
    config: str,
    number: int,
    attempt: str,
    summary: str,
    metrics: Output[Metrics],
    figures: Output[Markdown],
    gpus: str = "0",
):
    """Score champion and candidate on the frozen eval, and decide."""
    from handicate.kubeflow.tasks import Attempt

    Attempt(config, attempt, summary).step("gate", number, metrics, figures, gpus)
