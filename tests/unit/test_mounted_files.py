"""Files that come from a ConfigMap, and addresses that a cluster's user may try."""

import json

import pytest
from helpers import DOCUMENTS, EVAL, PROMPTS, mount_config_map, write_project

from handicate.config import load_config
from handicate.errors import InputError
from handicate.run import Run
from handicate.steps.runner import STAMPED

FILES = {
    "corpus.md": "\n\n".join(DOCUMENTS),
    "prompts.jsonl": "\n".join(map(json.dumps, PROMPTS)),
    "eval.jsonl": "\n".join(map(json.dumps, EVAL)),
    "reward.py": "def reward(prompts, completions, **columns):\n    return [0.0] * len(prompts)\n",
}
SETTINGS = {"prompts.source": "files/prompts.jsonl", "eval.source": "files/eval.jsonl"}
SETTINGS |= {"corpus.source": "files/corpus.md", "reward.function": "files/reward.py:reward"}


def test_a_new_pod_has_the_same_config_and_stamps_until_a_file_changes(tmp_path):
    def in_pod(time, files):
        mount_config_map(tmp_path / "files", files, time)
        run = Run(load_config(write_project(tmp_path, SETTINGS)))
        return run.config, [
            STAMPED[step].inputs(run.config, run.kinds).digest(run.config) for step in ("curate", "judge")
        ]

    first = in_pod("2026_01_01_10_00_00.123456789", FILES)
    assert in_pod("2026_01_02_11_30_00.987", FILES) == first
    assert in_pod("2026_01_03_11_30_00.987", FILES | {"corpus.md": DOCUMENTS[0]})[1][0] != first[1][0]


def test_a_store_on_google_cloud_storage_is_refused_with_what_to_use(tmp_path):
    with pytest.raises(InputError, match=r"cannot use gs://.*s3://"):
        load_config(write_project(tmp_path, {"store": "gs://bucket/run"}))
