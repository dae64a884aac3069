"""A TrainJob's own command on two nodes, which are network namespaces joined to nothing but each other. Needs root."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import yaml
from control_plane import cluster_fixture, program, run, wait_for  # noqa: F401
from helpers import PROMPTS, write_jsonl, write_project
from kubeflow_helpers import BY_LENGTH
from safetensors.torch import load
from toys import toy_fixture  # noqa: F401
from train_jobs import in_step, trainer_space_fixture  # noqa: F401

from handicate import loop
from handicate.config import load_config
from handicate.kubeflow.contract import Placement
from handicate.kubeflow.tasks import Attempt
from handicate.steps.outputs import Trained, adapter_folder, checkpoint_file
from handicate.store.store import Store

ADDRESSES = ("192.0.2.1", "192.0.2.2")


class Node:
    """A pod, whose container is started again when it fails."""

    def __init__(self, rank, folder, stack):
        self.rank, self.folder, self.starts, self.container = rank, folder, 0, None
        self.network = subprocess.Popen(
            [program("unshare"), "--net", "sh", "-c", "echo; exec sleep infinity"], stdout=subprocess.PIPE
        )
        stack.callback(self.stop)
        self.network.stdout.readline()
        self.enter = [program("nsenter"), f"--target={self.network.pid}", "--net"]

    def start(self, job):
        name, trainer = job["metadata"]["name"], job["spec"]["trainer"]
        hosts = [f"{name}-node-0-{rank}" for rank in range(2)]
        lines = [f"{address} {host}.{name} {host}" for address, host in zip(ADDRESSES, hosts, strict=True)]
        (self.folder / "hosts").write_text("\n".join(["127.0.0.1 localhost", *lines, ""]))
        variables = {
            "PET_NNODES": str(trainer["numNodes"]),
            "PET_NPROC_PER_NODE": str(trainer["numProcPerNode"]),
            "PET_NODE_RANK": str(self.rank),
            "PET_MASTER_ADDR": f"{hosts[0]}.{name}",
            "PET_MASTER_PORT": "29500",
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        contained = ["unshare", "--mount", "--uts", "--pid", "--kill-child", "--mount-proc"]
        setup = f'mount --bind {self.folder}/hosts /etc/hosts && hostname {hosts[self.rank]} && exec "$@"'
        command = [*self.enter, *contained, "sh", "-c", setup, "sh", *trainer["command"], *trainer["args"]]
        with (self.folder / f"node-{self.rank}.log").open("ab") as log:
            self.container = subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log)
        self.starts += 1

    def restart_if_failed(self, job):
        assert self.starts < 6, (self.folder / f"node-{self.rank}.log").read_text()[-4000:]
        if self.container is None or self.container.poll():
            self.start(job)

    def stop(self):
        for process in filter(None, (self.container, self.network)):
            process.kill()
            process.wait()


@pytest.fixture
def nodes(tmp_path):
    if os.geteuid():
        pytest.skip("network namespaces need root")
    with ExitStack() as stack:
        pair = [Node(rank, tmp_path, stack) for rank in range(2)]
        run(*pair[0].enter, "ip", "link", "add", "eth0", "type", "veth", "peer", "eth0", "netns", pair[1].network.pid)
        for node, address in zip(pair, ADDRESSES, strict=True):
            run(
                *node.enter, "sh", "-c", f"ip address add {address}/24 dev eth0; ip link set eth0 up; ip link set lo up"
            )
        yield pair


def learned(store):
    """The train step's output, and the LoRA's B matrices, which start at zero."""
    trained = Trained.load(store, 1)
    weights = load(store.adapter(trained.adapter, adapter_folder(1)).weights)
    return trained, torch.cat([weights[name].flatten() for name in sorted(weights) if "lora_B" in name])


def test_four_processes_on_two_nodes_outlive_a_kill_and_give_the_adapter_of_one(trainer_space, nodes, toy, tmp_path):
    settings = {"policy.model": str(toy), "judge.enabled": False, "corpus.source": None, "chat.weight": 0.5}
    settings |= {"prompts.source": "prompts.jsonl", "reward.function": "reward.py:reward", "prompts.per_round": 8}
    train = {"steps": 6, "prompts_per_step": 4, "distill_epochs": 12, "checkpoint_seconds": 0, "watch": False}
    # The toy's 49,152 tokens are about equally likely. At a higher temperature, rounding alone would change samples.
    train |= {"sampled_tasks": 8, "temperature": 0.15, "revisions": 1, "learning_rate": 1e-3}
    project = write_project(tmp_path, settings | {"train": train})
    write_jsonl(
        tmp_path / "prompts.jsonl", [row | {"prompt": f"{n}. {row['prompt']}"} for row in PROMPTS[:3] for n in range(3)]
    )
    (tmp_path / "reward.py").write_text(BY_LENGTH)
    for step in ("curate", "sample", "judge"):
        loop.step(load_config(project), step, 1)
    shutil.copytree(tmp_path / "store", tmp_path / "alone")
    loop.step(load_config(project, [f"store={tmp_path / 'alone'}"]), "train", 1)

    config = yaml.safe_load(project.read_text())
    config["train"] |= {"nodes": 2, "gpus": 2}
    shown = SimpleNamespace(path=tmp_path / "artifact", metadata={})
    store = Store(tmp_path / "store")

    def train_step():
        Attempt(yaml.safe_dump(config), "a", "").step(
            "train", 1, shown, shown, "0", Placement(gpus=0).model_dump_json()
        )

    with in_step(trainer_space, train_step, HANDICATE_DATA=str(tmp_path)) as (job, result):

        def running_until(condition):
            for node in nodes:
                node.restart_if_failed(job)
            return condition()

        def has_saved_a_step():
            return b"distill_loss" in (store.files.read(checkpoint_file(1)) or b"") or result.done()

        wait_for(lambda: running_until(has_saved_a_step), "a checkpoint", 600)
        assert not result.done(), result.result()
        nodes[1].container.kill()
        wait_for(lambda: running_until(result.done), "the train step", 600)
        result.result()

    assert re.search(r"resuming after \d+ distillation step", (tmp_path / "node-0.log").read_text())
    (together, weights), (alone, expected) = learned(store), learned(Store(tmp_path / "alone"))
    assert together.figures["grpo_steps"] == alone.figures["grpo_steps"] == 6 and max(together.curves["tied"]) < 1
    print(f"They differ by {(weights - expected).norm() / expected.norm():.1e} of the update.")
    assert (weights - expected).norm() < 1e-3 * expected.norm()
