"""What the tests of the Kubeflow tasks and pipelines share."""

import shutil
from pathlib import Path

import yaml
from helpers import DOCUMENTS, EVAL, write_jsonl

from handicate.kubeflow.contract import round_spec

ROOT = Path(__file__).parents[2]
BY_LENGTH = (
    "def reward(prompts, completions, **columns):\n    return [len(str(text)) % 7 / 7 for text in completions]\n"
)


def config_text(**settings):
    base = {"store": "store", "preset": "tiny", "corpus.source": "corpus.jsonl", "eval.source": "eval.jsonl"}
    return yaml.safe_dump(base | {name.replace("__", "."): value for name, value in settings.items()})


def fill_volume(folder):
    """A store of three rounds, which have read all of the corpus beside it. Closed-book, it would be studied again."""
    shutil.copytree(ROOT / "tests/stores/format-1", folder / "store")
    write_jsonl(folder / "corpus.jsonl", [{"text": " ".join(DOCUMENTS)}])
    write_jsonl(folder / "eval.jsonl", EVAL)
    return folder


def step_pod(name, step, run_id, gpus=0):
    """A step's pod: what Kubeflow 2.17's compiler gives every task, and what the compiled pipeline adds to that."""
    settings = round_spec(volume=True)["platform_spec"]["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    own = settings[f"exec-{step}"]
    kubeflows = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    container = {
        "name": "main",
        "image": "steps.invalid/step",
        "securityContext": kubeflows | own["securityContext"],
        "resources": {"limits": {"nvidia.com/gpu": gpus}},
    }
    labels = {"pipeline/runid": run_id} | own["podMetadata"]["labels"]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels},
        "spec": {"containers": [container]},
    }
