"""Handicate against a real vLLM server on a CPU. Only scripts/vllm-check runs these."""

import os
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
import stored
import torch
import vllm_contract
from control_plane import wait_for
from helpers import EVAL, POLICY, PROMPTS, user, write_jsonl, write_project
from huggingface_hub import hf_hub_download
from servers import free_port
from serving import ask, champion_server, serves_round, steady_requests

from handicate import loop
from handicate.config import load_config
from handicate.config.schema import PolicyConfig
from handicate.errors import HandicateError, InputError
from handicate.models.engines.vllm import process
from handicate.models.engines.vllm.client import Client
from handicate.models.hub import resolve
from handicate.models.policy import Policy
from handicate.records import Turn
from handicate.store.store import Store

SERVE = (f"{os.environ['HANDICATE_TEST_VLLM']}/bin/python", *process.SERVE[1:])
SMALL = ["--enforce-eager", "--max-model-len=1024", "--max-num-batched-tokens=512", "--dtype=float32"]
LORA = ["--enable-lora", "--max-lora-rank=16", "--max-loras=2", "--enable-prefix-caching", "--generation-config=vllm"]


@pytest.fixture(scope="module", autouse=True)
def environment(tmp_path_factory):
    variables = {
        "VLLM_NO_USAGE_STATS": "1",
        "VLLM_HOST_IP": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo",
        "VLLM_CPU_KVCACHE_SPACE": "1",
        "VLLM_CPU_OMP_THREADS_BIND": "nobind",
        "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1",
        "VLLM_CACHE_ROOT": str(tmp_path_factory.mktemp("cache")),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        patch.delenv("ONEDNN_MAX_CPU_ISA")
        yield


@contextmanager
def serving(arguments, folder):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    log = folder.parent / f"vllm-{port}.log"
    command = [*SERVE, *arguments, *SMALL, "--host=127.0.0.1", f"--port={port}"]

    def is_up():
        assert server.poll() is None, log.read_text()
        try:
            return httpx2.get(f"{url}/health").is_success
        except httpx2.HTTPError:
            return False

    with log.open("wb") as output:
        server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, start_new_session=True)
    try:
        wait_for(is_up, "vLLM to start", 600)
        yield url
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving([POLICY, *LORA], tmp_path_factory.mktemp("server")) as url:
        yield url


@pytest.mark.parametrize("check", vllm_contract.CHECKS, ids=lambda check: check.__name__)
def test_vllm_behaves_as_the_stand_in_does(check, url, policy, tmp_path):
    check(vllm_contract.Probe(url, policy, tmp_path))


def test_the_self_check_passes_the_same_model_and_catches_other_weights(url, hardware):
    config = PolicyConfig(model=POLICY, url=url, engine="vllm")
    policy = Policy(resolve(POLICY, None, "policy.model"), config, hardware, rank=16, alpha=32, seed=0)
    assert policy.engine.name.startswith("vllm 0.32")
    del policy.engine
    torch.manual_seed(0)
    for name, weight in policy.model.named_parameters():
        if "base_layer" in name:
            weight.data += 0.1 * weight.std() * torch.randn_like(weight)
    with pytest.raises(InputError, match="does not answer as"):
        _ = policy.engine


@pytest.fixture(scope="module")
def trained(url, tmp_path_factory):
    """A round in which vLLM judges, samples and answers the eval. Also, the adapters that it was given."""
    folder, loaded, load = tmp_path_factory.mktemp("run"), [], Client.load
    settings = {
        "policy": {"url": url, "engine": "vllm"},
        "judge": {"url": url, "model": POLICY},
        "corpus.source": None,
        "prompts.source": "prompts.jsonl",
        "audit.on_failure": "continue",
        "train": {"steps": 3, "prompts_per_step": 3, "distill_epochs": 2, "distill_learning_rate": 1e-3},
        "train.watch": False,
        "train.temperature": 1.3,
        "eval": {"tolerance": 1},
        "eval.guards": [],
    }
    project = write_project(folder, settings)
    write_jsonl(folder / "prompts.jsonl", PROMPTS[:3])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Client, "load", lambda *given, **options: loaded.append(given[1]) or load(*given, **options))
        loop.run(load_config(project))
    return Store(str(folder / "store")), loaded


def test_it_judges_and_samples_through_grpo_steps_that_do_not_tie(trained):
    store, loaded = trained
    (result,) = store.ledger().rounds
    assert result.outcome == "kept" and store.ledger().audit is not None
    assert result.figures["judge"]["unscored"] == 0
    assert len(result.curves["tied"]) == 3 and max(result.curves["tied"]) < 1
    assert len(set(loaded)) >= 6  # the self-check's, the champion, one for each step, and the candidate


def test_the_exported_adapter_is_served_by_its_cards_command(trained, policy, cli, tmp_path):
    store, _ = trained
    folder = tmp_path / "export"
    assert cli("export", store.root, folder).code == 0
    (command,) = (line for line in (folder / "README.md").read_text().splitlines() if "vllm serve" in line)
    system = {"role": "system", "content": store.ledger().policy.system_prompt}
    questions = [row["prompt"] for row in EVAL + PROMPTS]

    def served(url, model):
        bodies = [{"messages": [system, {"role": "user", "content": text}]} for text in questions]
        settings = {"model": model, "temperature": 0, "max_tokens": 8}
        replies = [httpx2.post(f"{url}/v1/chat/completions", json=body | settings, timeout=300) for body in bodies]
        return [reply.json()["choices"][0]["message"]["content"].strip() for reply in replies]

    with serving(shlex.split(command)[2:], folder) as url:
        adapted, base = served(url, "my-model"), served(url, POLICY)
    policy.use(store.round_adapter(store.ledger(), 1))
    assert adapted == policy.answer([[Turn(**system), *user(text)] for text in questions]) != base


def test_under_steady_requests_a_promotion_and_a_rollback_change_the_answers(url, policy, tmp_path, monkeypatch):
    question = "Tell me about the sea. " * 12  # long enough to be in the prefix cache
    adapters, expected = {}, {}
    for number in (0, 1, 2):
        torch.manual_seed(number)
        for name, weight in policy.model.named_parameters():
            if "lora_B" in name:
                weight.data = 0.2 * bool(number) * torch.randn_like(weight)
        adapters[number] = policy.adapter()
        (expected[number],) = policy.answer([[Turn(role="system", content="Be brief."), *user(question)]])
    assert len(set(expected.values())) == 3
    monkeypatch.setattr(stored, "adapter_of", lambda number, salt: adapters[number])

    def text(reply):
        return reply.json()["choices"][0]["message"]["content"].strip()

    with stored.leased(tmp_path, outcomes=["kept"]) as run, champion_server(run.store.root, url, tmp_path) as client:
        serves_round(client, 1)
        with steady_requests([client] * 3, question) as replies:
            for number in (1, 2, 1, 0):
                if number == 2:
                    stored.add_rounds(run, "kept")
                run.writer.roll_back(number)
                serves_round(client, number)
                assert [text(ask(client, question)) for _ in range(2)] == [expected[number]] * 2
        events = ask(client, question, stream=True).text.splitlines()
    print(f"{len(replies)} steady requests")
    assert {reply.status_code for reply in replies} == {200} and set(map(text, replies)) == set(expected.values())
    assert len(events) > 8 and "data: [DONE]" in events


def test_a_failed_start_names_its_cause_and_keeps_its_log(tmp_path, monkeypatch):
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(hf_hub_download(POLICY, name), tmp_path / name)
    monkeypatch.setattr(process, "SERVE", SERVE)
    with (
        pytest.raises(HandicateError, match="Cannot find any model weights") as caught,
        process.serve([str(tmp_path), *SMALL], 0),
    ):
        pass
    log = Path(str(caught.value).partition("Its log is in ")[2])
    assert "Engine core initialization failed" in log.read_text()
    log.unlink()
