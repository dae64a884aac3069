"""A model that cannot be used is refused before a store is made."""

import os
import subprocess
import sys

import pytest
from helpers import JUDGE, write_project
from servers import http_server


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
