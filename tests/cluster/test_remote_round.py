"""One real round, with its store and corpus on MinIO and its adapter pushed to the Hub's stand-in."""

import json

import pytest
import safetensors.torch
from buckets import KEYS, bucket_fixture, minio_fixture  # noqa: F401
from helpers import DOCUMENTS, JUDGE, POLICY, write_project
from hub_server import HANG_UP, TOKEN, hub_fixture  # noqa: F401
from huggingface_hub import snapshot_download

from handicate.store.bucket import Bucket
from handicate.store.store import Store
from handicate.text import sentences

NAME = "acme/tuned"


@pytest.fixture(scope="module")
def models():
    """As folders, fetched before the client is pointed at the stand-in."""
    files = ["config.json", "generation_config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors"]
    names = {"policy.model": POLICY, "judge.model": JUDGE}
    return {key: snapshot_download(name, allow_patterns=files) for key, name in names.items()}


def test_a_round_runs_on_s3_and_reaches_the_hub_once(models, bucket, hub, tmp_path, cli):
    Bucket(bucket).write("docs/all.jsonl", "\n".join(json.dumps({"text": text}) for text in DOCUMENTS).encode())
    settings = {"store": f"{bucket}/run", "corpus.source": f"{bucket}/docs", "publish.repo": NAME, "eval.tolerance": 1}
    small = {"audit.tasks": 0, "curate.passages": 2, "train.sampled_tasks": 1, "train.lora_r": 2, "train.steps": 1}
    config = write_project(tmp_path, settings | models | small | {"replay.max_items": 0, "patience": 0.1})

    hub.after = lambda route: route == "commit" and HANG_UP
    hub.before = lambda route: route == "tag" and HANG_UP
    failed, store = cli("run", config), Store(f"{bucket}/run")
    assert failed.code == 1 and "Every round is in the store" in failed.err, failed.err
    assert (store.ledger().champion, store.ledger().rounds[0].commit) == (1, None)

    hub.before = lambda route: None
    again, repo = cli("run", config), hub.repos[NAME]
    assert again.code == 0 and repo.titles() == ["Round 1"] and store.ledger().rounds[0].commit == repo.tags["round-1"]
    pushed = repo.at("round-1").files["adapter_model.safetensors"]
    assert pushed == store.round_adapter(store.ledger(), 1).weights
    assert any(tensor.any() for name, tensor in safetensors.torch.load(pushed).items() if "lora_B" in name)

    assert cli("verify", store.root).code == 0
    kept = [store.files.read(name) for name in store.files.walk()] + list(repo.commits[-1].files.values())
    kept += [text.encode() for done in (failed, again) for text in (done.out, done.err)]
    hidden = [TOKEN, *KEYS.values(), *(sentence for text in DOCUMENTS for sentence in sentences(text))]
    assert [text for text in hidden if any(text.encode() in data for data in kept)] == []
