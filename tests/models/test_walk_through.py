"""Follows docs/development.md to the letter, on a copy of the package."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from helpers import write_project
from toys import toy_fixture  # noqa: F401

from handicate.store.store import Store

ROOT = Path(__file__).parents[2]


def test_a_stage_a_scorer_and_a_task_kind_are_each_one_file_and_one_line(tmp_path, toy):
    page = (ROOT / "docs" / "development.md").read_text()
    files = re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL)
    lines = re.findall(r"```diff\n (.+\n)\+(.+\n)```", page)
    assert len(files) == len(lines) == 3

    shutil.copytree(ROOT / "handicate", tmp_path / "handicate")
    for name, code in files:
        assert not (tmp_path / name).exists()
        (tmp_path / name).write_text(code)
    registry = tmp_path / "handicate" / "registry.py"
    for table, line in lines:
        registry.write_text(registry.read_text().replace(table, table + line))

    settings = {"corpus.source": None, "prompts.source": "prompts.jsonl", "policy.model": str(toy)}
    settings |= {
        "judge.enabled": False,
        "prompts.metric": "brevity",
        "eval.metric": "brevity",
        "train.sampled_tasks": 8,
    }
    command = [sys.executable, "-m", "handicate", "run", write_project(tmp_path, settings)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    store = Store(tmp_path / "store")
    (result,) = store.ledger().rounds
    assert (result.figures["curate"]["sums"], result.figures["sample"]["tasks"]) == (4, 8)
    first, second, third = result.curves["best_attempts_loss"]
    assert first > second > third and result.figures["train"]["best_attempts"] == 8
    assert result.figures["train"]["revised"] >= 4, "only the new scorer gives feedback"
    assert [item.score for item in store.scores(result.scores)] == [
        10 / max(len(item.answer), 10) for item in store.scores(result.scores)
    ]
