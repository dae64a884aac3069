from kfp.dsl import Markdown, Metrics, Output

from components import on_gpu


@on_gpu
def train(
    config: str,
    number: int,
    attempt: str,
    summary: str,
    metrics: Output[Metrics],
    figures: Output[Markdown],
    gpus: str = "0",
    workers: str = "",
):
    """Continue the champion's LoRA by distillation and GRPO, here or in a TrainJob."""
    from handicate.kubeflow.tasks import Attempt

    Attempt(config, attempt, summary).step("train", number, metrics, figures, gpus, workers)
