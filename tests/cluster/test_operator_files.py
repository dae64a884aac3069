"""The chart, the manifests, the command and the Kubeflow client: all that needs no control plane."""

import json
import re
import shutil
import socket
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version

import pytest
import yaml
from control_plane import ROOT, environment, objects, program, run, template
from kubeflow_server import Kubeflow as StandIn
from operator_helpers import CHART, manifest
from prometheus_client import generate_latest
from servers import find_program

from handicate.config.load import KEYS
from handicate.kubeflow.contract import RoundParameters, step_rules
from handicate.operator import crd, kubeflow, submission
from handicate.operator.attempts import OutageError
from handicate.operator.metrics import Metrics
from handicate.operator.resource import Placement, Spec, Status

MANIFESTS = ROOT / "manifests"
EVERYTHING = {
    "kubeflow": {"multiUser": True},
    "namespaces": ["a", "007"],
    "metrics": {"serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}}},
    "steps": {"placement": {"nodeSelector": {"pool": 'a "b": c'}}, "summaries": ["mine"]},
    "pipelines": {"install": True},
    "runs": {"first": manifest("", {"train": {"learning_rate": 1e-5}, "seed": 12345678})["spec"]},
}


def test_no_generated_file_is_stale():
    program("helm")
    run(sys.executable, ROOT / "scripts" / "generate-manifests", "--check")


def test_the_crd_has_every_config_key():
    root = crd.definition()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    config = root["properties"]["spec"]["properties"]["config"]["properties"]
    keys = [f"{name}.{key}".rstrip(".") for name, one in config.items() for key in one.get("properties", [""])]
    assert sorted(keys) == sorted(KEYS)


def test_the_reference_names_every_field_and_value():
    page = (ROOT / "docs" / "operator.md").read_text()
    fields = [one.alias for model in (Spec, Placement, Status) for one in model.model_fields.values()]
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    fields += [key for name, one in values.items() for key in one or [name]]
    assert [name for name in fields if f"{name}`" not in page and f"{name}." not in page] == []


def test_the_samples_pass_the_checks_of_the_operator():
    found = [one for path in (MANIFESTS / "samples").iterdir() for one in objects(path.read_text())]
    specs = [Spec.model_validate(one["spec"]) for one in found if one["kind"] == "RefinementRun"]
    assert len([submission.check(spec, Placement()) for spec in specs]) == 3


def test_the_chart_renders_the_same_bytes_twice_and_keeps_its_values_intact():
    text = template(CHART, EVERYTHING).stdout
    assert text == template(CHART, EVERYTHING).stdout
    found = {(one["kind"], one["metadata"]["name"]): one for one in objects(text)}
    assert {one["metadata"].get("namespace") for one in objects(text)} == {None, "default", "a", "007"}
    run_spec = found["RefinementRun", "first"]["spec"]
    assert float(run_spec["config"]["train"]["learning_rate"]) == 1e-5
    assert run_spec["config"]["seed"] == 12345678
    rules = found["Role", "test-handicate-steps"]["rules"]
    assert [rule for rule in rules if "configmaps" in rule["resources"]] == step_rules("mine")
    definition = found["CustomResourceDefinition", "refinementruns.handicate.io"]
    assert definition["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"
    (container,) = found["Deployment", "test-handicate-operator"]["spec"]["template"]["spec"]["containers"]
    (placement,) = (one.partition("=")[2] for one in container["args"] if one.startswith("--placement"))
    assert json.loads(placement) == EVERYTHING["steps"]["placement"]
    assert container["image"].endswith(f":{version('handicate')}")
    service, monitor = (found[kind, "test-handicate-metrics"] for kind in ("Service", "ServiceMonitor"))
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"kubeflow": {"multiuser": True}}, "multiuser"),
        ({"kubeflow": {"url": "ml-pipeline:8888"}}, "url"),
        ({"steps": {"placement": {"gpu": 1}}}, "gpu"),
        ({"namespaces": ["a", "b"]}, "set kubeflow.multiUser"),
    ],
)
def test_the_chart_refuses_bad_values(values, cause):
    refused = template(CHART, values, check=False)
    assert refused.returncode
    assert cause in refused.stderr


def test_no_default_image_is_in_a_registry_that_anyone_could_own():
    files = [
        path
        for folder in ("charts", "manifests", "pipelines", "components")
        for path in (ROOT / folder).rglob("*.yaml")
    ]
    hosts = {
        host for path in files for host in re.findall(r"([\w./-]+)/handicate-(?:cpu|cuda|operator)\b", path.read_text())
    }
    assert hosts == {"name-your-registry.invalid"}
    [line] = re.findall(r"^kfp .* run submit .*$", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert " image=$REGISTRY/" in line and " cpu_image=$REGISTRY/" in line


def test_every_sample_keeps_its_models_on_a_claim_that_is_made_writable_and_outlives_it():
    samples = {path.stem: objects(path.read_text()) for path in (MANIFESTS / "samples").iterdir()}
    claim, job = samples.pop("volume")
    others = [found for documents in samples.values() for found in documents]
    assert "PersistentVolumeClaim" not in {found["kind"] for found in others}
    pod = job["spec"]["template"]["spec"]
    claims = {found["spec"]["volumeClaimName"] for found in others if found["kind"] == "RefinementRun"}
    assert claims == {claim["metadata"]["name"]} == {pod["volumes"][0]["persistentVolumeClaim"]["claimName"]}
    assert f"USER 65532:{pod['securityContext']['fsGroup']}" in (ROOT / "images/cpu/Containerfile").read_text()


def test_the_alerts_fire_when_they_should_and_use_only_metrics_that_exist(tmp_path):
    rendered = objects(template(CHART, {"metrics": {"alerts": {"enabled": True}}}).stdout)
    (rules,) = (found["spec"] for found in rendered if found["kind"] == "PrometheusRule")
    (tmp_path / "alerts.yaml").write_text(yaml.safe_dump(rules))
    cases = shutil.copy(ROOT / "tests/support/alert_cases.yaml", tmp_path)
    promtool = find_program("promtool", "monitoring", installer="monitoring")
    run(promtool, "check", "rules", tmp_path / "alerts.yaml")
    run(promtool, "test", "rules", cases)
    page = generate_latest(Metrics().registry).decode()
    assert [name for name in re.findall(r"handicate_\w+", str(rules)) if f"# TYPE {name} " not in page] == []


def test_the_gitops_examples_point_at_what_exists():
    argo = objects((MANIFESTS / "argocd" / "applications.yaml").read_text())
    flux = [one["spec"] for one in objects((MANIFESTS / "flux" / "handicate.yaml").read_text())[1:]]
    assert all((ROOT / one["spec"]["source"]["path"]).is_dir() for one in argo)
    template(CHART, argo[0]["spec"]["source"]["helm"]["valuesObject"])
    built = [one for spec in flux for one in objects(run(program("kustomize"), "build", ROOT / spec["path"]).stdout)]
    (check,) = flux[-1]["healthChecks"]
    names = [(one["apiVersion"], one["kind"], one["metadata"]["name"]) for one in built]
    assert (check["apiVersion"], check["kind"], check["name"]) in names


@pytest.mark.parametrize(
    ("observed", "phase", "ready", "expected"),
    [
        (1, "Complete", "True", "Progressing Waiting for the operator"),
        (2, "Pending", "False", "Progressing why"),
        (2, "Running", "False", "Progressing why"),
        (2, "Running", "True", "Healthy why"),
        (2, "Complete", "True", "Healthy why"),
        (2, "Suspended", "True", "Suspended why"),
        (2, "Failed", "False", "Degraded why"),
    ],
)
def test_the_argo_cd_health_check(observed, phase, ready, expected):
    (script,) = yaml.safe_load((MANIFESTS / "argocd" / "health.yaml").read_text())["data"].values()
    conditions = f'{{{{type = "Ready", status = "{ready}", message = "why"}}, {{type = "Failed", message = ""}}}}'
    status = f'{{observedGeneration = {observed}, phase = "{phase}", conditions = {conditions}}}'
    source = f"obj = {{metadata = {{generation = 2}}, status = {status}}}\nh = (function() {script} end)()\n"
    assert run(program("lua"), "-", input=source + 'io.write(h.status, " ", h.message)').stdout == expected


def test_the_operator_imports_neither_the_store_nor_a_model_library():
    code = "import sys, handicate.cli.main, handicate.operator.serve; print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", code).stdout.split())
    assert not loaded & {"torch", "numpy", "datasets", "kfp", "handicate.store"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--kubeflow-url=ml-pipeline:8888"], "must look like"),
        (["--kubeflow-url=http://user:secret@127.0.0.1"], "no credentials"),
        (["--token-file=no-such-file"], "is not a file"),
        (['--placement={"gpu": 1}'], "--placement gpu"),
        (["--placement=gpus: 1"], "JSON"),
    ],
)
def test_bad_options_are_refused_before_anything_is_contacted(cli, monkeypatch, options, cause):
    monkeypatch.setattr("handicate.operator.cluster.Cluster", None)
    result = cli("operator", "--namespace=a", "--kubeflow-url=http://127.0.0.1", *options)
    assert result.code == 2
    assert cause in result.err
    assert "secret" not in result.err


def test_with_no_cluster_the_command_says_so(tmp_path):
    command = (sys.executable, "-m", "handicate", "operator", "--namespace=a", "--kubeflow-url=http://127.0.0.1")
    result = run(*command, env=environment(KUBECONFIG=str(tmp_path / "none")), check=False)
    assert (result.returncode, result.stderr[:31]) == (2, "error: No cluster to talk to: I")


def client(url):
    return kubeflow.Kubeflow(url, None, "trainer", 1, Metrics())


@contextmanager
def answering(status, body):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "body", "reason", "cause"),
    [
        (200, b"<html>Sign in</html>", "KubeflowUnavailable", "did not answer as Kubeflow's API"),
        (200, b"[]", "KubeflowUnavailable", "did not answer as Kubeflow's API"),
        (302, b"", "KubeflowUnavailable", "302"),
        (404, b"no such page", "KubeflowUnavailable", "404"),
        (400, b"\xff", "KubeflowUnavailable", "did not answer as Kubeflow's API"),
        (500, b'{"message": "the database is down"}', "KubeflowUnavailable", "the database is down"),
        (403, b"RBAC: access denied", "KubeflowRefused", "kubeflow.multiUser"),
    ],
)
def test_another_answer_is_never_taken_for_an_empty_list_of_runs(status, body, reason, cause):
    with answering(status, body) as url, pytest.raises(OutageError, match=cause) as raised:
        client(url).find("team", "name")
    assert raised.value.reason == reason


def test_a_silent_kubeflow_meets_a_deadline_and_is_then_left_alone(monkeypatch):
    monkeypatch.setattr(kubeflow, "DEADLINE", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        api = client(f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(OutageError, match="did not answer within 1 s"):
            api.find("team", "name")
    api._silent_until += 3600
    with pytest.raises(OutageError, match="did not answer within 1 s"):  # and not "refused": nothing was sent
        api.find("team", "name")


def test_a_lost_reply_makes_no_second_run(shared):
    def lose_reply(run):
        raise ConnectionError

    with StandIn(shared) as server:
        server.after_create, api = lose_reply, client(server.url)
        with pytest.raises(OutageError, match="cannot be reached"):
            api.create("team", "run", RoundParameters(config="store: a", attempt="first"))
        (found,) = api.find("team", "first")
        assert list(server.runs) == [found.id]
        assert server.runs[found.id]["service_account"] == "trainer"
        assert api.find("team", "firs") == ()
