"""A model that cannot be used is refused before a store is made. A Hub that is down is waited for."""

import os
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest
from helpers import JUDGE, write_project
from huggingface_hub import constants
from servers import http_server
from toys import toy_fixture  # noqa: F401

from handicate.models.hub import resolve
from handicate.models.loading import load
from handicate.outages import OutageError, storage_patience
from handicate.records import digest


@pytest.mark.parametrize("key", ["policy.model", "judge.model"])
def test_an_unknown_model_gives_one_message_and_no_store(tmp_path, key):
    (tmp_path / "local").mkdir()
    (tmp_path / "local" / "config.json").write_text("{}")
    config = write_project(tmp_path, {"policy.model": "local", "judge.model": "local", key: "acme/nothing"})
    with http_server(lambda *_: (404, b"{}", {"X-Error-Code": "RepoNotFound"})) as url:
        environment = os.environ | {"HF_ENDPOINT": url, "HF_HOME": str(tmp_path / "hf"), "HF_TOKEN": "hf_test"}
        done = subprocess.run(
            [sys.executable, "-m", "handicate", "run", config], env=environment, capture_output=True, text=True
        )
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1
    assert f"{key}: cannot find the model 'acme/nothing'" in done.stderr and not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"policy.model": JUDGE}, "not a causal model with a chat template"),
        ({"policy.max_prompt_tokens": 5}, "item fr is over"),
    ],
)
def test_a_policy_that_cannot_take_the_eval_is_refused(cli, tmp_path, settings, message):
    result = cli("run", write_project(tmp_path, settings))
    assert result.code == 2 and message in result.err and not (tmp_path / "store").exists()


@pytest.fixture
def toy_on_hub(toy, tmp_path, monkeypatch):
    """The toy as acme/toy on a Hub that answers 503 to as many requests for each file as the yielded dict says."""
    away = {}

    def respond(request, body):
        name = urlsplit(request.path).path.rpartition("/")[2]
        if away.get(name):
            away[name] -= 1
            return 503, b"{}"
        headers = {"X-Repo-Commit": "c" * 40, "ETag": f'"{digest(name)}"'}
        if "/resolve/" in request.path and (toy / name).is_file():
            return 200, (toy / name).read_bytes(), headers
        return 404, b"{}", headers | {"X-Error-Code": "EntryNotFound"}

    with http_server(respond) as url:
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(time, "sleep", lambda seconds: None)
        yield away


@pytest.mark.parametrize(
    "file", ["config.json", "generation_config.json", "tokenizer.json", "chat_template.jinja", "model.safetensors"]
)
def test_a_model_comes_through_an_outage_of_the_hub(toy_on_hub, hardware, file):
    toy_on_hub[file] = 40
    with storage_patience(600):
        model, codec = load(resolve("acme/toy", None, "policy.model"), hardware)
    assert model.config.hidden_size == 32 and codec.is_chat and not toy_on_hub[file]


def test_a_hub_that_stays_down_is_not_bad_input(toy_on_hub):
    toy_on_hub["config.json"] = 10**6
    with storage_patience(0), pytest.raises(OutageError, match="HTTP 503"):
        resolve("acme/toy", None, "policy.model")


def test_a_model_loads_with_no_kernels_from_the_hub(toy, hardware):
    model, _ = load(resolve(str(toy), None, "policy.model"), hardware)
    assert not model.use_kernels
