"""Training that is stopped, resumed, watched or shared must give what one plain process gives."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from team_member import CONFIG, gradients
from toys import GAMES, GUESSING, guesser, toy_fixture  # noqa: F401

from handicate.agents.transcript import demonstration
from handicate.steps.fit import MAX_POINTS, thinned
from handicate.stopping import Terminated, on_sigterm
from handicate.store.store import Store
from handicate.training import grpo as grpo_module
from handicate.training.checkpoint import Progress
from handicate.training.distill import distill
from handicate.training.grpo import extended, grpo

THREE = CONFIG.model_copy(update={"steps": 3, "distill_epochs": 3})


def train(toy, folder, checkpoint=None, save=None, seconds=0, config=THREE):
    agent = guesser(toy)
    progress = Progress(agent.policy, save=save, seconds=seconds)
    progress.resume(checkpoint)
    episodes = [agent.rows(demonstration(agent.environment, task.case, 4).turns) for task in GAMES]
    with on_sigterm(progress.terminate):
        figures = distill(agent.policy, [], [], 0, config, 0, episodes, progress)
        figures |= grpo(agent.policy, None, GAMES, config, 0, folder, agent, progress)
    return agent.policy.adapter().digest, figures, progress.curves


@pytest.fixture(scope="module")
def unbroken(toy, tmp_path_factory):
    saved = []
    return train(toy, tmp_path_factory.mktemp("unbroken"), save=saved.append), saved


@pytest.mark.parametrize("step", range(6))
def test_every_checkpoint_leads_to_the_same_weights_figures_and_curves(toy, tmp_path, unbroken, step):
    expected, saved = unbroken
    later = []
    assert train(toy, tmp_path, saved[step], later.append) == expected
    assert len(later) == 5 - step and expected[1]["tied_share"] < 1


def test_a_damaged_checkpoint_means_starting_again(toy, tmp_path, unbroken):
    expected, saved = unbroken
    flipped = bytearray(saved[3])
    flipped[len(flipped) // 2] ^= 1
    assert train(toy, tmp_path, bytes(flipped)) == expected


def test_sigterm_saves_at_the_end_of_the_step_though_no_checkpoint_is_due(toy, tmp_path, unbroken, monkeypatch):
    saved, measure = [], grpo_module.measure
    with monkeypatch.context() as patch, pytest.raises(Terminated):
        patch.setattr(grpo_module, "measure", lambda groups: signal.raise_signal(signal.SIGTERM) or measure(groups))
        train(toy, tmp_path, save=saved.append, seconds=1e9)
    later = []
    assert len(saved) == 1 and train(toy, tmp_path, saved[0], later.append) == unbroken[0] and len(later) == 2


def test_the_watch_stops_training_and_a_resumed_run_stays_stopped(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(grpo_module, "reason_to_stop", lambda curves: "gamed" if len(curves["reward"]) == 2 else None)
    saved = []
    stopped = train(toy, tmp_path, save=saved.append)
    assert stopped[1]["grpo_steps"] == 2 and train(toy, tmp_path, saved[-1]) == stopped
    assert train(toy, tmp_path, config=THREE.model_copy(update={"watch": False}))[1]["grpo_steps"] == 3


def test_curves_reach_tensorboard(toy, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    *_, curves = train(toy, tmp_path, config=THREE.model_copy(update={"report_to": ("tensorboard",)}))
    (file,) = tmp_path.rglob("events.out.*")
    logged = EventAccumulator(str(file)).Reload().Scalars("train/handicate/reward")
    assert [event.step for event in logged] == [1, 2, 3]
    assert [event.value for event in logged] == pytest.approx(curves["reward"])


def test_curves_stay_in_step_and_short():
    curves = {"distill_loss": [9.0]}
    for point in ({"reward": 1}, {"reward": 2, "entropy": 5}, {"reward": 3}):
        curves = extended(curves, point)
    assert curves == {"distill_loss": [9.0], "reward": [1, 2, 3], "entropy": [5, 5, 5]}
    assert thinned({"a": [0.0, 1.0] * MAX_POINTS, "b": [3.0]}) == {"a": [0.5] * MAX_POINTS, "b": [3.0]}


def test_two_gloo_processes_give_the_gradient_of_one(toy, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    member = Path(__file__).parents[1] / "support" / "team_member.py"
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*torchrun, "--nproc-per-node=2", member, toy, tmp_path], check=True, env=environment)
    alone, first, second = gradients(toy, tmp_path), *(torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert len(alone) == 2
    for expected, one, other in zip(alone, first, second, strict=True):
        assert torch.equal(one, other) and expected.norm() > 0 and (one - expected).norm() < 1e-4 * expected.norm()


def test_one_setting_trains_a_round_under_torchrun(toy, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    config = {"store": "store", "preset": "tiny", "rounds": 1, "policy.model": str(toy)}
    config |= {"environment.name": GUESSING.name, "environment.max_turns": 3, "train.prompts_per_step": 2}
    (tmp_path / "handicate.yaml").write_text(json.dumps(config))
    assert "multiple of train.gpus" in cli("run", tmp_path / "handicate.yaml", "--set", "train.gpus=3").err
    result = cli("run", tmp_path / "handicate.yaml", "--set", "train.gpus=2")
    assert result.code == 0, result.err
    (done,) = Store(tmp_path / "store").ledger().rounds
    assert done.adapter and (done.figures["train"]["distill_steps"], done.figures["train"]["grpo_steps"]) == (1, 2)
