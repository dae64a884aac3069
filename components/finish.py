from kfp.dsl import Markdown, Output

from components import on_cpu


@on_cpu
def finish(
    config: str, number: int, attempt: str, run_id: str, summary: str, keep_failed: bool, outcome: Output[Markdown]
):
    """The exit handler: record a failure, release the attempt's lease and delete the raw data that it left."""
    from handicate.kubeflow.tasks import Attempt

    Attempt(config, attempt or run_id, summary).finish(number, keep_failed, outcome)
