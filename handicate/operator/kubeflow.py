"""Kubeflow's REST API, through its official client. Every call has a deadline, and none is retried here."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import kfp_server_api as kfp
import urllib3

from handicate.errors import HandicateError, first_line
from handicate.kubeflow.contract import RoundParameters, round_spec
from handicate.operator.attempts import KubeflowRun, OutageError
from handicate.operator.metrics import Metrics

DEADLINE = 20
"""Seconds. It must be an int: the client silently ignores a float."""
_TRY_LATER = (408, 429, 502, 503, 504)


class RejectedError(HandicateError):
    """Kubeflow finished with the request, and answered with an error."""


class Kubeflow:
    def __init__(self, url: str, token: Path | None, account: str | None, connections: int, metrics: Metrics) -> None:
        self.url, self.token, self.account, self.metrics = url.rstrip("/"), token, account, metrics
        configuration = kfp.Configuration(host=self.url)
        configuration.retries = False  # creating a run is not idempotent
        configuration.connection_pool_maxsize = connections
        if token:
            configuration.api_key, configuration.api_key_prefix = {"authorization": ""}, {"authorization": "Bearer"}
            configuration.refresh_api_key_hook = self._read_token
        client = kfp.ApiClient(configuration)
        self._runs, self._experiments = kfp.RunServiceApi(client), kfp.ExperimentServiceApi(client)
        self._health = kfp.HealthzServiceApi(client)
        self._multi_user: bool | None = None
        self._silent_until = 0.0

    def find(self, namespace: str, name: str) -> tuple[KubeflowRun, ...]:
        """The runs with this display name, oldest first."""
        try:
            reply = self._call(self._runs.run_service_list_runs, filter=_named(name), **self._scope(namespace))
        except RejectedError as error:
            raise OutageError("KubeflowUnavailable", str(error)) from None
        found = sorted(reply.get("runs", []), key=lambda one: (one.get("created_at", ""), one["run_id"]))
        return tuple(KubeflowRun(one["run_id"], one.get("state", "RUNTIME_STATE_UNSPECIFIED")) for one in found)

    def create(self, namespace: str, experiment: str, parameters: RoundParameters) -> None:
        run = kfp.V2beta1Run(
            display_name=parameters.attempt,
            description=f"Round {parameters.number} of the RefinementRun {namespace}/{experiment}",
            experiment_id=self._experiment(namespace, experiment),
            service_account=self.account,
            pipeline_spec=round_spec(volume=bool(parameters.volume)),
            runtime_config=kfp.V2beta1RuntimeConfig(parameters=parameters.arguments()),
        )
        self._call(self._runs.run_service_create_run, run)

    def terminate(self, run_id: str) -> None:
        try:
            self._call(self._runs.run_service_terminate_run, run_id)
        except RejectedError as error:  # also if it has just ended, which the next look-up shows
            raise OutageError("KubeflowUnavailable", str(error)) from None

    def _scope(self, namespace: str) -> dict[str, str]:
        if self._multi_user is None:
            self._multi_user = bool(self._call(self._health.healthz_service_get_healthz).get("multi_user"))
        return {"namespace": namespace} if self._multi_user else {}

    def _experiment(self, namespace: str, name: str) -> str:
        api, scope = self._experiments, self._scope(namespace)
        found = self._call(api.experiment_service_list_experiments, filter=_named(name), **scope).get("experiments")
        new = kfp.V2beta1Experiment(display_name=name, **scope)
        return str((found[0] if found else self._call(api.experiment_service_create_experiment, new))["experiment_id"])

    def _read_token(self, configuration: Any) -> None:
        """Before each call, since the kubelet replaces the file."""
        assert self.token
        configuration.api_key["authorization"] = self.token.read_text().strip()

    def _call(self, method: Callable[..., Any], *arguments: object, **query: str) -> dict[str, Any]:
        operation = method.__name__.partition("_service_")[2]
        silence = f"Kubeflow at {self.url} did not answer within {DEADLINE} s. The operator keeps trying."
        if time.monotonic() < self._silent_until:  # or each of hundreds of objects would wait out its own deadline
            raise OutageError("KubeflowUnavailable", silence)
        try:
            with self.metrics.kubeflow_call(operation):
                # Parsed here, because the client turns any other server's page into an empty list of runs.
                reply = method(*arguments, **query, _preload_content=False, _request_timeout=DEADLINE)
                document = json.loads(reply.data)
                if not isinstance(document, dict):
                    raise ValueError
                return document
        except kfp.ApiException as error:
            raise self._explained(operation, error) from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = error.__cause__ or error  # urllib3's own text holds a memory address
            if isinstance(cause, TimeoutError | urllib3.exceptions.ReadTimeoutError):
                self._silent_until = time.monotonic() + DEADLINE
                raise OutageError("KubeflowUnavailable", silence) from None
            message = f"Kubeflow at {self.url} cannot be reached: {first_line(cause)}. The operator keeps trying."
            raise OutageError("KubeflowUnavailable", message) from None
        except ValueError:
            message = f"{self.url} did not answer as Kubeflow's API does. Give the address of the ml-pipeline Service."
            raise OutageError("KubeflowUnavailable", message) from None

    def _explained(self, operation: str, error: Any) -> Exception:
        detail = str(error.reason)
        with suppress(ValueError, TypeError, KeyError):
            detail = str(json.loads(error.body)["message"])
        message = f"Kubeflow at {self.url} answered {error.status} to {operation}: {detail[:1000].rstrip('. ')}."
        if error.status in (401, 403):
            cure = (
                "Check the operator's Role in this namespace." if self.token else "Set kubeflow.multiUser in the chart."
            )
            return OutageError("KubeflowRefused", f"{message} {cure}")
        if error.status < 400 or error.status in _TRY_LATER:
            return OutageError("KubeflowUnavailable", f"{message} The operator keeps trying.")
        return RejectedError(message)


def _named(name: str) -> str:
    return json.dumps({"predicates": [{"operation": "EQUALS", "key": "display_name", "string_value": name}]})
