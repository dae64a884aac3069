"""`draft-eval` and `preview`, with the real judge."""

import csv
import json

import pytest
from documents import pdf, project_of, word
from helpers import DOCUMENTS, write_project
from toys import GUESSING, toy_fixture  # noqa: F401

from handicate.resources import Resources

FILES = {"a.pdf": pdf([DOCUMENTS[0]]), "b.docx": word((DOCUMENTS[1], None)), "c.md": DOCUMENTS[2]}
TEXT_OF = dict(zip(FILES, DOCUMENTS, strict=False))


@pytest.fixture
def project(tmp_path, toy, flan, monkeypatch):
    monkeypatch.setattr(Resources, "judge_backend", flan)
    return project_of(tmp_path, FILES, {"policy.model": str(toy), "eval.source": "draft.csv"})


def test_a_drafts_answers_stand_in_their_sources_and_a_run_refuses_it(cli, project):
    draft = project.with_name("draft.csv")
    assert cli("draft-eval", project, "-o", draft, "--count", 3).code == 0
    with draft.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len({row["prompt"] for row in rows}) == 3 and {row["reviewed"] for row in rows} == {"false"}
    assert all(row["answer"] in row["passage"] == TEXT_OF[row["source"]] for row in rows)
    refused = cli("run", project)
    assert refused.code == 2 and "not reviewed" in refused.err and not project.with_name("store").exists()


def test_a_preview_shows_tasks_with_their_sources_and_counts_every_round(cli, project):
    one, three = (json.loads(cli("preview", project, "--json", f"--set=rounds={count}").out) for count in (1, 3))
    assert one["tasks"] and all(task["answer"] in TEXT_OF[task["source"]] for task in one["tasks"])
    read = one["estimate"]["judge_tokens"]["read"]
    assert read > sum(map(len, TEXT_OF.values())) / 4
    assert three["estimate"]["judge_tokens"]["read"] == pytest.approx(3 * read, rel=0.05)
    assert not project.with_name("store").exists()


def test_a_preview_of_prompts_and_episodes_needs_no_judge(cli, tmp_path, toy):
    settings = {"corpus.source": None, "prompts.source": "prompts.jsonl", "judge.enabled": False}
    settings |= {"policy.model": str(toy), "environment.name": GUESSING.name, "prompts.metric": "exact"}
    config = write_project(tmp_path, settings)
    (tmp_path / "prompts.jsonl").write_text('{"prompt": "What do bees make?", "answer": "honey"}')
    shown = cli("preview", config)
    assert shown.code == 0 and "What do bees make?" in shown.out and "1 round(s) would take about" in shown.out
    assert "The judge would" not in shown.out
