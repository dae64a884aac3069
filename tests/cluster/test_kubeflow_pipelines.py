"""The compiled pipelines: what they declare, and what they do under kfp.local."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from kubeflow_helpers import BY_LENGTH, ROOT, config_text, fill_volume
from kubeflow_server import Kubeflow, Local

from handicate.kubeflow.contract import RoundParameters, round_spec
from handicate.store import lease
from handicate.store.store import Store
from handicate.store.writer import writing

PIPELINES = ("round", "round-no-volume", "refine", "refine-no-volume")
SIX = ["curate", "sample", "judge", "train", "gate", "publish"]
NODES = {"node_selector": {"pool": "gpu"}, "tolerations": [{"key": "gpu", "operator": "Exists"}]}
PLACE = {"image": "big", "cpu_image": "small", "gpus": 63, "gpu_type": "amd.com/gpu", "cpus": 8, "memory": "64Gi"}
PLACE |= NODES | {"volume": "claim"}
MOUNTS = {
    "/data": {"name": "claim", "optional": False},
    "/data/files": {"name": "handicate-files", "optional": True},
    "/etc/handicate/secrets": {"name": "handicate-secrets", "optional": True},
}
# A light pod goes where the heavy ones do, as it may be the first to mount the claim.
LIGHT_POD = {"image": "small", "cpu": "1", "memory": "2Gi", "gpus": {}, "mounts": MOUNTS} | NODES
HEAVY_POD = LIGHT_POD | {"image": "big", "cpu": "8", "memory": "64Gi", "gpus": {"amd.com/gpu": 63}}


def load(name):
    documents = yaml.load_all((ROOT / f"pipelines/{name}.yaml").read_bytes(), yaml.CSafeLoader)
    return dict(zip(("pipeline_spec", "platform_spec"), documents, strict=True))


def leaves(spec, component=None):
    """Every task that gets a pod, once for each time that it can run."""
    for task in (component or spec["root"])["dag"]["tasks"].values():
        inner = spec["components"][task["componentRef"]["name"]]
        yield from leaves(spec, inner) if "dag" in inner else [(inner["executorLabel"].split("-")[1], task)]


def execute(shared, folder, pipeline, **parameters):
    """Run a pipeline to its end. Returns its state, its pods and its log."""
    with Kubeflow(shared, execute=(local := Local(folder))) as kubeflow:
        body = {"display_name": "test", "pipeline_spec": load(pipeline), "runtime_config": {"parameters": parameters}}
        _, run = kubeflow.respond("POST", "/apis/v2beta1/runs", "", json.dumps(body))
        return kubeflow.wait(run["run_id"])["state"], local.pods(run), local.log(run)


def test_the_compiled_files_are_not_stale():
    done = subprocess.run([sys.executable, "-m", "pipelines.compile", "--check"], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("volume", ["claim", ""])
def test_the_operator_gives_exactly_the_parameters_that_round_takes(volume):
    inputs = round_spec(volume=bool(volume))["pipeline_spec"]["root"]["inputDefinitions"]["parameters"]
    assert set(inputs) == set(RoundParameters(config="", volume=volume).arguments())


@pytest.mark.parametrize("name", PIPELINES)
def test_the_form_is_filled_in_and_tasks_are_retried_and_never_cached(name):
    spec = (both := load(name))["pipeline_spec"]
    inputs = spec["root"]["inputDefinitions"]["parameters"]
    assert all(one["description"] for one in inputs.values())
    assert [key for key, one in inputs.items() if "defaultValue" not in one] == ["config"]
    assert ("pvcMount" in json.dumps(both["platform_spec"])) == ("no-volume" not in name)
    tasks = list(leaves(spec))
    assert [step for step, _ in tasks].count("train") == (10 if "refine" in name else 1)
    for step, task in tasks:
        assert not task["cachingOptions"].get("enableCache")
        if step != "plan":
            assert "policy" not in task["retryPolicy"]  # Kubeflow 2.17 refuses a run that has this field
            retry = {key: float(str(value).rstrip("s")) for key, value in task["retryPolicy"].items()}
            waits = [retry["backoffDuration"] * retry["backoffFactor"] ** n for n in range(int(retry["maxRetryCount"]))]
            assert sum(waits) > lease.SECONDS and retry["backoffMaxDuration"] >= 7 * 24 * 3600


@pytest.mark.parametrize("name", PIPELINES)
def test_every_reference_resolves_within_its_own_graph(name):
    """As the backend demands. kfp.local also looks in the graphs around it."""
    spec, platform = load(name).values()
    settings = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    for graph in [one for one in (spec["root"], *spec["components"].values()) if "dag" in one]:
        declared, tasks = graph["inputDefinitions"]["parameters"], graph["dag"]["tasks"]
        for task in tasks.values():
            inner, given = spec["components"][task["componentRef"]["name"]], task["inputs"]["parameters"]
            label = inner.get("executorLabel")
            text = json.dumps([task, settings.get(label), spec["deploymentSpec"]["executors"].get(label)])
            assert set(re.findall(r'"componentInputParameter": "(.+?)"', text)) <= set(declared)
            assert set(re.findall(r'"producerTask": "(.+?)"', text)) <= set(tasks)
            assert set(re.findall(r"inputs\.parameter(?:s|_values)\['(.+?)'\]", text)) <= set(given)
            assert set(inner["inputDefinitions"]["parameters"]) <= set(given)


def test_the_readme_line_runs_two_real_rounds_that_decide_as_handicate_run_does(shared, tmp_path):
    [line] = re.findall(r"^kfp .* run submit .*$", (ROOT / "README.md").read_text(), re.MULTILINE)
    for name in ("volume", "laptop"):
        shutil.copytree(ROOT / "handicate/cli/starter", tmp_path / name / "files")
        (tmp_path / name / "files/reward.py").write_text(BY_LENGTH)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "REGISTRY": "mine"}
    # So that both rounds are kept, and the rewards in GRPO's groups differ.
    lenient = "eval.tolerance: 1\neval.guards: []\ntrain.watch: false\nreward.function: files/reward.py:reward\n"
    (config := tmp_path / "examples/kubeflow.yaml").parent.mkdir()
    config.write_text((ROOT / "examples/kubeflow.yaml").read_text() + lenient)
    (tmp_path / "pipelines").symlink_to(ROOT / "pipelines")

    with Kubeflow(shared, execute=(local := Local(tmp_path / "volume", forked=True))) as kubeflow:
        line, changes = re.subn(r"--endpoint \S+", f"--endpoint {kubeflow.url}", line)
        assert changes == 1
        subprocess.run(["bash", "-c", line], cwd=tmp_path, env=env | {"HOME": str(tmp_path)}, check=True)
        [run] = kubeflow.runs.values()
        assert kubeflow.wait(run["run_id"])["state"] == "SUCCEEDED", local.log(run)
    config = shutil.copy(config, tmp_path / "laptop")
    subprocess.run([sys.executable, "-m", "handicate", "run", config], check=True)

    piped, direct = (Store(tmp_path / name / "first-run").ledger() for name in ("volume", "laptop"))
    compared = {"outcome", "reason", "score", "delta", "interval", "parent", "adapter", "scores", "signatures"}
    assert [(result.outcome, result.parent) for result in piped.rounds] == [("kept", 0), ("kept", 1)]
    assert all(result.figures["train"]["grpo_steps"] == 2 and min(result.curves["tied"]) < 1 for result in piped.rounds)
    assert [one.model_dump(include=compared) for one in piped.rounds] == [
        one.model_dump(include=compared) for one in direct.rounds
    ]
    assert piped.lease is None and not list((tmp_path / "volume/first-run").glob("scratch/*"))

    pods = local.pods(run)
    assert [pod["step"] for pod in pods] == ["plan", *SIX, *SIX, "finish"]
    assert {pod["step"] for pod in pods if pod["memory"] == "2Gi"} == {"plan", "publish", "finish"}
    assert {pod["image"] for pod in pods} == {"mine/handicate-cpu:0.1.0"}
    shown = [path for path in (local.output(run) / "artifacts").rglob("*") if path.is_file()]
    texts = {path: path.read_text() for path in shown}
    assert any(text.startswith("## Round 2: train") for text in texts.values())
    assert any(path.name == "report" and "</html>" in text for path, text in texts.items())
    assert any('"champion_score"' in text for path, text in texts.items() if path.name == "executor_output.json")
    raw = [sentence.strip() for sentence in (tmp_path / "volume/files/corpus.md").read_text().split(".")[:-1]]
    assert not [one for one in raw if one in "".join([*texts.values(), local.log(run)])]


def test_a_round_that_the_store_holds_asks_for_no_gpu(shared, tmp_path):
    state, pods, log = execute(shared, fill_volume(tmp_path), "round", config=config_text(), number=2)
    assert state == "SUCCEEDED", log
    assert [(pod["step"], pod["gpus"]) for pod in pods] == [
        (step, {}) for step in ("plan", "curate", "publish", "finish")
    ]
    assert len(Store(tmp_path / "store").ledger().rounds) == 3


def test_refine_stops_when_the_corpus_runs_out_and_takes_no_gpu_to_find_that(shared, tmp_path):
    config = config_text(rounds=9, curate__style="open-book")
    state, pods, log = execute(shared, fill_volume(tmp_path), "refine", config=config, **PLACE)
    assert state == "SUCCEEDED", log
    assert Store(tmp_path / "store").ledger().exhausted
    assert pods == [{"step": step} | LIGHT_POD for step in ("plan", "curate", "publish", "finish")]


def test_a_step_without_its_gpus_fails_the_run_and_the_exit_handler_cleans_up(shared, tmp_path):
    raw = fill_volume(tmp_path) / "store/scratch/round-0004/curate.json"
    raw.parent.mkdir(parents=True)
    raw.write_text("left by an earlier try")
    with writing(Store(tmp_path / "store"), "mine") as writer:
        writer.hand_on = True
    state, pods, log = execute(shared, tmp_path, "round", config=config_text(), number=4, attempt="mine", **PLACE)
    assert state == "FAILED" and "error: This step asked for 63 GPU(s)" in log
    assert pods == [{"step": "plan"} | LIGHT_POD, {"step": "curate"} | HEAVY_POD, {"step": "finish"} | LIGHT_POD]
    assert Store(tmp_path / "store").ledger().lease is None and not raw.parent.exists()
