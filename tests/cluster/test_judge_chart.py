"""charts/vllm-judge, rendered by helm and then given to a real API server and scheduler."""

import json
import os
import re
import sys

import pytest
import yaml
from control_plane import ROOT, cluster_fixture, objects, program, run, template, wait_for  # noqa: F401
from servers import http_server

from handicate.config.schema import JudgeConfig

CHART = ROOT / "charts" / "vllm-judge"
GPU_TAINT = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}
EVERYTHING = {
    "model": {"name": "org/judge", "revision": "1234e56", "servedName": "no: yes", "trustRemoteCode": True},
    "gpu": {"count": 2, "memoryUtilization": 0.85},
    "apiKey": {"existingSecret": "keys"},
    "hfToken": {"existingSecret": "hub", "key": "token"},
    "cache": {"persistent": True, "accessMode": "ReadWriteMany", "storageClass": "shared"},
    "autoscaling": {"enabled": True, "metric": "vllm:kv_cache_usage_perc", "target": 0.8},
    "disruptionBudget": {"maxUnavailable": "25%"},
    "nodeSelector": {"pool": "gpu"},
    "topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": {}}
    ],
    "runtimeClassName": "nvidia",
    "priorityClassName": "high",
    "image": {"digest": "sha256:" + "0" * 64},
    "imagePullSecrets": [{"name": "registry"}],
    "service": {"port": 80, "annotations": {"owner": "ml"}},
    "extraArgs": ["--quantization=fp8"],
    "extraEnv": [{"name": "HF_HUB_OFFLINE", "value": "1"}],
    "podLabels": {"team": "ml", "app.kubernetes.io/name": "other"},
    "podAnnotations": {"sidecar.istio.io/inject": "false"},
}
SPARSE = {
    "cache": {"existingClaim": "models"},
    "probes": {"generate": False},
    "networkPolicy": {"enabled": False},
    "disruptionBudget": {"enabled": False},
    "resources": None,
    "tolerations": [],
}


def render(values=None, *arguments):
    return {found["kind"]: found for found in objects(template(CHART, values, *arguments).stdout)}


def pod_of(rendered):
    return rendered["Deployment"]["spec"]["template"]


def container_of(rendered):
    return pod_of(rendered)["spec"]["containers"][0]


def test_chart_lints_and_renders_the_same_bytes_twice():
    run(program("helm"), "lint", "--strict", CHART)
    values = EVERYTHING | {"serviceMonitor": {"enabled": True}}
    assert template(CHART, values).stdout == template(CHART, values).stdout


def test_defaults_serve_the_default_judge_safely():
    rendered = render()
    pod, container = pod_of(rendered)["spec"], container_of(rendered)
    assert set(rendered) == {"Deployment", "Service", "NetworkPolicy", "PodDisruptionBudget"}
    assert f"--served-model-name={JudgeConfig().model}" in container["args"]
    assert pod["enableServiceLinks"] is False and pod["automountServiceAccountToken"] is False
    assert container["startupProbe"]["periodSeconds"] * container["startupProbe"]["failureThreshold"] >= 15 * 60

    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    mounted = {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}
    env = {entry["name"]: entry["value"] for entry in container["env"]}
    assert mounted["/dev/shm"]["emptyDir"]["medium"] == "Memory"
    assert env["USER"] and env["HOME"] in mounted
    assert rendered["NetworkPolicy"]["spec"]["ingress"][0]["from"] == [{"podSelector": {}}]


def test_no_istio_sidecar_stands_between_the_steps_and_the_judge():
    for values in ({}, EVERYTHING):
        assert pod_of(render(values))["metadata"]["labels"]["sidecar.istio.io/inject"] == "false"


def test_every_flag_is_one_that_vllm_has(shared):
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    known = set(json.loads((shared / "contracts" / f"vllm-{version}-serve-flags.json").read_text()))
    used = {argument.partition("=")[0] for argument in container_of(render(EVERYTHING))["args"][1:]}
    assert used <= known
    # No branch of the templates holds a flag that these values failed to reach.
    written = "".join(path.read_text() for path in (CHART / "templates").glob("_*"))
    assert set(re.findall(r'^- (?:\{\{ printf ")?(--[a-z-]+)', written, re.MULTILINE)) == used - {"--quantization"}


def test_gpus_match_the_tensor_parallel_size_and_keys_come_from_secrets():
    container = container_of(render(EVERYTHING, "--set", "model.maxLength=1048576"))
    assert container["resources"]["limits"] == {"nvidia.com/gpu": 2, "memory": "48Gi"}
    assert {"--tensor-parallel-size=2", "--max-model-len=1048576", "--revision=1234e56"} <= set(container["args"])
    secrets = {entry["name"]: entry["valueFrom"]["secretKeyRef"] for entry in container["env"] if "valueFrom" in entry}
    assert secrets == {
        "VLLM_API_KEY": {"name": "keys", "key": JudgeConfig().api_key_env},
        "HF_TOKEN": {"name": "hub", "key": "token"},
    }


def test_every_selector_finds_its_target_and_prometheus_is_admitted():
    rendered = render(EVERYTHING | {"serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}}})
    specs = {kind: found["spec"] for kind, found in rendered.items()}
    for selector in (
        specs["Service"]["selector"],
        specs["PodDisruptionBudget"]["selector"]["matchLabels"],
        specs["NetworkPolicy"]["podSelector"]["matchLabels"],
    ):
        assert selector and selector.items() <= pod_of(rendered)["metadata"]["labels"].items()
    monitor = specs["ServiceMonitor"]
    assert monitor["selector"]["matchLabels"].items() <= rendered["Service"]["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] == specs["Service"]["ports"][0]["name"]
    assert rendered["ServiceMonitor"]["metadata"]["labels"]["release"] == "prometheus"
    (rule,) = specs["NetworkPolicy"]["ingress"]
    assert rule["ports"][0]["port"] == container_of(rendered)["ports"][0]["containerPort"]
    assert {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}} in rule["from"]


@pytest.mark.parametrize(("target", "kept"), [("4", "4"), ("0.8", "800m")])
def test_autoscaling_gives_gitops_nothing_to_fight_over(target, kept):
    rendered = render(None, "--set", f"autoscaling.enabled=true,autoscaling.target={target}")
    assert "replicas" not in rendered["Deployment"]["spec"]
    assert rendered["HorizontalPodAutoscaler"]["spec"]["metrics"][0]["pods"]["target"]["averageValue"] == kept


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"replica": 2}, "replica"),
        ({"gpu": {"count": 0}}, "gpu/count"),
        ({"gpu": {"memoryUtilization": 90}}, "gpu/memoryUtilization"),
        ({"apiKey": "secret"}, "apiKey"),
        ({"networkPolicy": {"from": []}}, "networkPolicy/from"),
        ({"replicas": 2, "cache": {"persistent": True}}, "ReadWriteMany"),
        ({"autoscaling": {"enabled": True}, "cache": {"persistent": True}}, "ReadWriteMany"),
        ({"autoscaling": {"enabled": True, "minReplicas": 5}}, "minReplicas is over"),
        ({"resources": {"limits": {"nvidia.com/gpu": 2}}}, "Set gpu.count"),
        ({"extraArgs": ["--tensor_parallel_size", "2"]}, "Set gpu.count"),
        ({"extraArgs": ["--api-key=secret"]}, "Set apiKey.existingSecret"),
    ],
)
def test_bad_values_are_refused_by_name(values, message):
    refused = template(CHART, values, check=False)
    assert refused.returncode and message in refused.stderr


def test_liveness_probe_needs_a_real_completion():
    _, *arguments, _, model = container_of(render(EVERYTHING))["livenessProbe"]["exec"]["command"]
    seen = []

    def respond(request, body):
        seen.append((request.path, json.loads(body)))
        return (200 if request.headers["Authorization"] == "Bearer right" else 401), b"{}"

    with http_server(respond) as url:
        probe = (sys.executable, *arguments, url.rpartition(":")[2], model)
        codes = [run(*probe, env=os.environ | {"VLLM_API_KEY": key}, check=False).returncode for key in ("right", "no")]
    assert codes == [0, 1]
    assert seen[0] == ("/v1/completions", {"model": "no: yes", "prompt": "1", "max_tokens": 1})


@pytest.mark.parametrize("values", [{}, EVERYTHING, SPARSE], ids=["defaults", "everything", "sparse"])
def test_server_side_dry_run_passes_at_the_restricted_level(cluster, values):
    namespace = cluster.namespace("dry")
    cluster.dry_run(template(CHART, values, release="a.very-long-name" * 3, namespace=namespace).stdout, namespace)


def test_the_dry_run_would_catch_a_root_pod(cluster):
    rendered = template(CHART, {"podSecurityContext": {"runAsUser": 0}}, namespace=cluster.namespace("dry"))
    assert "violate PodSecurity" in cluster.dry_run(rendered.stdout, "dry", check=False).stderr


def test_scheduler_places_restricted_pods_on_the_gpu_pool_and_an_upgrade_needs_no_spare_gpu(cluster):
    cluster.node("cpu", {"pool": "gpu"})
    cluster.node("other-pool", {"pool": "training"}, [GPU_TAINT], gpus=8)
    cluster.node("gpu", {"pool": "gpu"}, [GPU_TAINT], gpus=4)
    namespace = cluster.namespace("judge")
    release = ("judge", CHART, "--namespace", namespace, "--set", "nodeSelector.pool=gpu,gpu.count=2,replicas=2")

    def pods():
        return cluster.get("pods", "--namespace", namespace)["items"]

    def placed():
        # With no kubelet, nothing ends a pod that is being deleted.
        for pod in (found := pods()):
            if "deletionTimestamp" in pod["metadata"]:
                cluster.kubectl("delete", "pod", pod["metadata"]["name"], "-n", namespace, "--force", check=False)
        return [pod["spec"] for pod in found if "nodeName" in pod["spec"]]

    notes = cluster.helm("install", *release).stdout
    assert "url: http://judge-vllm-judge.judge.svc:8000/v1" in notes
    wait_for(lambda: len(placed()) == 2, "both replicas to be scheduled")
    assert [pod["nodeName"] for pod in placed()] == ["gpu", "gpu"]

    for pod in pods():
        ready = json.dumps({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})
        cluster.kubectl("patch", "pod", pod["metadata"]["name"], "-n", namespace, "--subresource=status", "-p", ready)
    cluster.helm("upgrade", *release, "--set", "model.name=org/next")
    wait_for(lambda: any(pod["containers"][0]["args"][0] == "org/next" for pod in placed()), "the new pod's place")


def test_without_the_toleration_the_pod_stays_off_the_tainted_node(cluster):
    cluster.node("tainted", {"pool": "only"}, [GPU_TAINT], gpus=1)
    namespace = cluster.namespace("intolerant")
    cluster.apply(template(CHART, {"tolerations": [], "nodeSelector": {"pool": "only"}}, namespace=namespace).stdout)

    def conditions():
        return [c for pod in cluster.get("pods", "-n", namespace)["items"] for c in pod["status"].get("conditions", [])]

    (scheduled,) = wait_for(conditions, "the scheduler's answer")
    assert scheduled["reason"] == "Unschedulable" and "untolerated taint" in scheduled["message"]
