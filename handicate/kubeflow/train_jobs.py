"""Creating a TrainJob, waiting for it, and deleting it. Trainer and Kueue do all the scheduling and restarting."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from kubernetes import client
from urllib3.exceptions import HTTPError

from handicate.config import Config
from handicate.errors import HandicateError, InputError, first_line
from handicate.kubeflow import train_job
from handicate.kubeflow.api import SECONDS, connect
from handicate.kubeflow.contract import Placement
from handicate.kubeflow.train_job import GROUP, PLURAL, STORE_LABEL, VERSION
from handicate.outages import AwayError, Patience, may_pass
from handicate.progress import log

POLL_SECONDS = 5.0
PLACE = "train.nodes"


class TrainJobs:
    """The TrainJobs of one store, of which there is at most one at a time."""

    def __init__(self, config: Config, place: Placement) -> None:
        self._config = config
        self._place = place
        self._selector = f"{STORE_LABEL}={train_job.store_label(config, place)}"
        self._patience = Patience(f"{PLACE}: the Kubernetes API", config.patience, "`patience`")

    def run(self, arguments: list[str], has_reported: Callable[[], bool]) -> None:
        """Start the workers, and return once they have left their outcome in the store."""
        body = train_job.manifest(self._config, self._place, arguments, self._call(_own_pod))

        def replace(api: client.ApiClient, namespace: str) -> Any:
            self._delete_all(api, namespace)  # a killed step's, or that of a request whose reply was lost
            create = client.CustomObjectsApi(api).create_namespaced_custom_object
            return create(GROUP, VERSION, namespace, PLURAL, body, _request_timeout=SECONDS)

        name = self._call(replace)["metadata"]["name"]
        log.info(
            "  TrainJob %s runs on %d nodes. The first one's log has the progress.", name, self._config.train.nodes
        )
        try:
            self._wait(name, has_reported)
        finally:
            with suppress(HandicateError):  # it goes with this pod at the latest
                self._call(self._delete_all)

    def _wait(self, name: str, has_reported: Callable[[], bool]) -> None:
        was_suspended = None
        while True:
            job = next((job for job in self._call(self._list) if job["metadata"]["name"] == name), None)
            if has_reported():
                return
            ending = train_job.condition(job, "Failed") or train_job.condition(job, "Complete") if job else "deleted"
            if job is None or ending:
                raise HandicateError(
                    f"TrainJob {name} ended without a result ({ending}). Run again to resume from its last checkpoint."
                )
            suspended = train_job.condition(job, "Suspended")
            if suspended != was_suspended:
                log.info(
                    "  TrainJob %s %s.", name, f"waits for its queue ({suspended})" if suspended else "is admitted"
                )
            was_suspended = suspended
            time.sleep(POLL_SECONDS)

    def _list(self, api: client.ApiClient, namespace: str) -> Any:
        find = client.CustomObjectsApi(api).list_namespaced_custom_object
        return find(GROUP, VERSION, namespace, PLURAL, label_selector=self._selector, _request_timeout=SECONDS)["items"]

    def _delete_all(self, api: client.ApiClient, namespace: str) -> None:
        delete = client.CustomObjectsApi(api).delete_collection_namespaced_custom_object
        delete(GROUP, VERSION, namespace, PLURAL, label_selector=self._selector, _request_timeout=SECONDS)

    def _call(self, request: Callable[[client.ApiClient, str], Any]) -> Any:
        def once() -> Any:
            try:
                with connect(PLACE) as (api, namespace):
                    return request(api, namespace)
            except client.ApiException as error:
                raise _explained(error) from None
            except HTTPError as error:
                raise AwayError(first_line(error)) from None

        return self._patience.wait_out(once)


def _own_pod(api: client.ApiClient, namespace: str) -> Any:
    """None under kfp.local, where there is no pod."""
    name = os.environ.get("KFP_POD_NAME")
    if not name:
        return None
    reply = client.CoreV1Api(api).read_namespaced_pod(name, namespace, _preload_content=False, _request_timeout=SECONDS)
    return json.loads(reply.data)


def _explained(error: Any) -> HandicateError:
    if may_pass(error.status):
        return AwayError(f"HTTP {error.status}")
    said = str(error.reason)
    with suppress(ValueError, TypeError, KeyError):
        said = str(json.loads(error.body)["message"])[:500].rstrip(". ")
    if error.status == HTTPStatus.NOT_FOUND:
        return InputError(f"{PLACE}: the cluster has no TrainJobs ({said}). Install Kubeflow Trainer 2.3 or later.")
    return InputError(
        f"{PLACE}: Kubernetes refused the TrainJob ({said}). "
        "Check train.runtime, and that the steps' ServiceAccount has the chart's Role."
    )
