from kfp.dsl import Markdown, Metrics, Output

from components import on_gpu


@on_gpu
def curate(
    config: str,
    number: int,
    attempt: str,
    summary: str,
    metrics: Output[Metrics],
    figures: Output[Markdown],
    gpus: str = "0",
) -> str:
    """Choose the round's documents and prompts, and write tasks. Returns which steps are left to run."""
    from handicate.kubeflow.tasks import Attempt

    return Attempt(config, attempt, summary).step("curate", number, metrics, figures, gpus)
