"""The judge behind a real llama-server. A proxy in front of it records requests and injects faults."""

import asyncio
import json
import threading
from functools import cache

import jsonschema
import pytest
from helpers import DOCUMENTS, POLICY, task, write_project
from parts import rewards_of
from servers import forward, proxy

from handicate.config.schema import JudgeConfig
from handicate.errors import InputError
from handicate.models.hub import resolve
from handicate.rewards.groups import group_rewards
from handicate.rewards.judge.backend import CutOff, Failed
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.local import LocalJudge
from handicate.rewards.judge.rubrics import Rubrics
from handicate.rewards.judge.server import ServerJudge
from handicate.store.store import Store

ASK = "Is water wet? Answer Yes or No."


def backend(url, key=None, **settings):
    return ServerJudge(JudgeConfig(model=POLICY, url=url, **settings), key)


def first_tokens(**logprobs):
    content = [{"token": "x", "logprob": 0, "top_logprobs": [{"token": t, "logprob": p} for t, p in logprobs.items()]}]
    return 200, json.dumps({"choices": [{"logprobs": {"content": content} if logprobs else None}]}).encode()


@pytest.fixture(scope="module")
def served_run(llama_url, tmp_path_factory):
    from handicate import loop
    from handicate.config import load_config

    with proxy(llama_url) as (url, requests):
        settings = {
            "judge.url": url,
            "judge.model": POLICY,
            "prompts.source": "prompts.jsonl",
            "train.sampled_tasks": 4,
            "audit.on_failure": "continue",
        }
        config = load_config(write_project(tmp_path_factory.mktemp("served"), settings))
        loop.run(config)
    return Store(config.store).ledger(), requests


def test_the_loop_runs_with_its_judge_behind_the_server(served_run):
    ledger, requests = served_run
    (result,) = ledger.rounds
    assert result.outcome in ("kept", "rejected") and ledger.judge_revisions == {}
    assert result.figures["judge"]["unscored"] == 0 and result.figures["judge"]["criticised"] > 0
    assert result.figures["train"]["distill_examples"] > 0 and result.figures["train"]["grpo_steps"] == 2
    assert any(DOCUMENTS[0][:30] in request["messages"][0]["content"] for request in requests)


def test_every_request_fits_vllms_schema(served_run, shared):
    schema = json.loads((shared / "contracts" / "vllm-0.35.0-chat-request.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema | {"additionalProperties": False})  # vLLM ignores unknown fields
    _, requests = served_run
    assert {bool(request.get("logprobs")) for request in requests} == {True, False}
    for request in requests:
        validator.validate(request)
        assert request.get("top_logprobs", 0) <= 20


def test_both_backends_give_the_same_verdicts(llama_url, hardware):
    prompts = [ASK, "Is the moon made of cheese? Answer Yes or No."]
    local = LocalJudge(resolve(POLICY, None, "judge.model"), hardware).verdicts(prompts)
    assert backend(llama_url).verdicts(prompts) == pytest.approx(local, abs=0.03)


def test_judge_timeout_gives_no_advantage(llama_url):
    released = threading.Event()
    remembered = cache(forward)

    def hang(request, body):
        if "1874!" in body["messages"][0]["content"]:
            released.wait(60)
        return remembered(llama_url + request.path, json.dumps(body).encode())

    with proxy(llama_url, hang) as (url, _):
        built = task("When was it built?", "1874")
        # On busy cores the real server can miss a short timeout, so its replies are fetched beforehand.
        rewards_of(backend(url), [(built, "1874"), (built, "1990")])
        server = backend(url, timeout=5, retries=0, max_unscored=0.5)
        verdicts = rewards_of(server, [(built, answer) for answer in ("1874", "1990", "1874!")], max_unscored=0.5)
        released.set()
    right, wrong, unscored = group_rewards(verdicts)
    assert verdicts[2].reward is None and right > wrong and unscored == pytest.approx((right + wrong) / 2)


@pytest.mark.parametrize(("status", "calls"), [(500, 3), (400, 1)])
def test_a_prompt_that_a_working_server_fails_on_is_retried_only_so_often(llama_url, status, calls):
    def fault(request, body):
        return (status, b'{"error": "Is water wet?"}') if body["messages"][0]["content"] == ASK else None

    with proxy(llama_url, fault) as (url, seen):
        server = backend(url, retries=2)
        server.verdicts(["Is ice cold? Answer Yes or No."])
        (result,) = server.verdicts([ASK])
    assert sum(request["messages"][0]["content"] == ASK for request in seen) == calls
    assert f"HTTP {status}" in result.cause and "water" not in result.cause


def test_a_reference_that_the_server_cuts_off_is_marked(llama_url):
    (cut,), (whole,) = (backend(llama_url).write(["Say hello."], limit, 0.0, 0) for limit in (1, 200))
    assert isinstance(cut, CutOff) and not isinstance(whole, CutOff)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (first_tokens(**{"Yes": -1.0, " yes": -1.0, "No": -1.0}), pytest.approx(2 / 3)),
        (first_tokens(No=-0.1), 0.0),
        (first_tokens(**{"<think>": 0.0, "Yes": -20.0}), None),
        (first_tokens(), None),
        ((200, b'{"choices": []}'), None),
        ((200, b"<html>"), None),
    ],
)
def test_only_label_probabilities_become_a_score(llama_url, reply, expected):
    with proxy(llama_url, lambda *_: reply) as (url, _):
        (result,) = backend(url, retries=0).verdicts([ASK])
    assert (None if isinstance(result, Failed) else result) == expected


def test_a_prompt_over_the_servers_context_is_unscored_not_cut(llama_url):
    (result,) = backend(llama_url).verdicts(["word " * 3000 + ASK])
    assert "HTTP 400" in result.cause


def test_calls_overlap_up_to_the_concurrency(llama_url):
    together, slots = threading.Barrier(3, timeout=30), threading.BoundedSemaphore(3)

    def meet(request, body):
        if not slots.acquire(blocking=False):
            return 400, b"{}"
        together.wait()
        slots.release()
        return first_tokens(Yes=0.0)

    with proxy(llama_url, meet) as (url, _):
        assert backend(url, concurrency=3, retries=0).verdicts([ASK] * 9) == [1.0] * 9


def test_only_the_judges_own_key_is_sent(llama_url, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-someone-else")
    keys = []
    with proxy(llama_url, lambda request, _: keys.append(request.headers["Authorization"])) as (url, _):
        backend(url).verdicts([ASK])
        backend(url, "ours").verdicts([ASK])
    assert keys == ["Bearer none", "Bearer ours"]


def test_a_server_that_lists_models_but_cannot_judge_fails_the_preflight(llama_url):
    with proxy(llama_url, lambda *_: (404, b"{}")) as (url, _):
        server = backend(url)
        with pytest.raises(InputError, match=f"one that it serves: {POLICY}"):
            Judge(server, Rubrics(), server.config).probe()


def test_it_works_inside_a_running_event_loop(llama_url):
    async def notebook_cell():
        return backend(llama_url).verdicts([ASK])

    assert 0 < asyncio.run(notebook_cell())[0] < 1
