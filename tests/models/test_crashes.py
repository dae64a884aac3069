"""A tiny round with real models, killed in every step. benchmarks/crashes.py does the same at greater length."""

from helpers import holding_corpus_text, write_project

from benchmarks.crashes import compare


def test_a_run_that_is_killed_and_resumed_ends_as_one_left_alone(tmp_path):
    (project := tmp_path / "project").mkdir()
    write_project(project, {"curate.documents": 1, "curate.passages": 2, "audit.tasks": 1})
    found, store = compare(project, tmp_path, kills=8), tmp_path / "killed" / "store"
    assert found.pop("resumed_from_checkpoint") > 0
    assert found == {
        "killed": 8,
        "terminated": 1,
        "tracebacks": 0,
        "champion": 1,
        "same_decisions_and_weights": True,
        "left_behind": [],
    }
    assert holding_corpus_text([store]) == [] and not list(store.glob("scratch/*"))
