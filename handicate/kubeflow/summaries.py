"""One attempt's entries in the summary ConfigMap."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from kubernetes import client
from urllib3.exceptions import HTTPError

from handicate.errors import HandicateError, first_line
from handicate.kubeflow.api import SECONDS, connect
from handicate.kubeflow.contract import SUMMARY_LABELS, Summary, read_summary, summary_key


class Summaries:
    def __init__(self, name: str, attempt: str) -> None:
        self.name, self.attempt = name, attempt

    def read(self, number: int) -> Summary | None:
        with self._api() as (api, namespace):
            try:
                found = api.read_namespaced_config_map(self.name, namespace, _request_timeout=SECONDS)
            except client.ApiException as error:
                if error.status == HTTPStatus.NOT_FOUND:
                    return None
                raise
        return read_summary(found.data, number, self.attempt)

    def write(self, number: int, summary: Summary | None) -> None:
        """Replace one entry, or with None remove it. A patch of one key leaves every other writer's alone."""
        patch = {"data": {summary_key(number, self.attempt): summary.model_dump_json() if summary else None}}
        with self._api() as (api, namespace):
            try:
                api.patch_namespaced_config_map(self.name, namespace, patch, _request_timeout=SECONDS)
            except client.ApiException as error:
                if error.status != HTTPStatus.NOT_FOUND:
                    raise
                self._create(api, namespace)
                api.patch_namespaced_config_map(self.name, namespace, patch, _request_timeout=SECONDS)

    def _create(self, api: client.CoreV1Api, namespace: str) -> None:
        empty = {"metadata": {"name": self.name, "labels": SUMMARY_LABELS}}
        try:
            api.create_namespaced_config_map(namespace, empty, _request_timeout=SECONDS)
        except client.ApiException as error:
            if error.status != HTTPStatus.CONFLICT:
                raise

    @contextmanager
    def _api(self) -> Iterator[tuple[client.CoreV1Api, str]]:
        place = f"summary: ConfigMap {self.name}"
        try:
            with connect(place) as (connection, namespace):
                yield client.CoreV1Api(connection), namespace
        except client.ApiException as error:
            cure = {
                HTTPStatus.FORBIDDEN: "Let the run's ServiceAccount get and patch it, and see that it exists.",
                HTTPStatus.UNPROCESSABLE_ENTITY: "Give a valid name, and keep the ConfigMap under 1 MiB.",
            }.get(error.status, "Check the cluster's API server.")
            raise HandicateError(f"{place}: Kubernetes answered {error.status} {error.reason}. {cure}") from None
        except HTTPError as error:
            raise HandicateError(f"{place}: {first_line(error)}. Check the pod's route to the API server.") from None
