"""A task's connection to the Kubernetes API."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kubernetes import client, config

from handicate.errors import HandicateError, first_line

NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
SECONDS = 30
"""The limit on each call."""


@contextmanager
def connect(place: str) -> Iterator[tuple[client.ApiClient, str]]:
    """A client, and the task's namespace. `place` says in an error what needed them."""
    settings = client.Configuration()
    try:
        if file := os.environ.get("KUBECONFIG"):
            config.load_kube_config(file, client_configuration=settings)
            namespace = config.list_kube_config_contexts(file)[1]["context"].get("namespace", "default")
        else:
            config.load_incluster_config(settings)
            namespace = NAMESPACE.read_text().strip()
    except config.ConfigException as error:
        raise HandicateError(f"{place}: {first_line(error)}. Outside a cluster, set KUBECONFIG.") from None
    with client.ApiClient(settings) as connection:
        yield connection, namespace
