"""What the tests of the Kubeflow tasks and pipelines share."""

import shutil
from pathlib import Path

import yaml
from helpers import DOCUMENTS, EVAL, write_jsonl

ROOT = Path(__file__).parents[2]


def config_text(**settings):
    base = {"store": "store", "preset": "tiny", "corpus.source": "corpus.jsonl", "eval.source": "eval.jsonl"}
    return yaml.safe_dump(base | {name.replace("__", "."): value for name, value in settings.items()})


def fill_volume(folder):
    """A store of three rounds, which have read all of the corpus beside it. Closed-book, it would be studied again."""
    shutil.copytree(ROOT / "tests/stores/format-1", folder / "store")
    write_jsonl(folder / "corpus.jsonl", [{"text": " ".join(DOCUMENTS)}])
    write_jsonl(folder / "eval.jsonl", EVAL)
    return folder
