"""A real API server with Trainer's CRD, and a train step's pod. The tests play Trainer's controller and the kubelet."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import pytest
from control_plane import wait_for
from kubeflow_helpers import step_pod
from operator_helpers import Space

from handicate.kubeflow import train_jobs


@pytest.fixture(scope="module", name="trainer_space")
def trainer_space_fixture(cluster, shared):
    space = Space(cluster, "training", "pipeline-runner")
    cluster.kubectl("apply", "--server-side", "--filename", shared / "contracts/trainer-2.3.0-trainjobs.crd.yaml")
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all", "--timeout=120s")
    pod = step_pod("train-step", "train", "run-1")
    pod["spec"]["serviceAccountName"] = "pipeline-runner"
    space.apply(pod)
    return space


@contextmanager
def in_step(space, work, **variables):
    """Do the work as the step's pod would, with the chart's rights. Yield its TrainJob, and the result's future."""
    variables |= {"KUBECONFIG": str(space.steps), "KFP_POD_NAME": "train-step"}
    before = {job["metadata"]["name"] for job in space.get("trainjobs")["items"]}

    def new_job():
        assert not result.done(), result.result()
        return next((job for job in space.get("trainjobs")["items"] if job["metadata"]["name"] not in before), None)

    with (
        mock.patch.dict(os.environ, variables),
        mock.patch.object(train_jobs, "POLL_SECONDS", 0.2),
        ThreadPoolExecutor() as pool,
    ):
        result = pool.submit(work)
        try:
            yield wait_for(new_job, "a TrainJob"), result
        finally:
            if not result.done():  # which ends the step's wait
                space.kubectl("delete", "trainjobs", "--all")


def set_condition(space, job, kind, reason):
    condition = {
        "type": kind,
        "status": "True",
        "reason": reason,
        "message": "So it is",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    }
    patch = json.dumps({"status": {"conditions": [condition]}})
    space.kubectl(
        "patch", "trainjob", job["metadata"]["name"], "--subresource=status", "--type=merge", "--patch", patch
    )
