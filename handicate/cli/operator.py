"""The Kubernetes operator as a command."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from handicate.errors import HandicateError, InputError

if TYPE_CHECKING:
    from handicate.operator.resource import Placement


def operator(
    namespaces: Annotated[list[str], typer.Option("--namespace", "-n", help="A namespace to serve. Repeat for more.")],
    kubeflow_url: Annotated[str, typer.Option(help="Kubeflow's API, such as http://ml-pipeline.kubeflow:8888.")],
    token_file: Annotated[
        Path | None, typer.Option(envvar="KF_PIPELINES_SA_TOKEN_PATH", help="The token for multi-user Kubeflow.")
    ] = None,
    service_account: Annotated[str | None, typer.Option(help="The steps' account. Default: Kubeflow's.")] = None,
    report_account: Annotated[
        str | None, typer.Option(help="An account that gets a Role for each run's summary, so that steps can report.")
    ] = None,
    placement: Annotated[str, typer.Option(metavar="JSON", help="Defaults for spec.placement.")] = "{}",
    poll_seconds: Annotated[float, typer.Option(min=0.05, max=3600, help="Between looks at a running round.")] = 15,
    retry_seconds: Annotated[float, typer.Option(min=0, max=3600, help="The wait before a first retry.")] = 60,
    host: Annotated[str, typer.Option(help="Where to serve /healthz and /metrics. Empty: everywhere.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8080,
) -> None:
    """Run the Kubernetes operator, which drives RefinementRun objects through Kubeflow."""
    import asyncio
    from datetime import timedelta
    from functools import partial

    try:
        from handicate.operator import serve
        from handicate.operator.cluster import Cluster
        from handicate.operator.decision import Policy
        from handicate.operator.kubeflow import Kubeflow
        from handicate.operator.metrics import Metrics
        from handicate.operator.reconcile import Reconciler
    except ModuleNotFoundError as error:
        raise HandicateError(f"The operator needs {error.name}. Install handicate with its `operator` extra.") from None

    _check_url(kubeflow_url)
    if token_file and not token_file.is_file():
        raise InputError(f"--token-file: {token_file} is not a file. Mount the token there, or leave the option out.")
    policy = Policy(timedelta(seconds=retry_seconds), _placement(placement))
    cluster, metrics = Cluster(serve.THREADS, report_account), Metrics()
    for namespace in namespaces:
        cluster.check(namespace)
    kubeflow = Kubeflow(kubeflow_url, token_file, service_account, serve.THREADS, metrics)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(name)s: %(message)s", datefmt="%H:%M:%S")
    reconciler = Reconciler(cluster, kubeflow, policy, partial(serve.announce, metrics))
    asyncio.run(serve.serve(reconciler, metrics, namespaces, poll_seconds, host, port))


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.username or parts.password or parts.query:
        raise InputError(
            "--kubeflow-url must look like http://ml-pipeline.kubeflow:8888, with no credentials or query."
        )


def _placement(text: str) -> "Placement":
    from pydantic import ValidationError

    from handicate.operator.resource import Placement

    try:
        return Placement.model_validate_json(text, extra="forbid")
    except ValidationError as error:
        problem = error.errors()[0]
        place = " ".join(["--placement", *map(str, problem["loc"])])
        raise InputError(f"{place}: {problem['msg']}. Give spec.placement's fields as a JSON object.") from None
