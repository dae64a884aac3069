"""The Kubernetes API, bound to one namespace and to the few kinds that the tools need. Secrets are not among them."""

import json
from typing import Any, Literal

from kubernetes import client, config
from urllib3.exceptions import HTTPError
from yaml import YAMLError

from handicate.errors import InputError, first_line
from handicate.incidents.tools import ToolError

TIMEOUT_SECONDS = 30
MAX_LOG_BYTES = 1 << 20
Kind = Literal["deployment", "replica_set", "pod", "service", "event", "network_policy", "persistent_volume_claim"]
Object = dict[str, Any]


class Api:
    """Objects come and go as plain JSON. A failure is a ToolError."""

    def __init__(self, kubeconfig: str | None, context: str | None, namespace: str) -> None:
        try:
            _, current = config.list_kube_config_contexts(kubeconfig) if context is None else (None, {"name": context})
            self.context: str = current["name"]
            connection = config.new_client_from_config(kubeconfig, self.context, persist_config=False)
        except (config.ConfigException, YAMLError, OSError, TypeError, ValueError) as error:
            raise InputError(
                f"Cannot use the kubeconfig ({first_line(error)}). Check --kubeconfig and --context."
            ) from None
        self.namespace = namespace
        apps = client.AppsV1Api(connection)
        self._core = client.CoreV1Api(connection)
        self._groups = {"deployment": apps, "replica_set": apps, "network_policy": client.NetworkingV1Api(connection)}

    def _request(self, verb: str, kind: str, **arguments: Any) -> bytes:
        method = getattr(self._groups.get(kind, self._core), f"{verb}_namespaced_{kind}")
        try:
            response = method(
                namespace=self.namespace, _preload_content=False, _request_timeout=TIMEOUT_SECONDS, **arguments
            )
            return bytes(response.data)
        except client.ApiException as error:
            raise ToolError(f"Error from server ({error.reason}): {_message(error.body)}") from None
        except (HTTPError, OSError) as error:
            raise ToolError(f"Unable to connect to the server: {first_line(error)}") from None

    def list(self, kind: Kind) -> list[Object]:
        return list(json.loads(self._request("list", kind))["items"])

    def log(self, pod: Object, lines: int) -> str:
        """The log of the container that is not ready, or else of the first."""
        failing = [status["name"] for status in pod["status"].get("containerStatuses", ()) if not status["ready"]]
        container = next(iter(failing), pod["spec"]["containers"][0]["name"])
        options = {"container": container, "tail_lines": lines, "timestamps": True, "limit_bytes": MAX_LOG_BYTES}
        return self._request("read", "pod_log", name=pod["metadata"]["name"], **options).decode(errors="replace")

    def replace_spec(self, kind: Kind, before: Object, spec: Object, *, dry_run: bool) -> Object:
        """Give an object a new spec, unless its spec is no longer the one in `before`."""
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": before["metadata"]["uid"]},
            {"op": "test", "path": "/spec", "value": before["spec"]},
            {"op": "replace", "path": "/spec", "value": spec},
        ]
        options = {"dry_run": "All"} if dry_run else {}
        return dict(json.loads(self._request("patch", kind, name=before["metadata"]["name"], body=patch, **options)))

    def delete(self, kind: Kind, before: Object, *, dry_run: bool) -> None:
        """Delete an object, unless it has changed since `before`."""
        metadata = before["metadata"]
        # With a body, the server reads the options from there and not from the query.
        body: Object = {"preconditions": {"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]}}
        if dry_run:
            body["dryRun"] = ["All"]
        self._request("delete", kind, name=metadata["name"], body=body)


def _message(body: bytes | None) -> str:
    try:
        return str(json.loads(body or b"")["message"])[:300]
    except (ValueError, LookupError, TypeError):
        return "it gave no reason"
