"""Plans for cards of every size, `doctor`, and runs that are short of memory."""

import json
import weakref
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import JUDGE, POLICY, user, write_project
from hypothesis import given
from hypothesis import strategies as st
from toys import toy_fixture  # noqa: F401

from benchmarks.random_models import QWEN_3B, QWEN_7B
from handicate import loop
from handicate.config import load_config
from handicate.config.schema import PolicyConfig
from handicate.models import hardware as hardware_module
from handicate.models.engines.fast import network
from handicate.models.engines.transformers import TransformersEngine
from handicate.models.hardware import GB, Machine, roomy, this_machine
from handicate.models.hub import ModelRef, has_weights, resolve
from handicate.models.memory.estimate import Job, resting, working
from handicate.models.memory.plan import Plan, Wanted, make_plan
from handicate.models.memory.shapes import read_shape, shape_of
from handicate.models.memory.workload import Workload, judge_workload, policy_workload
from handicate.models.moments import MOMENT_BYTES
from handicate.models.policy import Policy
from handicate.resources import Resources
from handicate.rewards.judge.local import LocalJudge
from handicate.store.store import Store

ONE_GPU = Path(__file__).parents[2] / "examples" / "one-gpu.yaml"
WITH_GRPO = "curate.style=open-book"
SHAPES = shape_of(QWEN_3B), shape_of(QWEN_7B)


def plan_for(gigabytes, *settings, device="cuda"):
    config = load_config(ONE_GPU, settings)
    policy = Wanted(SHAPES[0], policy_workload(config, trains=True))
    return make_plan(config, Machine(device, True, gigabytes * GB), policy, Wanted(SHAPES[1], judge_workload(config)))


def test_the_default_models_have_their_published_sizes():
    assert [round((shape.linear + shape.other) / 1e9, 2) for shape in SHAPES] == [3.09, 7.62]


@pytest.mark.parametrize("settings", [[], [WITH_GRPO], ["corpus.source=null", "environment.name=incidents"]])
@pytest.mark.parametrize("gigabytes", [16, 24, 40, 80])
def test_doctor_fits_the_default_models_on_each_card_with_no_download(cli, gigabytes, settings, monkeypatch):
    monkeypatch.setattr("handicate.resources.resolve", lambda *_: pytest.fail("the Hub was asked"))
    result = cli("doctor", ONE_GPU, "--gpu-gb", gigabytes, "--json", *(f"--set={text}" for text in settings))
    found = json.loads(result.out)
    plan = found["plan"]
    assert result.code == 0 and found["passed"] and plan["peak_gb"] < gigabytes
    assert plan["policy"]["quantize"] == "none"
    assert gigabytes < 40 or not (plan["take_turns"] or (plan["judge"] and plan["judge"]["quantize"] == "4bit"))


def test_doctor_names_what_to_change_when_nothing_fits(cli):
    result = cli(
        "doctor",
        ONE_GPU,
        "--gpu-gb",
        24,
        "--set",
        WITH_GRPO,
        "--set",
        "judge.quantize=none",
        "--set",
        "judge.dtype=fp32",
    )
    assert result.code == 1 and "FAILED memory" in result.out and "judge.url" in result.out


def test_turns_are_preferred_to_four_bits_unless_training_needs_the_judge():
    facts, grpo = plan_for(24), plan_for(24, WITH_GRPO)
    assert (facts.take_turns, facts.judge.hardware.is_4bit) == (True, False)
    assert (grpo.take_turns, grpo.judge.hardware.is_4bit) == (False, True)
    assert [plan_for(size).policy.hardware.room_for_vllm for size in (24, 80)] == [False, True]
    assert not any(job.hardware.is_4bit for job in plan_for(8, device="cpu").jobs)


@given(st.floats(4, 150), st.sampled_from([(), (WITH_GRPO,)]), st.sampled_from(["auto", "none", "4bit"]))
def test_a_plan_keeps_to_the_config_and_more_memory_never_makes_it_worse(gigabytes, style, quantize):
    small, large = (plan_for(size, *style, f"judge.quantize={quantize}") for size in (gigabytes, 1.3 * gigabytes))
    assert large.fits >= small.fits
    assert not small.fits or large.policy.hardware.is_4bit <= small.policy.hardware.is_4bit
    assert quantize == "auto" or small.judge.hardware.is_4bit == (quantize == "4bit")


@pytest.mark.parametrize("is_4bit", [False, True])
def test_the_estimate_of_the_weights_is_what_loading_takes(hardware, is_4bit):
    ref, setup = resolve(POLICY, None, "policy.model"), replace(hardware, is_4bit=is_4bit)
    policy = Policy(ref, PolicyConfig(), setup, rank=16, alpha=32, seed=0)
    loaded = policy.model.get_memory_footprint() + len(policy.adapter().weights)
    assert resting(Job(read_shape(ref), setup, Workload(1, 1, 1, lora_rank=16))) == pytest.approx(loaded, rel=0.02)
    assert has_weights(ref) and not has_weights(ModelRef(POLICY, "0" * 40, "policy.model"))


def test_the_estimate_has_room_for_the_moments_of_trimming(hardware):
    def needed(shape, *settings):
        config = load_config(ONE_GPU, ["preset=cpu", "train.distill_batch=1", "train.sampled_tasks=1", *settings])
        work = replace(policy_workload(config, trains=True), prompt=1, answer=1, rows=1)
        return working(Job(shape, hardware, work))

    small = read_shape(resolve(POLICY, None, "policy.model"))
    of_a_layer = 4 * (3 * 576**2 + 1536**2)
    assert needed(small, "chat.weight=0") == needed(small, "chat.trim=0")
    assert 18 * of_a_layer < needed(small) - needed(small, "chat.trim=0") < 2 * 18 * of_a_layer
    assert needed(small, "train.frozen_depth=0") - needed(small) > 12 * of_a_layer
    assert MOMENT_BYTES < needed(SHAPES[0]) - needed(SHAPES[0], "chat.trim=0") < 4 * MOMENT_BYTES


@pytest.mark.parametrize(
    ("features", "usable", "expected"),
    [
        ({"avx512_bf16": True}, True, "bf16"),
        ({"amx_bf16": True}, True, "bf16"),
        ({"amx_bf16": True}, False, "fp32"),
        ({}, True, "fp32"),
    ],
)
def test_auto_is_bf16_on_a_cpu_that_has_it(monkeypatch, features, usable, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: usable)
    machine = this_machine(PolicyConfig(device="cpu"))
    assert roomy(machine, "auto") == roomy(machine, expected)
    assert [roomy(machine, name).dtype for name in ("bf16", "fp32")] == [torch.bfloat16, torch.float32]


def test_a_containers_limit_and_the_users_cap_bound_the_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(hardware_module, "CONTAINER_LIMIT", tmp_path / "memory.max")
    (tmp_path / "memory.max").write_text("200000000\n")
    assert [this_machine(PolicyConfig(device="cpu", memory_gb=cap)).free for cap in (None, 0.1)] == [2e8, 1e8]


@pytest.fixture
def project(toy, tmp_path):
    """A round of distillation and GRPO on the toy model, under a reward that does not tie."""
    (tmp_path / "reward.py").write_text(
        "def score(completions, **_):\n    return [len(str(c)) % 7 / 7 for c in completions]\n"
    )
    settings = {
        "policy.model": str(toy),
        "corpus.source": None,
        "prompts.source": "prompts.jsonl",
        "judge.enabled": False,
        "judge.accept_threshold": 0.1,
        "reward.function": "reward.py:score",
        "train.watch": False,
    }
    return write_project(tmp_path, settings)


def trained(project):
    (result,) = Store(str(project.parent / "store")).ledger().rounds
    figures = result.figures["train"]
    return result.adapter and figures["distill_steps"] > 0 and figures["grpo_steps"] == 2 and figures["tied_share"] < 1


@pytest.mark.parametrize("setting", ["policy.quantize=4bit", "policy.fast_paths=false", "policy.dtype=bf16"])
def test_a_round_trains_and_its_result_chats(project, cli, monkeypatch, setting):
    if setting != "policy.dtype=bf16":
        monkeypatch.setattr(network.Network, "__init__", lambda *_: pytest.fail("the fast engine was used"))
    result = cli("run", project, "--set", setting)
    assert result.code == 0 and trained(project), result.err
    assert cli("chat", project.parent / "store", "Why?").code == 0


def test_doctor_tries_the_engines_and_fails_a_broken_one_or_a_missing_device(project, cli, monkeypatch):
    def failed(*settings):
        result = cli("doctor", project, "--json", *settings)
        names = [check["name"] for check in json.loads(result.out)["checks"] if not check["passed"]]
        assert result.code == bool(names)
        return names

    assert failed() == [] and failed("--set", "policy.memory_gb=0.1") == ["memory"]
    assert torch.backends.mps.is_available() or failed("--set", "policy.device=mps") == ["device"]
    monkeypatch.setattr(network, "_rotate", lambda x, cos, sin: x)
    assert failed() == ["engines"]
    assert not (project.parent / "store").exists()
    assert cli("run", project).code == 0 and trained(project)


@pytest.mark.parametrize("fitting", [96, 0])
def test_a_step_that_runs_out_of_memory_goes_on_smaller_and_at_last_names_the_settings(
    project, cli, monkeypatch, fitting
):
    target_logits, tried = Policy.target_logits, []

    def hungry(policy, rows):
        tried.append(policy.hardware.train_tokens)
        if tried[-1] > fitting:
            torch.empty(1 << 50)
        return target_logits(policy, rows)

    monkeypatch.setattr(Policy, "target_logits", hungry)
    result = cli("run", project, "--set", "policy.device=cpu")
    if fitting:
        assert result.code == 0 and trained(project) and tried[:3] == [384, 192, 96]
    else:
        assert result.code == 1 and tried == [384, 192, 96, 48] and "policy.max_prompt_tokens" in result.err


def test_models_that_take_turns_are_never_loaded_together(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(Plan, "fits", property(lambda plan: plan.take_turns))
    alive, together = weakref.WeakSet(), []
    build = TransformersEngine.__init__

    def watched(engine, model, *rest):
        alive.add(model)
        together.append(len(alive))
        build(engine, model, *rest)

    monkeypatch.setattr(TransformersEngine, "__init__", watched)
    settings = {"policy.model": str(toy), "judge.model": JUDGE, "train.steps": 0, "train.revisions": 0}
    config = load_config(write_project(tmp_path, settings | {"audit": {"tasks": 0, "on_failure": "continue"}}))
    assert loop.run(config).rounds and len(together) >= 6 and set(together) == {1}

    resources = Resources(config)
    next(weight for weight in resources.policy.model.parameters() if weight.requires_grad).data += 1
    adapter = resources.policy.adapter()
    assert isinstance(resources.judge_backend, LocalJudge) and "policy" not in vars(resources)
    assert resources.policy.adapter() == adapter and resources.policy.answer([user("Why?")])
