"""The Kubernetes API. Every write to an object fails if someone else has changed it since it was read."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import urllib3
from kubernetes import client, config

from handicate.errors import HandicateError, InputError, first_line
from handicate.kubeflow.contract import RUN_LABEL, SUMMARY_LABELS, Summary, read_summary, step_rules
from handicate.operator.attempts import OutageError
from handicate.operator.resource import FINALIZER, GROUP, KIND, PLURAL, VERSION, Attempt, RefinementRun, Status

_DEADLINE = {"_request_timeout": 20}
_RBAC = "rbac.authorization.k8s.io"

log = logging.getLogger(__name__)


class StaleError(Exception):
    """The object has changed or gone."""


def reference(run: RefinementRun) -> dict[str, Any]:
    metadata = run.metadata.model_dump(by_alias=True, include={"name", "namespace", "uid", "resource_version"})
    return {"apiVersion": f"{GROUP}/{VERSION}", "kind": KIND, "metadata": metadata}


class Cluster:
    def __init__(self, connections: int, steps_account: str | None = None) -> None:
        """`steps_account` gets the right to patch each run's summary, and no other ConfigMap."""
        self._steps_account = steps_account
        self._granted: set[str] = set()
        settings = client.Configuration()
        try:  # in the order that kopf logs in
            config.load_incluster_config(client_configuration=settings)
        except config.ConfigException:
            try:
                config.load_kube_config(client_configuration=settings)
            except config.ConfigException as error:
                raise InputError(f"No cluster to talk to: {first_line(error)}. Set KUBECONFIG.") from None
        settings.connection_pool_maxsize, settings.retries = connections, False
        api = client.ApiClient(settings)
        self.url, self._objects, self._core = settings.host, client.CustomObjectsApi(api), client.CoreV1Api(api)
        self._rbac = client.RbacAuthorizationV1Api(api)

    def check(self, namespace: str) -> None:
        """Without this, kopf would idle for ever on a cluster that lacks the CRD."""
        try:
            self._objects.list_namespaced_custom_object(GROUP, VERSION, namespace, PLURAL, limit=1, **_DEADLINE)
        except client.ApiException as error:
            cure = "Install the CRD" if error.status == 404 else "Check the operator's Role there"
            raise HandicateError(f"Cannot list RefinementRuns in {namespace}: {error.reason}. {cure}.") from None
        except urllib3.exceptions.HTTPError as error:
            raise HandicateError(f"Cannot reach {self.url}: {first_line(error.__cause__ or error)}.") from None

    def read(self, namespace: str, name: str) -> RefinementRun | None:
        found = _or_none(self._objects.get_namespaced_custom_object, GROUP, VERSION, namespace, PLURAL, name)
        return None if found is None else RefinementRun.model_validate(found)

    def write_status(self, run: RefinementRun, status: Status) -> RefinementRun:
        body = reference(run) | {"status": status.document()}
        return self._write(self._objects.replace_namespaced_custom_object_status, run, body)

    def hold(self, run: RefinementRun, held: bool) -> RefinementRun:
        """Add or remove the finalizer."""
        if held == (FINALIZER in run.metadata.finalizers):
            return run
        body = reference(run)
        body["metadata"]["finalizers"] = [one for one in run.metadata.finalizers if one != FINALIZER] + [
            FINALIZER
        ] * held
        return self._write(self._objects.patch_namespaced_custom_object, run, body)

    def clear_summaries(self, run: RefinementRun) -> None:
        """Leave an empty ConfigMap for the next attempt. The cluster deletes it with the object."""
        name, namespace = run.summary_name, run.metadata.namespace
        self._granted.discard(run.metadata.uid)  # so that a Role which someone has deleted comes back
        body = _owned(run, name)
        with _for_summary(run):
            if not _ensure(self._core.create_namespaced_config_map, namespace, body):
                self._core.patch_namespaced_config_map(name, namespace, {"data": None}, **_DEADLINE)

    def let_steps_report(self, run: RefinementRun) -> None:
        """See that the run has a Role for its summary, bound to the steps. The cluster deletes both with the object."""
        account = self._steps_account
        if account is None or run.metadata.uid in self._granted:
            return
        name = run.summary_name
        namespace = run.metadata.namespace
        role = _owned(run, name) | {"rules": step_rules(name)}
        # With the account in its name, the operator needs no right to change a binding.
        binding = _owned(run, f"{name}-{account}") | {
            "roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
        }
        with _for_summary(run):
            _ensure(self._rbac.create_namespaced_role, namespace, role)
            _ensure(self._rbac.create_namespaced_role_binding, namespace, binding)
        self._granted.add(run.metadata.uid)

    def pods(self, run: RefinementRun, run_id: str) -> list[dict[str, Any]]:
        """The unfinished pods of a Kubeflow run. They only explain the status, so a refusal stops nothing."""
        try:
            reply = self._core.list_namespaced_pod(
                run.metadata.namespace,
                label_selector=f"{RUN_LABEL}={run_id}",
                field_selector="status.phase!=Succeeded,status.phase!=Failed",
                _preload_content=False,
                **_DEADLINE,
            )
        except client.ApiException as error:
            log.warning("Cannot list the pods in %s: %s.", run.metadata.namespace, error.reason)
            return []
        return list(json.loads(reply.data)["items"])

    def summary(self, run: RefinementRun, attempt: Attempt) -> Summary | None:
        with _for_summary(run):
            found = _or_none(self._core.read_namespaced_config_map, run.summary_name, run.metadata.namespace)
        return read_summary(found and found.data, attempt.round, attempt.name)

    def _write(self, method: Any, run: RefinementRun, body: dict[str, Any]) -> RefinementRun:
        try:
            saved = method(GROUP, VERSION, run.metadata.namespace, PLURAL, run.metadata.name, body, **_DEADLINE)
        except client.ApiException as error:
            if error.status in (404, 409):
                raise StaleError from None
            raise
        return RefinementRun.model_validate(saved)


def _owned(run: RefinementRun, name: str) -> dict[str, Any]:
    owner = {"apiVersion": f"{GROUP}/{VERSION}", "kind": KIND, "name": run.metadata.name, "uid": run.metadata.uid}
    return {"metadata": {"name": name, "labels": SUMMARY_LABELS, "ownerReferences": [owner]}}


def _ensure(create: Any, namespace: str, body: dict[str, Any]) -> bool:
    """Create an object unless it exists, and say whether it is new."""
    try:
        create(namespace, body, **_DEADLINE)
    except client.ApiException as error:
        if error.status != 409:
            raise
        return False
    return True


def _or_none(read: Any, *arguments: str) -> Any:
    try:
        return read(*arguments, **_DEADLINE)
    except client.ApiException as error:
        if error.status != 404:
            raise
        return None


@contextmanager
def _for_summary(run: RefinementRun) -> Iterator[None]:
    try:
        yield
    except client.ApiException as error:
        raise OutageError(
            "SummaryUnavailable",
            f"The operator cannot use the ConfigMap {run.summary_name}, or its Role: {error.reason}. "
            "Check its Role, and the namespace's quota of ConfigMaps.",
        ) from None
