"""The demo's input files. From there on it is a run like any other."""

import json
from pathlib import Path

from handicate.demo.docstrings import corpus_rows, eval_rows
from handicate.errors import InputError

CONFIG = """\
store: ..
preset: cpu
rounds: 2
corpus:
  source: corpus.jsonl
curate:
  style: open-book
  passages: 48
eval:
  source: eval.jsonl
"""


def write_demo(store: Path) -> Path:
    """Write the config, corpus and eval under `store`, keeping any that are there. Return the config's path."""
    folder = store / "demo"
    if (store / "ledger.json").exists() and not folder.is_dir():
        raise InputError(f"{store} holds a run that is not the demo. Give another --store.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, make_rows in (("corpus.jsonl", corpus_rows), ("eval.jsonl", eval_rows)):
        path = folder / name
        if path.exists():
            continue
        rows = make_rows()
        if not rows:
            raise InputError("This Python has no docstrings. Run it without -OO and PYTHONOPTIMIZE.")
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    config = folder / "handicate.yaml"
    if not config.exists():
        config.write_text(CONFIG, encoding="utf-8")
    return config
