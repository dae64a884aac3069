"""Servers quote the credentials that they refuse. None may reach a message, a log or the store."""

import json

import pytest
from buckets import KEYS, bucket_fixture, faulty, minio_fixture  # noqa: F401
from helpers import write_project
from hub_server import TOKEN, hub_fixture, reply, serving  # noqa: F401
from stored import leased, stored

from handicate import s3
from handicate.steps.publish import check_repo, push_owed

SECRET = "a-secret-0123456789"


@pytest.mark.parametrize("status", [400, 401, 500])
def test_the_hub_token_is_not_shown(tmp_path, hub, cli, status):
    store = stored(tmp_path, {"publish.repo": "acme/tuned"})
    hub.before = lambda route: reply(status, {"error": f"cannot use {TOKEN} here"})
    done = cli("push", tmp_path / "handicate.yaml")
    assert f"HTTP {status}" in done.err
    assert TOKEN[:12] not in done.out + done.err + store.files.read("ledger.json").decode()


def test_a_hub_token_that_is_no_valid_header_is_not_logged(tmp_path, hub, monkeypatch):
    warnings = []
    monkeypatch.setattr("handicate.progress.log.warning", lambda text, *values: warnings.append(text % values))
    monkeypatch.setenv("HF_TOKEN", TOKEN + "\v#")
    with leased(tmp_path, {"publish.repo": "acme/tuned", "rounds": 2}, ["kept"]) as run:
        check_repo(run.config.publish, run.store.ledger())
        push_owed(run.config.publish, run.writer, run.config.rounds)
    assert len(warnings) == 2 and all("Bearer" in one and TOKEN[:12] not in one for one in warnings)


@pytest.mark.parametrize("status", [400, 403, 500])
def test_s3_keys_are_not_shown(bucket, minio, monkeypatch, cli, status):
    monkeypatch.setattr(s3, "RETRIES", 0)
    monkeypatch.setenv("AWS_SESSION_TOKEN", SECRET)
    with faulty(minio, monkeypatch) as faults:
        faults.reply = lambda request: (status, str(request.headers).replace("\n", " ").encode(), {})
        done = cli("status", bucket)
    assert f"HTTP {status}" in done.err
    assert not [secret for secret in (SECRET, *KEYS.values()) if secret in done.out + done.err]


def test_keys_in_an_s3_address_are_not_shown(bucket, cli):
    done = cli("status", f"s3://me:{SECRET}@runs/a")
    assert done.code == 2 and SECRET not in done.err


@pytest.mark.parametrize("status", [401, 500])
def test_the_judges_key_is_not_shown(tmp_path, monkeypatch, cli, status):
    sent = []

    def respond(request, body):
        sent.append(request.headers["Authorization"])
        return reply(status, {"error": {"message": f"Incorrect API key: {sent[-1]}"}})

    monkeypatch.setenv("JUDGE_PASS", SECRET)
    with serving(respond) as url:
        judge = {"url": url, "api_key_env": "JUDGE_PASS", "patience": 0}
        config = write_project(tmp_path, {"judge": judge})
        done, checked = cli("run", config), cli("check", config, "--json")
    assert set(sent) == {f"Bearer {SECRET}"} and f"HTTP {status}" in done.err and json.loads(checked.out)
    assert SECRET not in done.out + done.err + checked.out
