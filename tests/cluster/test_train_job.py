"""The TrainJob of a train step, on a real API server. `tests/long/test_nodes.py` runs its command."""

import json
import threading

import pytest
from control_plane import cluster_fixture, wait_for  # noqa: F401
from helpers import write_project
from train_jobs import in_step, set_condition, trainer_space_fixture  # noqa: F401

from handicate.config import load_config
from handicate.errors import HandicateError, InputError
from handicate.kubeflow import train_job
from handicate.kubeflow.contract import Placement
from handicate.kubeflow.train_jobs import TrainJobs
from handicate.progress import log
from handicate.steps.worker import own_gpu

PLACE = Placement(
    image="steps.invalid/cuda", gpus=2, node_selector={"pool": "gpu"}, tolerations=[{"operator": "Exists"}]
)
ARGUMENTS = ["/data/$(HOME)", "scratch/round-0001/workers/1"]


@pytest.fixture
def config(tmp_path):
    train = {"nodes": 3, "gpus": 2, "prompts_per_step": 6, "queue": "team-a"}
    return load_config(write_project(tmp_path, {"train": train}))


def test_the_server_keeps_every_field_and_the_nodes_pass_the_restricted_level(cluster, trainer_space, config):
    reported = threading.Event()
    with in_step(trainer_space, lambda: TrainJobs(config, PLACE).run(ARGUMENTS, reported.is_set)) as (job, result):
        reported.set()
        result.result(60)
    parent = trainer_space.get("pod", "train-step")
    trainer_space.kubectl(
        "create",
        "--dry-run=server",
        "--validate=strict",
        "--filename=-",
        input=json.dumps(train_job.manifest(config, PLACE, ARGUMENTS, parent)),
    )
    trainer = job["spec"]["trainer"]
    assert (trainer["numNodes"], trainer["numProcPerNode"], trainer["args"][1]) == (3, 2, "/data/$$(HOME)")
    assert trainer["resourcesPerNode"]["limits"] == {"nvidia.com/gpu": "2"}
    assert job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "team-a"
    assert job["metadata"]["ownerReferences"][0]["uid"] == parent["metadata"]["uid"]

    (nodes,) = job["spec"]["runtimePatches"][0]["trainingRuntimeSpec"]["template"]["spec"]["replicatedJobs"]
    pod = nodes["template"]["spec"]["template"]
    assert pod["metadata"]["labels"]["pipeline/runid"] == "run-1"
    assert (pod["spec"]["serviceAccountName"], pod["spec"]["nodeSelector"]) == ("pipeline-runner", {"pool": "gpu"})
    pod["metadata"]["name"] = "node"
    pod["spec"]["containers"][0] |= {"image": trainer["image"], "resources": trainer["resourcesPerNode"]}
    cluster.dry_run({"apiVersion": "v1", "kind": "Pod"} | pod, trainer_space.name)
    assert trainer_space.get("trainjobs")["items"] == []


def test_a_queued_job_is_waited_for_and_a_failed_one_is_no_bad_input(trainer_space, config, monkeypatch):
    lines = []
    monkeypatch.setattr(log, "info", lambda text, *values: lines.append(text % values))
    trainer_space.kubectl(
        "create", "--filename=-", input=json.dumps(train_job.manifest(config, PLACE, ["left behind"], None))
    )
    with in_step(trainer_space, lambda: TrainJobs(config, PLACE).run(ARGUMENTS, lambda: False)) as (job, result):
        assert len(trainer_space.get("trainjobs")["items"]) == 1
        set_condition(trainer_space, job, "Suspended", "Suspended")
        wait_for(lambda: "waits for its queue" in lines[-1], "the step to say so")
        set_condition(trainer_space, job, "Failed", "BackoffLimitExceeded")
        with pytest.raises(HandicateError, match="BackoffLimitExceeded") as caught:
            result.result(60)
    assert not isinstance(caught.value, InputError) and trainer_space.get("trainjobs")["items"] == []


def test_an_account_without_the_right_is_told_so(cluster, trainer_space, config, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig_for("default", trainer_space.name)))
    with pytest.raises(InputError, match="the chart's Role"):
        TrainJobs(config, PLACE).run(ARGUMENTS, lambda: False)


def test_outside_the_pipelines_several_nodes_are_refused_before_any_work(cli, config, tmp_path):
    refused = cli("run", tmp_path / "handicate.yaml")
    assert refused.code == 2 and "only the Kubeflow pipelines" in refused.err and not (tmp_path / "store").exists()


def test_a_worker_takes_its_gpu_from_those_of_its_node():
    assert [own_gpu(1, visible) for visible in (None, "4,5", "")] == ["1", "5", ""]
