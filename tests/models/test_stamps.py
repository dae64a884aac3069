"""Which steps' inputs a change of setting or file touches."""

import os
from pathlib import Path

import pytest
from helpers import PROMPTS, write_jsonl, write_project
from stamps import FREE_TO_CHANGE, declared_keys

from handicate.config import load_config
from handicate.config.load import KEYS
from handicate.run import Run
from handicate.steps.runner import STAMPED

URL = "judge.url=http://127.0.0.1:1/v1"
PROMPTS_ONLY = {"corpus.source": None, "prompts.source": "prompts.jsonl"}
MIXED = PROMPTS_ONLY | {"environment.name": "incidents"}
FUNCTION = PROMPTS_ONLY | {"reward.function": "reward.py:reward", "judge.enabled": False}


def digests(config, *overrides):
    run = Run(load_config(config, overrides))
    return {name: step.inputs(run.config, run.kinds).digest(run.config) for name, step in STAMPED.items()}


def touched(before, after):
    return " ".join(name for name in before if before[name] != after[name])


@pytest.mark.parametrize(
    ("settings", "override", "steps"),
    [
        ({}, "train.sampled_tasks=2", "sample"),
        (MIXED, "train.sampled_tasks=2", "curate sample"),
        ({"corpus.source": None, "environment.name": "incidents"}, "train.sampled_tasks=2", ""),
        ({}, URL, "curate judge train"),
        (PROMPTS_ONLY, URL, "judge train"),
        (FUNCTION, URL, ""),
        (PROMPTS_ONLY, "judge.max_new_tokens=9", "judge"),
        (PROMPTS_ONLY, "curate.questions=9", ""),
        ({}, "train.learning_rate=0.1", "train"),
        ({"train.steps": 0}, "train.learning_rate=0.1", ""),
        ({}, "eval.tolerance=0.1", "gate"),
        ({}, "policy.system_prompt=Answer in one word.", "sample train gate"),
        ({}, "policy.system_prompt=Hello", "curate sample train gate"),
        ({}, "chat.weight=2", "train"),
        ({}, "chat.trim=2", "train"),
        ({}, "train.frozen_depth=0.5", "train"),
        ({}, "chat.guard_prompts=3", "gate"),
        ({}, "judge.timeout=1", ""),
    ],
)
def test_a_setting_touches_only_the_steps_that_read_it(tmp_path, settings, override, steps):
    config = write_project(tmp_path, settings)
    assert touched(digests(config), digests(config, override)) == steps


FILES = {
    "reward.py": "from grading import scale\n",
    "grading/__init__.py": "",
    "grading/scale.py": "def late():\n    from . import units\n",
    "grading/units.py": "",
    "unrelated.py": "",
    "rubrics/question.txt": "{{ passage }}",
    "rubrics/score.txt": "{{ answer }}",
    "rubrics/revise.txt": "{{ criticism }}",
    "replay.txt": "Old.",
    "pairs.jsonl": "",
}


@pytest.mark.parametrize(
    ("settings", "file", "steps"),
    [
        ({}, "corpus.jsonl", "curate"),
        ({}, "prompts.jsonl", ""),
        (FUNCTION, "reward.py", "judge train"),
        (FUNCTION, "grading/units.py", "judge train"),
        (FUNCTION, "unrelated.py", ""),
        ({"eval.metric": "reward.py:reward"}, "grading/scale.py", "gate"),
        ({"judge.rubrics": "rubrics"}, "rubrics/question.txt", "curate"),
        ({"judge.rubrics": "rubrics"}, "rubrics/score.txt", "judge train"),
        ({"judge.rubrics": "rubrics"}, "rubrics/revise.txt", "train"),
        ({"replay.source": "replay.txt"}, "replay.txt", "train"),
        ({"audit.pairs": "pairs.jsonl"}, "pairs.jsonl", "judge"),
    ],
)
def test_an_edit_touches_only_the_steps_that_read_the_file(tmp_path, settings, file, steps):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    config = write_project(tmp_path, settings)
    before = digests(config)
    (tmp_path / file).write_text((tmp_path / file).read_text() + "\n")
    assert touched(before, digests(config)) == steps


def test_a_file_counts_by_its_content_and_not_by_its_size_or_date(tmp_path):
    config = write_project(tmp_path, PROMPTS_ONLY)
    file = Path(tmp_path, "prompts.jsonl")
    before = digests(config)
    os.utime(file, (0, 0))
    assert digests(config) == before
    write_jsonl(file, [PROMPTS[0] | {"answer": "cow"}, *PROMPTS[1:]])
    os.utime(file, (0, 0))
    assert touched(before, digests(config)) == "curate"


def test_every_setting_is_some_steps_input_or_is_free_to_change(tmp_path):
    run = Run(load_config(write_project(tmp_path, MIXED | {"corpus.source": "corpus.jsonl"})))
    declared = {key for step in STAMPED.values() for key in declared_keys(step, run)}
    assert set(KEYS) - declared == FREE_TO_CHANGE
