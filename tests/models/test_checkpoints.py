"""Training that is stopped, resumed, watched or shared must give what one plain process gives."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from one_rank import CONFIG, gradients
from parts import resources_with, train
from toys import GAMES, GUESSING, guesser, solved_games, toy_fixture  # noqa: F401

from handicate.stopping import Terminated
from handicate.store.store import Store
from handicate.training.checkpoint import Checkpoints
from handicate.training.loop import TrainingLoop
from handicate.training.stages import grpo as grpo_module

THREE = CONFIG.model_copy(update={"steps": 3, "distill_epochs": 3})
CHECKPOINTS = 8
"""One after each of six steps, and one at the end of each of two stages."""


def trained(toy, checkpoint=None, save=None, seconds=0, config=THREE, stamp=""):
    agent = guesser(toy)
    loop = TrainingLoop(agent.policy, checkpoints=Checkpoints(save, seconds, stamp))
    loop.resume(checkpoint)
    resources = resources_with(agent=agent, train=config)
    state = train(resources, ["distillation", "grpo"], tasks=GAMES, sampled=solved_games(agent), loop=loop)
    return agent.policy.adapter().digest, state.figures(), state.curves["grpo"], state.curves["distillation"]


@pytest.fixture(scope="module")
def unbroken(toy):
    saved = []
    return trained(toy, save=saved.append), saved


@pytest.mark.parametrize("index", range(CHECKPOINTS))
def test_every_checkpoint_leads_to_the_same_weights_figures_and_curves(toy, unbroken, index):
    expected, saved = unbroken
    later = []
    assert trained(toy, saved[index], later.append) == expected
    assert len(later) == CHECKPOINTS - 1 - index and expected[1]["tied_share"] < 1


def test_a_damaged_checkpoint_means_starting_again(toy, unbroken):
    expected, saved = unbroken
    flipped = bytearray(saved[3])
    flipped[len(flipped) // 2] ^= 1
    assert trained(toy, bytes(flipped)) == expected


def test_a_checkpoint_from_other_inputs_means_starting_again(toy, unbroken):
    later = []
    trained(toy, unbroken[1][3], later.append, stamp="other")
    assert len(later) == CHECKPOINTS


def test_sigterm_saves_at_the_end_of_the_step_though_no_checkpoint_is_due(toy, unbroken, monkeypatch):
    saved, measure = [], grpo_module.measure
    with monkeypatch.context() as patch, pytest.raises(Terminated):
        patch.setattr(grpo_module, "measure", lambda groups: signal.raise_signal(signal.SIGTERM) or measure(groups))
        trained(toy, save=saved.append, seconds=1e9)
    later = []
    assert len(saved) == 1 and trained(toy, saved[0], later.append) == unbroken[0]
    assert len(later) == 3, "two more steps, and the end of the stage"


def test_the_watch_stops_training_and_a_resumed_run_stays_stopped(toy, monkeypatch):
    monkeypatch.setattr(grpo_module, "reason_to_stop", lambda curves: "gamed" if len(curves["reward"]) == 2 else None)
    saved = []
    stopped = trained(toy, save=saved.append)
    assert stopped[1]["grpo_steps"] == 2 and trained(toy, saved[-2]) == trained(toy, saved[-1]) == stopped
    assert trained(toy, config=THREE.model_copy(update={"watch": False}))[1]["grpo_steps"] == 3


def test_curves_reach_tensorboard(toy, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    config = THREE.model_copy(update={"report_to": ("tensorboard",), "log_dir": str(tmp_path)})
    curves = trained(toy, config=config)[2]
    (file,) = (tmp_path / "round-1").rglob("events.out.*")
    events = EventAccumulator(str(file)).Reload()
    logged = events.Scalars("train/handicate/reward")
    assert [event.step for event in logged] == [1, 2, 3]
    assert [event.value for event in logged] == pytest.approx(curves["reward"])
    assert {"train/loss", "train/grad_norm", "train/reward"} <= set(events.Tags()["scalars"])


def test_two_gloo_processes_give_the_gradient_of_one(toy, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    member = Path(__file__).parents[1] / "support" / "one_rank.py"
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*torchrun, "--nproc-per-node=2", member, toy, tmp_path], check=True, env=environment)
    alone, first, second = gradients(toy), *(torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert len(alone) == 2
    for expected, one, other in zip(alone, first, second, strict=True):
        assert torch.equal(one, other) and expected.norm() > 0 and (one - expected).norm() < 1e-4 * expected.norm()


def test_one_setting_trains_a_round_under_torchrun(toy, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    config = {"store": "store", "preset": "tiny", "rounds": 1, "policy.model": str(toy)}
    config |= {"environment.name": GUESSING.name, "environment.max_turns": 3, "train.prompts_per_step": 2}
    config |= {"chat.trim": 1}
    (tmp_path / "handicate.yaml").write_text(json.dumps(config))
    assert "multiple of train.gpus" in cli("run", tmp_path / "handicate.yaml", "--set", "train.gpus=3").err
    result = cli("run", tmp_path / "handicate.yaml", "--set", "train.gpus=2")
    assert result.code == 0, result.err
    (done,) = Store(tmp_path / "store").ledger().rounds
    assert done.adapter and (done.figures["train"]["distill_steps"], done.figures["train"]["grpo_steps"]) == (1, 2)
