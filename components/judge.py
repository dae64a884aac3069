from kfp.dsl import Markdown, Metrics, Output

from components import on_gpu


@on_gpu
def judge(
    config: str,
    number: int,
    attempt: str,
    summary: str,
    metrics: Output[Metrics],
    figures: Output[Markdown],
    gpus: str = "0",
):
    """Score the candidates, and criticise the weak ones."""
    from handicate.kubeflow.tasks import Attempt

    Attempt(config, attempt, summary).step("judge", number, metrics, figures, gpus)
