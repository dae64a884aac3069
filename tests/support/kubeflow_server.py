"""A stand-in for the Kubeflow Pipelines API server, on loopback. Requests and replies must fit its published contract.

with Kubeflow(shared) as kubeflow:                          # records runs; `set_state` ends them
with Kubeflow(shared, execute=Local(folder)) as kubeflow:   # runs them with kfp.local
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import jsonschema
from google.protobuf import json_format
from kfp.pipeline_spec import pipeline_spec_pb2

PAGE, MAX_PAGE = 20, 200
RPC_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 409: 6, 501: 12}
ENDED = ("SUCCEEDED", "FAILED", "CANCELED", "SKIPPED")
OPERATIONS = {1: "EQUALS", 2: "NOT_EQUALS", 8: "IN", 9: "IS_SUBSTRING"}
TYPES = {"STRING": str, "NUMBER_INTEGER": int | float, "BOOLEAN": bool, "LIST": list, "STRUCT": dict}


class RefusedError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


class ViolationError(RefusedError):
    """A request that no client of ours should ever send."""

    def __init__(self, message, status=400):
        super().__init__(status, message)


class Contract:
    def __init__(self, shared):
        swagger = json.loads((Path(shared) / "contracts/kfp-2.17.0.swagger.json").read_bytes())
        self.definitions = {
            name: schema | {"additionalProperties": False} if "properties" in schema else schema
            for name, schema in swagger["definitions"].items()
        }
        self.routes = [
            (method.upper(), re.compile(re.sub(r"\{[^}]+\}", "([^/:]+)", path)), operation)
            for path, methods in swagger["paths"].items()
            for method, operation in methods.items()
        ]

    def check(self, value, schema):
        validator = jsonschema.Draft4Validator(schema | {"definitions": self.definitions})
        if error := next(validator.iter_errors(value), None):
            raise ViolationError(f"{error.json_path}: {error.message[:300]}")

    def match(self, method, path, query, data):
        """The operation that a request names, its path's values and its body."""
        for verb, pattern, operation in self.routes:
            if verb == method and (found := pattern.fullmatch(path)):
                parameters = operation.get("parameters", [])
                if unknown := set(query) - {one["name"] for one in parameters if one["in"] == "query"}:
                    raise ViolationError(f"unknown query parameters {sorted(unknown)}")
                bodies = [one["schema"] for one in parameters if one["in"] == "body"]
                body = json.loads(data) if bodies else None
                for schema in bodies:
                    self.check(body, schema)
                return operation, found.groups(), body
        raise ViolationError(f"{method} {path} is not in the contract", 404)


class Local:
    """Runs a pipeline with kfp.local in a process of its own. `folder` stands for the volume.

    Each run leaves `log`, `pods.jsonl` and its artifacts in `self.output(run)`. Retries are off unless asked for,
    and never wait. With `forked`, each task is a fork of that process in place of a shell command.
    """

    def __init__(self, folder, env=None, retries=False, forked=False):
        self.folder, self.env, self.retries, self.forked = Path(folder), env or {}, retries, forked

    def output(self, run):
        return self.folder / ".kubeflow" / run["run_id"]

    def log(self, run):
        return (self.output(run) / "log").read_text()

    def pods(self, run):
        return [json.loads(line) for line in (self.output(run) / "pods.jsonl").read_text().splitlines()]

    def start(self, run):
        (output := self.output(run)).mkdir(parents=True)
        (output / "run.json").write_text(json.dumps(run | {"retries": self.retries, "forked": self.forked}))
        # Whatever cluster the developer is logged in to stays out of reach.
        env = {name: value for name, value in os.environ.items() if not name.startswith(("KUBE", "AWS_"))}
        env |= {
            "HANDICATE_DATA": str(self.folder),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        }
        env |= {name: str(value) for name, value in self.env.items()}
        command = [sys.executable, Path(__file__).with_name("kubeflow_runner.py"), output]
        with (output / "log").open("wb") as log:
            return subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)


class Kubeflow:
    def __init__(self, shared, multi_user=False, execute=None):
        self.contract, self.multi_user, self.execute = Contract(shared), multi_user, execute
        self.runs, self.experiments = {}, {}
        self.tokens = {}
        """In multi-user mode, the namespaces that each bearer token may use."""
        self.requests, self.violations = [], []
        self.after_create = lambda run: None
        """Called when a run is stored, before the reply. If it raises ConnectionError, the reply is lost."""
        self._lock, self._workers, self._server, self._port = threading.RLock(), {}, None, 0

    def __enter__(self):
        self.up()
        return self

    def __exit__(self, kind, *_):
        self.down()
        for run_id in list(self._workers):
            self._kill(run_id)
        assert kind or not self.violations, self.violations

    @property
    def url(self):
        return f"http://127.0.0.1:{self._port}"

    def up(self):
        self._server = _Server(("127.0.0.1", self._port), _Handler)
        self._server.kubeflow, self._port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def down(self):
        """Refuse connections. Runs go on, as they do when only the API server is down."""
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def set_state(self, run_id, state):
        with self._lock:
            if run := self.runs.get(run_id):
                run["state"] = state
                run["state_history"].append({"update_time": _now(), "state": state})
                if state in ENDED:
                    run["finished_at"] = _now()

    def lose(self, run_id):
        with self._lock:
            del self.runs[run_id]
        self._kill(run_id)

    def wait(self, run_id):
        """Wait for a run that is being executed, and return it."""
        self._workers[run_id][1].join()
        return self.runs[run_id]

    def _kill(self, run_id):
        if run_id in self._workers:
            process, watcher = self._workers[run_id]
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            watcher.join()

    def _start(self, run):
        process = self.execute.start(run)
        self.set_state(run["run_id"], "RUNNING")
        watcher = threading.Thread(
            target=lambda: self.set_state(run["run_id"], "FAILED" if process.wait() else "SUCCEEDED"), daemon=True
        )
        self._workers[run["run_id"]] = process, watcher
        watcher.start()

    def respond(self, method, address, token, data):
        parts = urlsplit(address)
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        try:
            operation, values, body = self.contract.match(method, parts.path, query, data)
            name = operation["operationId"].rpartition("_")[2]
            self.requests.append(name)
            handler = getattr(self, "_" + re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower(), None)
            if handler is None:
                raise ViolationError(f"{name} is not implemented by the stand-in", 501)
            with self._lock:
                reply = _without_empty(handler(token, query, body, *values))
            self.contract.check(reply, operation["responses"]["200"]["schema"])
        except RefusedError as error:
            if isinstance(error, ViolationError):
                self.violations.append(f"{method} {parts.path}: {error}")
            return error.status, {"code": RPC_CODES[error.status], "message": str(error)}
        if name == "CreateRun":
            self.after_create(reply)
        return 200, reply

    def _authorise(self, token, namespace):
        """The namespace that counts: single-user Kubeflow ignores it."""
        if not self.multi_user:
            return ""
        if token not in self.tokens:
            raise RefusedError(401, "Unauthenticated: no valid token was given")
        if not namespace:
            raise RefusedError(400, "Invalid input error: a namespace is required in multi-user mode")
        if namespace not in self.tokens[token]:
            raise RefusedError(403, f"PermissionDenied: not authorized in namespace {namespace}")
        return namespace

    def _get_healthz(self, token, query, body):
        return {"multi_user": self.multi_user, "pipeline_store": "database"}

    def _list_experiments(self, token, query, body):
        namespace = self._authorise(token, query.get("namespace"))
        return _page("experiments", [one for one in self.experiments.values() if one["namespace"] == namespace], query)

    def _get_experiment(self, token, query, body, experiment_id):
        if experiment_id not in self.experiments:
            raise RefusedError(404, f"ResourceNotFoundError: Experiment {experiment_id} not found")
        self._authorise(token, self.experiments[experiment_id]["namespace"])
        return self.experiments[experiment_id]

    def _create_experiment(self, token, query, body):
        named = {"display_name": body.get("display_name"), "namespace": self._authorise(token, body.get("namespace"))}
        if not named["display_name"]:
            raise ViolationError("an experiment needs a display_name")
        if any(named.items() <= one.items() for one in self.experiments.values()):
            raise RefusedError(409, f"Already exist error: the name {named['display_name']} already exists")
        made = body | named | {"experiment_id": str(uuid.uuid4()), "created_at": _now(), "storage_state": "AVAILABLE"}
        return self.experiments.setdefault(made["experiment_id"], made)

    def _list_runs(self, token, query, body):
        if query.get("experiment_id"):
            wanted = {self._get_experiment(token, {}, None, query["experiment_id"])["experiment_id"]}
        else:
            namespace = self._authorise(token, query.get("namespace"))
            wanted = {key for key, one in self.experiments.items() if one["namespace"] == namespace}
        return _page("runs", [run for run in self.runs.values() if run["experiment_id"] in wanted], query)

    def _get_run(self, token, query, body, run_id):
        if run_id not in self.runs:
            raise RefusedError(404, f"ResourceNotFoundError: Run {run_id} not found")
        self._get_experiment(token, {}, None, self.runs[run_id]["experiment_id"])
        return self.runs[run_id]

    def _create_run(self, token, query, body):
        if body.get("experiment_id"):
            experiment = self._get_experiment(token, {}, None, body["experiment_id"])
        else:
            self._authorise(token, None)
            default = next((one for one in self.experiments.values() if one["display_name"] == "Default"), None)
            experiment = default or self._create_experiment(token, {}, {"display_name": "Default"})
        if not body.get("display_name") or not body.get("pipeline_spec"):
            raise ViolationError("a run needs a display_name and, here, a pipeline_spec")
        _check_arguments(_inputs(json.dumps(body["pipeline_spec"])), body.get("runtime_config", {}).get("parameters"))
        run = body | {
            "run_id": str(uuid.uuid4()),  # one that the client gives is ignored, so a repeat makes a second run
            "experiment_id": experiment["experiment_id"],
            "created_at": _now(),
            "storage_state": "AVAILABLE",
            "state_history": [],
        }
        self.runs[run["run_id"]] = run
        self.set_state(run["run_id"], "PENDING")
        reply = run | {"state_history": list(run["state_history"])}
        if self.execute:
            self._start(run)
        return reply

    def _terminate_run(self, token, query, body, run_id):
        """A run that is only recorded stays CANCELING. One being executed is killed, exit handler and all."""
        if self._get_run(token, {}, None, run_id)["state"] not in ("PENDING", "RUNNING", "PAUSED"):
            raise RefusedError(400, f"Invalid input error: Failed to terminate a run {run_id}. Row not found")
        self.set_state(run_id, "CANCELING")
        threading.Thread(target=self._kill, args=(run_id,), daemon=True).start()
        return {}

    def _delete_run(self, token, query, body, run_id):
        del self.runs[self._get_run(token, {}, None, run_id)["run_id"]]
        threading.Thread(target=self._kill, args=(run_id,), daemon=True).start()
        return {}


@lru_cache
def _inputs(text):
    """The root's parameters, from a spec that has to parse with no unknown field."""
    spec = json.loads(text)
    try:
        json_format.ParseDict(spec.get("platform_spec", {}), pipeline_spec_pb2.PlatformSpec())
        parsed = json_format.ParseDict(spec.get("pipeline_spec", spec), pipeline_spec_pb2.PipelineSpec())
    except json_format.ParseError as error:
        raise ViolationError(f"invalid pipeline spec: {error}") from None
    return json_format.MessageToDict(parsed.root.input_definitions).get("parameters", {})


def _check_arguments(inputs, given):
    given = given or {}
    if missing := [name for name, one in inputs.items() if name not in given and not one.get("isOptional")]:
        raise ViolationError(f"parameters {missing} are required")
    for name, value in given.items():
        if name not in inputs:
            raise ViolationError(f"the pipeline has no parameter {name}")
        if not isinstance(value, TYPES[inputs[name]["parameterType"]]):
            raise ViolationError(f"parameter {name} must be of type {inputs[name]['parameterType']}")


def _page(name, items, query):
    for predicate in json.loads(query.get("filter") or "{}").get("predicates", []):
        items = [item for item in items if _holds(predicate, item)]
    key, _, order = (query.get("sort_by") or "created_at").partition(" ")
    items = sorted(items, key=lambda item: item[key], reverse=order == "desc")
    start = int(query.get("page_token") or 0)
    end = start + min(int(query.get("page_size") or 0) or PAGE, MAX_PAGE)
    return {name: items[start:end], "total_size": len(items), "next_page_token": str(end) if end < len(items) else ""}


def _holds(predicate, item):
    # A filter is JSON for a protobuf message, so names may be in camel case, and enums may be numbers.
    fields = {re.sub("([A-Z])", r"_\1", name).lower(): value for name, value in predicate.items()}
    known = ("display_name", "run_id", "experiment_id", "state", "storage_state")
    if fields.get("key") not in known or set(fields) - {"key", "operation", "string_value", "string_values"}:
        raise ViolationError(f"the stand-in cannot filter by {predicate}")
    value = item[fields["key"]]
    match OPERATIONS.get(fields.get("operation"), fields.get("operation")):
        case "EQUALS":
            return value == fields["string_value"]
        case "NOT_EQUALS":
            return value != fields["string_value"]
        case "IS_SUBSTRING":
            return fields["string_value"] in value
        case "IN":
            return value in fields["string_values"]["values"]
    raise ViolationError(f"the stand-in cannot filter by {predicate}")


def _without_empty(message):
    """As protobuf writes JSON. What a client stored as a free-form struct comes back whole."""
    if isinstance(message, list):
        return list(map(_without_empty, message))
    if not isinstance(message, dict):
        return message
    whole = ("pipeline_spec", "parameters")
    return {name: value if name in whole else _without_empty(value) for name, value in message.items() if value}


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, address):
        if not isinstance(error := sys.exception(), ConnectionError):
            self.kubeflow.violations.append(f"the stand-in failed: {error!r}")


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.kubeflow.respond(self.command, self.path, token, data)
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_DELETE = do_PATCH = serve

    def log_message(self, *arguments):
        pass
