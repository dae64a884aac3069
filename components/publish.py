from kfp.dsl import HTML, Markdown, Metrics, Output

from components import on_cpu


@on_cpu
def publish(
    config: str,
    number: int,
    attempt: str,
    summary: str,
    metrics: Output[Metrics],
    outcome: Output[Markdown],
    report: Output[HTML],
) -> int:
    """Promote or reject the round, and delete its raw data. Returns the next round, or 0 if there is none."""
    from handicate.kubeflow.tasks import Attempt

    return Attempt(config, attempt, summary).publish(number, metrics, outcome, report)
