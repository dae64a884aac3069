"""Rollouts through vLLM, against stand-ins and its published contracts. tests/real_vllm runs vLLM itself."""

import dataclasses
import json
import shutil
import signal
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import jsonschema
import pytest
import torch
import vllm_contract
import vllm_stand_in
from control_plane import wait_for
from helpers import POLICY, PROMPTS, user, write_jsonl, write_project
from hypothesis import given
from hypothesis import strategies as st
from servers import free_port, http_server
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from benchmarks.random_models import random_policy, shape
from handicate import loop
from handicate.config.load import load_config
from handicate.config.schema import PolicyConfig
from handicate.errors import HandicateError, InputError
from handicate.models.engines.choose import engine_name
from handicate.models.engines.engine import InProcessEngine
from handicate.models.engines.vllm import connection, process
from handicate.models.engines.vllm.client import request
from handicate.models.engines.vllm.engine import LocalModel
from handicate.models.hub import ModelRef
from handicate.models.policy import Policy
from handicate.models.sampling import Sampling
from handicate.records import derive_seed
from handicate.resources import Resources
from handicate.run import Run
from handicate.steps.evaluator import Evaluator
from handicate.store.writer import writing

GIB = process.GIB
QUESTIONS = ["Why?", "What do bees make, and where?", "Name a fruit."]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A small random model, with weights large enough to have opinions."""
    path, tokenizer = tmp_path_factory.mktemp("model"), AutoTokenizer.from_pretrained(POLICY)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    torch.manual_seed(0)
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.3, **shape)).save_pretrained(path)
    tokenizer.save_pretrained(path)
    return path


@pytest.fixture(scope="module")
def make_policy(folder, hardware):
    def make(**settings):
        config = PolicyConfig(model=str(folder), max_new_tokens=6, **settings)
        return Policy(ModelRef(str(folder), None, "policy.model"), config, hardware, rank=4, alpha=8, seed=0)

    return make


@pytest.fixture(scope="module")
def plain(make_policy):
    return make_policy(engine="transformers")


@pytest.fixture(scope="module")
def prompts(plain):
    return [plain.prompt_ids(user(question)) for question in QUESTIONS]


@pytest.fixture
def server(folder):
    server = vllm_stand_in.Server(folder)
    with http_server(server.respond) as server.url:
        yield server


@pytest.fixture
def served(server, make_policy, tmp_path):
    """A policy that generates on the stand-in server."""
    policy = make_policy(url=f"{server.url}/v1", adapter_dir=str(tmp_path / "adapters"))
    engine = policy.engine
    yield policy
    engine.close()


def connect(policy):
    """Choose the policy's engine afresh."""
    vars(policy).pop("engine", None)
    return policy.engine


def train(policy, seed):
    """Change the LoRA in place, as an optimiser does."""
    generator = torch.Generator().manual_seed(seed)
    for name, tensor in policy.model.named_parameters():
        if "lora_B" in name:
            tensor.data.normal_(std=0.5, generator=generator)


def test_greedy_tokens_are_those_of_transformers_as_the_adapter_changes(served, server, plain, prompts, tmp_path):
    answers = []
    for seed in (None, 1, 2, 1):
        if seed:
            train(served, seed)
        plain.use(served.adapter())
        answers.append(served.generate(prompts, Sampling(6)))
        assert answers[-1] == plain.generate(prompts, Sampling(6))
        assert served.generate(prompts[:1], Sampling(6, samples=2)) == [answers[-1][0] * 2]
    assert answers[0] != answers[1] != answers[2]
    assert len(server.used_names) == 5  # the self-check's, then one for each change and none between
    (kept,) = (tmp_path / "adapters").iterdir()
    assert list(server.adapters) == [kept.name]
    assert (kept / "adapter_model.safetensors").read_bytes() == served.adapter().weights

    served.engine.close()
    assert not server.adapters and not kept.exists()


def test_an_answer_ends_with_the_policys_own_stop_token(served, prompts):
    ((whole,),) = served.generate(prompts[:1], Sampling(6))
    served.codec.stops.add(whole[2])
    assert served.generate(prompts[:1], Sampling(6)) == [[whole[:3]]]


def test_samples_follow_the_seed_and_no_two_share_one(served, prompts):
    sampling = Sampling(4, samples=3, temperature=1.0, seed=7)
    first = served.generate([prompts[0]] * 2, sampling)
    assert len({tuple(ids) for group in first for ids in group}) == 6
    assert served.generate([prompts[0]] * 2, sampling) == first
    assert served.generate([prompts[0]] * 2, dataclasses.replace(sampling, seed=8)) != first
    assert served.generate([], sampling) == []


def test_the_models_own_sampling_defaults_do_not_apply(served, prompts):
    (group,) = served.generate(prompts[:1], Sampling(1, samples=16, temperature=1.0))
    with torch.no_grad():
        logits = served.model(input_ids=torch.tensor(prompts[:1])).logits[0, -1]
    likeliest = logits.topk(vllm_stand_in.MODEL_DEFAULTS["top_k"]).indices.tolist()
    assert any(token not in likeliest for (token,) in group)


@pytest.mark.parametrize("sampling", [Sampling(8), Sampling(8, 4, 0.7, top_k=5)])
def test_request_fields_are_vllms(shared, sampling):
    """The contract is for chat, whose sampling fields completions share. vLLM ignores a field that it does not know."""
    schema = json.loads((shared / "contracts" / "vllm-0.35.0-chat-request.schema.json").read_text())
    body = request("adapter", [1, 2], sampling, 2**31 - 1, {2, 0})
    del body["prompt"]
    assert set(vllm_stand_in.MODEL_DEFAULTS) <= set(body) <= set(schema["properties"])
    jsonschema.validate(body | {"messages": []}, schema)


def test_a_server_that_ignores_the_adapter_gives_no_scores(served, server, prompts):
    server.ignores_adapters = True
    served.generate(prompts, Sampling(6))  # an untrained adapter changes nothing
    train(served, 1)
    for _ in range(2):
        with pytest.raises(HandicateError, match="does not answer as"):
            served.generate(prompts, Sampling(6))


@pytest.mark.parametrize("check", vllm_contract.CHECKS, ids=lambda check: check.__name__)
def test_the_stand_in_behaves_as_vllm_does(check, server, plain, tmp_path):
    check(vllm_contract.Probe(server.url, plain, tmp_path))


@pytest.fixture(scope="module")
def other_weights(folder, tmp_path_factory):
    """The same model after a little more training."""
    model, path = LlamaForCausalLM.from_pretrained(folder), tmp_path_factory.mktemp("other")
    for weight in model.parameters():
        weight.data += 0.05 * torch.randn(weight.shape, generator=torch.Generator().manual_seed(0))
    model.save_pretrained(path)
    return str(path)


@pytest.mark.parametrize("fault", ["weights", "ignores_adapters"])
def test_a_server_that_disagrees_is_left_before_it_is_used(server, make_policy, other_weights, fault, monkeypatch):
    setattr(server, fault, other_weights)
    warnings = []
    monkeypatch.setattr(connection.log, "warning", lambda text, *values: warnings.append(text % values))
    policy = make_policy(url=server.url)
    before = policy.adapter()
    assert policy.engine is policy.in_process and "does not answer as" in warnings[0]
    assert policy.adapter() == before and not server.adapters
    with pytest.raises(InputError, match="does not answer as"):
        connect(make_policy(url=server.url, engine="vllm"))


@pytest.mark.parametrize("wrong", ["name", "weights"])
def test_a_run_on_a_server_with_the_wrong_model_never_starts(server, folder, other_weights, tmp_path, cli, wrong):
    server.weights = other_weights
    server.folder = other_weights if wrong == "name" else server.folder
    policy = {"model": str(folder), "url": server.url, "engine": "vllm"}
    settings = {"policy": policy, "corpus.source": None, "prompts.source": "prompts.jsonl", "judge.enabled": False}
    project = write_project(tmp_path, settings)
    write_jsonl(tmp_path / "prompts.jsonl", PROMPTS[:3])
    for command in ("run", "doctor"):
        result = cli(command, project)
        assert result.code and ("serves" if wrong == "name" else "does not answer as") in result.err + result.out
    assert not (tmp_path / "store" / "ledger.json").exists()


def test_a_prompt_near_the_limit_and_a_high_temperature_each_name_their_own_cure(server, make_policy):
    server.context = 40
    policy = make_policy(url=server.url)
    assert len(policy.generate([[7] * 34], Sampling(6, temperature=2.0))) == 1
    for length in (35, 45):
        with pytest.raises(InputError, match=f"room for 40 tokens.*need {length + 6}.*--max-model-len"):
            policy.generate([[7] * length], Sampling(6))
    with pytest.raises(InputError, match=r"no temperature over 2.*train\.temperature"):
        policy.generate([[7]], Sampling(6, temperature=2.5))
    policy.engine.close()


def test_the_processes_of_one_torchrun_share_an_adapter_on_the_server(server, make_policy, prompts, monkeypatch):
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "one")
    ranks = [make_policy(url=server.url) for _ in range(2)]
    answers = []
    for seed in (1, 2):
        for policy in ranks:
            train(policy, seed)
            answers.append(policy.generate(prompts, Sampling(6)))
            assert len(server.adapters) == 1
    assert answers[0] == answers[1] != answers[2] == answers[3]
    for policy in ranks:
        policy.engine.close()
    assert not server.adapters


def test_a_mixture_of_experts_is_served_at_the_rank_and_in_the_layout_that_peft_gives_it(hardware, shared):
    experts = shape("qwen3_moe", 2, 64, 96, 4, 2, vocab_size=64, num_experts=4, num_experts_per_tok=2)
    policy = random_policy(experts, hardware, PolicyConfig())
    local = LocalModel(policy.ref, policy.model, policy.codec, policy.adapter)
    ranks = {module.r["default"] for module in policy.model.modules() if hasattr(module, "lora_A")}
    assert local.highest_rank == max(ranks) == 32 and local.adapts_experts
    _, *flags = process.arguments(policy.ref, local.highest_rank, 0.3, experts=True)
    known = json.loads((shared / "contracts" / "vllm-0.35.0-serve-flags.json").read_text())
    assert {"--max-lora-rank=32", "--enable-mixed-moe-lora-format"} <= set(flags)
    assert {flag.partition("=")[0] for flag in flags} <= set(known)


def test_an_answer_that_the_server_cut_short_is_an_error(served, server, prompts):
    server.token_limit = 3
    with pytest.raises(HandicateError, match="--generation-config vllm"):
        served.generate(prompts, Sampling(6))


def test_a_server_that_restarts_is_waited_for_and_given_the_adapter_again(served, server, prompts):
    sampling = Sampling(4, samples=2, temperature=1.0, seed=7)
    train(served, 1)
    undisturbed = served.generate(prompts, sampling)
    server.away = [None, 500, 503, 429, 503]
    server.adapters.clear()
    assert served.generate(prompts, sampling) == undisturbed and not server.away


def test_a_server_that_stays_away_ends_the_wait_and_is_no_bad_input(server, make_policy, prompts):
    policy = make_policy(url=server.url, patience=0.2)
    policy.engine.load_adapter()
    server.away = [503] * 100
    with pytest.raises(HandicateError, match=r"\(HTTP 503\).*policy\.patience") as caught:
        policy.generate(prompts, Sampling(6))
    assert caught.value.exit_code == 1
    policy.engine.close()


def test_a_server_that_keeps_losing_the_adapter_is_named_as_the_cause(served, server, prompts):
    server.complete = lambda **body: (404, {})
    with pytest.raises(HandicateError, match="several replicas"):
        served.generate(prompts, Sampling(6))


def test_an_unwritable_adapter_folder_is_named(served, tmp_path):
    (tmp_path / "adapters").rmdir()
    (tmp_path / "adapters").write_text("a file")
    with pytest.raises(HandicateError, match=r"policy\.adapter_dir: cannot write"):
        served.engine.load_adapter()


def test_connecting_names_what_is_wrong(server, make_policy, monkeypatch):
    policy, server.key = make_policy(url=server.url), "right"
    monkeypatch.setenv("OPENAI_API_KEY", "right")
    with pytest.raises(InputError, match="HANDICATE_POLICY_API_KEY"):
        connect(policy)
    monkeypatch.setenv("HANDICATE_POLICY_API_KEY", "right")
    assert connect(policy).name == f"vllm 0.35.0 at {server.url}/v1"

    server.folder = "org/another"
    with pytest.raises(InputError, match="serves org/another, served, not"):
        connect(policy)
    with http_server(lambda request, body: (200, b"<html>")) as url:
        policy.config = policy.config.model_copy(update={"url": url})
        with pytest.raises(HandicateError, match="does not reply as vLLM"):
            connect(policy)
    policy.config = policy.config.model_copy(update={"url": f"http://127.0.0.1:{free_port()}"})
    with pytest.raises(HandicateError, match=r"policy\.url: .* gave no reply"):
        connect(policy)


def test_auto_takes_vllm_only_where_it_can_run(hardware, make_policy, monkeypatch):
    cpu = dataclasses.replace(hardware, device="cpu", dtype=torch.float32)
    gpu = dataclasses.replace(hardware, device="cuda", dtype=torch.bfloat16)
    old_gpu = dataclasses.replace(gpu, dtype=torch.float32)
    monkeypatch.setattr(connection, "find_spec", lambda name: object())
    assert [connection.wanted(PolicyConfig(), machine) for machine in (gpu, old_gpu, cpu)] == [True, False, False]
    assert not connection.wanted(PolicyConfig(engine="transformers"), gpu)
    assert not connection.wanted(PolicyConfig(fast_paths=False), gpu)
    assert not connection.wanted(PolicyConfig(), dataclasses.replace(gpu, room_for_vllm=False))
    assert not connection.wanted(PolicyConfig(), dataclasses.replace(gpu, is_4bit=True))
    monkeypatch.setattr(connection, "find_spec", lambda name: None)
    assert not connection.wanted(PolicyConfig(), gpu)
    with pytest.raises(InputError, match=r"policy\.engine: .*not installed"):
        connect(make_policy(engine="vllm"))


def test_naming_the_engine_loads_no_model_unless_vllm_is_wanted(hardware, plain, served):
    name = engine_name(plain.config, hardware, lambda: pytest.fail("the model was loaded"))
    assert name == plain.engine.name == version("transformers")
    assert engine_name(served.config, hardware, lambda: served.engine).startswith("vllm 0.35.0 at http")


@given(weights=st.integers(1, 80 * GIB), free=st.integers(0, 141 * GIB))
def test_vllm_leaves_training_at_least_as_much_as_it_takes_for_itself(weights, free):
    try:
        taken = process.memory_share(weights, free, 141 * GIB) * 141 * GIB
    except HandicateError:
        assert free < weights + 6 * GIB
    else:
        assert 2.99 * GIB < taken - weights <= free - taken + 1


@pytest.fixture
def beside(monkeypatch, tmp_path):
    """Make `connect` start the stand-in program, as if on the second of two GPUs. Return what reads its record."""
    record = tmp_path / "record.json"
    monkeypatch.setattr(process, "SERVE", (sys.executable, vllm_stand_in.__file__, str(record)))
    monkeypatch.setattr(connection, "_obstacle", lambda hardware: None)
    monkeypatch.setattr(connection, "_gpu", lambda: (1, 30 * GIB, 40 * GIB))
    return lambda: json.loads(record.read_text())


def ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return not state.strip() or "Z" in state


def test_own_server_gets_this_gpu_and_none_of_torchruns_variables(beside, make_policy, monkeypatch):
    policy = make_policy()
    for name, value in {"CUDA_VISIBLE_DEVICES": "4,6", "RANK": "1", "TORCHELASTIC_USE_AGENT_STORE": "True"}.items():
        monkeypatch.setenv(name, value)
    engine = connect(policy)
    started = beside()
    assert started["environment"]["CUDA_VISIBLE_DEVICES"] == "6"
    assert not {"RANK", "TORCHELASTIC_USE_AGENT_STORE"} & set(started["environment"])
    assert {"--max-lora-rank=8", "--gpu-memory-utilization=0.150"} <= set(started["flags"])
    assert not ended(started["pid"])
    engine.close()
    assert ended(started["pid"]) and not Path(started["flags"][-1].removeprefix("--uds=")).parent.exists()


def test_own_servers_flags_are_vllms(shared):
    known = json.loads((shared / "contracts" / "vllm-0.35.0-serve-flags.json").read_text())
    _, *flags = process.arguments(ModelRef("org/model", "abc", "policy.model", remote_code=True), 24, 0.3)
    assert {flag.partition("=")[0] for flag in [*flags, "--uds"]} <= set(known)
    assert {"--revision=abc", "--code-revision=abc", "--max-lora-rank=32"} <= set(flags)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("start", "No memory for the cache"), ("/v1/load_lora_adapter", "HTTP 500"), ("adapters", "does not answer as")],
)
def test_auto_falls_back_and_says_why_but_vllm_stops(beside, make_policy, monkeypatch, fault, cause, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path.parent))
    monkeypatch.setenv("STAND_IN_FAULT", fault)
    warnings = []
    monkeypatch.setattr(connection.log, "warning", lambda text, *values: warnings.append(text % values))
    assert isinstance(connect(make_policy()), InProcessEngine)
    assert cause in warnings[0] and ended(beside()["pid"])
    if fault == "start":
        assert Path(warnings[0].partition("Its log is in ")[2][:-1]).read_text().startswith(vllm_stand_in.FAILED_START)
    if fault != "adapters":  # that stand-in takes seconds to start
        with pytest.raises(InputError, match=cause):
            connect(make_policy(engine="vllm"))


def test_own_server_does_not_outlive_a_killed_trainer(tmp_path):
    record = tmp_path / "record.json"
    trainer = f"""
import os
from handicate.models.engines.vllm import process
process.SERVE = {(sys.executable, vllm_stand_in.__file__, str(record))!r}
with process.serve(["model"], 0):
    os.kill(os.getpid(), {int(signal.SIGKILL)})
"""
    assert subprocess.run([sys.executable, "-c", trainer]).returncode == -signal.SIGKILL
    started = json.loads(record.read_text())
    wait_for(lambda: ended(started["pid"]), "the server to end")
    shutil.rmtree(Path(started["flags"][-1].removeprefix("--uds=")).parent)


class Whims:
    """A judge with a fixed opinion of every prompt, since a real one would rate all of this model's answers alike."""

    batch = 8

    def verdicts(self, prompts, advance=None):
        return [derive_seed(prompt) / 2**31 for prompt in prompts]

    def write(self, prompts, *arguments, **options):
        return ["Say it again."] * len(prompts)


def test_a_whole_round_generates_on_the_server_and_its_scores_are_keyed_by_it(server, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(Resources, "judge_backend", Whims())
    settings = {
        "policy": {"model": str(folder), "url": server.url, "max_new_tokens": 3, "adapter_dir": "adapters"},
        "corpus.source": None,
        "prompts.source": "prompts.jsonl",
        "audit": {"tasks": 0, "on_failure": "continue"},
        "train": {"steps": 2, "generations": 3, "distill_epochs": 0, "watch": False},
    }
    config = load_config(write_project(tmp_path, settings))
    loop.run(config)
    (result,) = Run(config).store.ledger().rounds
    assert result.figures["train"]["grpo_steps"] == 2
    sampled, greedy = ({body["model"] for body in server.requests if body["n"] == n} for n in (3, 1))
    assert len(sampled) >= 2 and greedy - sampled  # GRPO's second step, and then the gate, had newer weights

    def key(config):
        run = Run(config)
        with writing(run.store) as run.writer:
            return Evaluator(run.resources, run.kinds, run.writer).score(None, run.eval_items, "base").key

    first = key(config)
    server.version = "0.35.1"
    local = config.model_copy(
        update={"policy": config.policy.model_copy(update={"url": None, "engine": "transformers"})}
    )
    assert len({first, key(config), key(local)}) == 3
