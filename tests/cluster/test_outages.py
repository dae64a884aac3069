"""Servers that are down, busy or speak a dialect. Each is a script on loopback, since no real one fails on demand."""

import json
import threading
import time
from email.utils import formatdate

import pytest
from servers import free_port, http_server

from handicate import outages
from handicate.config import Config
from handicate.config.schema import CurateConfig, JudgeConfig, PromptsConfig
from handicate.errors import HandicateError, InputError
from handicate.outages import OutageError, Patience, retry_after
from handicate.records import digest
from handicate.resources import Resources
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.rubrics import Rubrics
from handicate.rewards.judge.server import ServerJudge
from handicate.store.ledger import Ledger
from handicate.tasks.writing import write_tasks

MODELS = {"data": [{"id": "m"}]}
YES = {"logprobs": {"content": [{"token": "Yes", "logprob": 0, "top_logprobs": [{"token": "Yes", "logprob": 0}]}]}}
NEW_NAME = 400, {"error": {"message": "'max_tokens' is not supported. Use 'max_completion_tokens' instead."}}
BENCH = ("incidents", "bench", "--set", "unseen", "--max-turns", 2, "--json", "--agent")


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(outages, "SHORTEST_PAUSE", 0.01)
    monkeypatch.setattr(outages, "LONGEST_PAUSE", 0.01)


class Script:
    """Answers with `reply(body)`, after failing in each of the ways in `away`."""

    def __init__(self, reply=lambda body: (200, {"choices": [YES]}), away=(), models=MODELS):
        self.reply, self.away, self.models = reply, list(away), models
        self.bodies = []
        self.lock = threading.Lock()

    def __call__(self, request, data):
        with self.lock:
            fault = self.away.pop(0) if self.away else None
        if fault == "drop":
            raise ConnectionResetError
        if fault:
            return fault, b"{}"
        if not data:
            return 200, json.dumps(self.models).encode()
        self.bodies.append(json.loads(data))
        status, reply, *headers = self.reply(json.loads(data))
        return status, json.dumps(reply).encode(), *headers


def judge_at(url, **settings):
    return ServerJudge(JudgeConfig(model="m", url=url, **settings), None)


@pytest.mark.parametrize("fault", [500, 502, 503, 429, 408, "drop"])
def test_an_outage_far_longer_than_the_retries_costs_no_verdict(fault):
    script = Script()
    with http_server(script) as url:
        judge = judge_at(url, retries=1, concurrency=3)
        script.away = [fault] * 24
        assert judge.verdicts(["a", "b", "c", "d"]) == [1.0] * 4 and not script.away


def test_a_judge_that_is_still_loading_is_waited_for():
    with http_server(Script(away=[503] * 9)) as url:
        assert judge_at(url).served == {"m": None}


@pytest.mark.parametrize("status", [500, 503, 429])
def test_past_its_patience_it_is_a_failure_and_not_bad_input(status):
    with http_server(Script(away=[status] * 999)) as url, pytest.raises(OutageError) as caught:
        judge_at(url, patience=0.05)
    assert (
        caught.value.exit_code == 1 and f"HTTP {status}" in str(caught.value) and "judge.patience" in str(caught.value)
    )


def test_a_first_verdict_that_alone_gets_a_500_is_not_bad_input():
    script = Script(lambda body: (500, {}) if body.get("logprobs") else (200, {"choices": [{}]}))
    with http_server(script) as url, pytest.raises(HandicateError, match="no verdict: HTTP 500") as caught:
        server = judge_at(url, retries=0)
        Judge(server, Rubrics(), server.config).probe()
    assert caught.value.exit_code == 1


def test_a_refused_connection_is_a_wrong_url_unless_the_run_has_used_it():
    judge = JudgeConfig(url=f"http://127.0.0.1:{free_port()}/v1", retries=0, patience=0.05)
    config = Config(store="unused", prompts=PromptsConfig(source="unused"), judge=judge)
    with pytest.raises(InputError, match="cannot reach a judge"):
        _ = Resources(config, lambda: Ledger(judge_server=digest("http://another/v1"))).judge_backend
    with pytest.raises(OutageError, match="the connection failed"):
        _ = Resources(config, lambda: Ledger(judge_server=digest(judge.url))).judge_backend


def test_no_request_comes_before_the_time_that_the_server_named():
    allowed_from = []

    def limited(body):
        if not allowed_from:
            allowed_from.append(time.monotonic() + 0.3)
            return 429, {}, {"Retry-After": "0.3"}
        return (200, {"choices": [YES]}) if time.monotonic() >= allowed_from[0] else (403, {})

    with http_server(Script(limited)) as url:
        assert judge_at(url, retries=0).verdicts(["a"]) == [1.0]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("4", 4), ("-1", 0), (formatdate(1090, usegmt=True), 90), (formatdate(5, usegmt=True), 0)]
    + [(nonsense, None) for nonsense in (None, "", "soon", "nan", "inf")],
)
def test_retry_after_is_seconds_or_a_date(header, seconds):
    assert retry_after(header, now=1000) == seconds


def test_pauses_grow_and_are_announced_and_end_with_the_patience(monkeypatch):
    monkeypatch.undo()
    clock = [100.0]
    lines = []
    monkeypatch.setattr(outages.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(outages.log, "warning", lambda text, *values: lines.append(text % values))
    patience = Patience("the server", 600, "a.setting")
    pauses = []
    with pytest.raises(OutageError, match="away for 600 s"):
        while True:
            pauses.append(patience.pause("HTTP 503"))
            clock[0] += pauses[-1]
    assert pauses[:-1] == sorted(pauses[:-1]) and max(pauses) == 30 and 15 <= len(lines) <= 21
    patience.answered()
    assert patience.pause("HTTP 429", asked=40) == 40
    with pytest.raises(OutageError, match="asks for 3600 s more"):
        patience.pause("HTTP 429", asked=3600)


@pytest.mark.parametrize("status", [400, 422])
def test_the_judge_finds_the_servers_dialect_once(status):
    def strict(body):
        if "max_tokens" in body:
            return NEW_NAME
        return (status, {"detail": "out of range"}) if body["top_logprobs"] > 5 else (200, {"choices": [YES]})

    script = Script(strict, models=[{"id": "m", "max_model_len": 99}])
    with http_server(script) as url:
        judge = judge_at(url)
        assert judge.context == 99 and judge.verdicts(["a"]) == [1.0]
        script.bodies.clear()
        assert judge.verdicts(["b"]) == [1.0]
    assert [(body["max_completion_tokens"], body["top_logprobs"]) for body in script.bodies] == [(1, 5)]


@pytest.mark.parametrize(("ending", "tasks"), [("stop", 1), ("length", 0)])
def test_half_a_name_does_not_become_a_reference(ending, tasks):
    def writer(body):
        is_answering = body["temperature"] == 0
        text = "Guild of" if is_answering else "Who founded the library?"
        return 200, {"choices": [{"message": {"content": text}, "finish_reason": ending if is_answering else "stop"}]}

    with http_server(Script(writer)) as url:
        server = judge_at(url)
        judge = Judge(server, Rubrics(), server.config)
        passage = "The library was founded by the Guild of Pilots."
        assert len(write_tasks(judge, [passage], CurateConfig(questions=1), seed=0)) == tasks


def calling(function):
    call = {"id": "1", "type": "function", "function": function}
    return 200, {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]}


def second_turns(script):
    return [body["messages"][2:] for body in script.bodies if len(body["messages"]) > 2]


def test_an_agents_server_may_be_loading_and_speak_a_dialect(cli):
    def strict(body):
        return NEW_NAME if "max_tokens" in body else calling({"name": "logs", "arguments": {"service": "cart"}})

    script = Script(strict, away=[503, 429, 503], models=[{"id": "m"}])
    with http_server(script) as url:
        assert json.loads(cli(*BENCH, url).out)["episodes"] == 5
    call, result = second_turns(script)[0]
    assert call["tool_calls"][0]["function"] == {"name": "logs", "arguments": '{"service": "cart"}'}
    assert result["role"] == "tool"


@pytest.mark.parametrize("function", [None, {"name": None, "arguments": "{}"}, {"name": "logs", "arguments": "[1"}, 7])
def test_a_broken_tool_call_is_a_malformed_turn(cli, function):
    script = Script(lambda body: calling(function))
    with http_server(script) as url:
        assert json.loads(cli(*BENCH, url).out)["episodes"] == 5
    assert [[message["role"] for message in turns] for turns in second_turns(script)] == [["assistant", "user"]] * 5


@pytest.mark.parametrize("reply", [{"error": {"message": "Overloaded"}}, {"choices": []}, {"choices": [{}]}, [], "ok"])
def test_a_reply_with_no_message_is_one_error(cli, reply):
    with http_server(Script(lambda body: (200, reply))) as url:
        failed = cli(*BENCH, url)
    assert failed.code == 1 and "with no message" in failed.err and not failed.out
