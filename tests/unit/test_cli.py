import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import write_project
from stored import stored

from handicate.cli.display import printable
from handicate.config import load_config
from handicate.demo.files import write_demo
from handicate.progress import track

ROOT = Path(__file__).parents[2]


def test_init_writes_a_project_that_checks_and_overwrites_nothing(cli, tmp_path):
    config = tmp_path / "handicate.yaml"
    assert cli("init", tmp_path).code == 0 and cli("init", tmp_path, "--rubrics").code == 0
    report = json.loads(cli("check", config, "--json", "--set", f"judge.rubrics={tmp_path}/rubrics").out)
    assert report["eval"]["items"] == 8 and len(report["eval"]["digest"]) == 64 and report["config"]["preset"] == "cpu"
    assert not (tmp_path / "store").exists()

    config.write_text("mine")
    assert cli("init", tmp_path).code == 2 and config.read_text() == "mine"


def test_check_reads_the_whole_corpus(cli, tmp_path):
    config = write_project(tmp_path)
    with (tmp_path / "corpus.jsonl").open("a") as corpus:
        corpus.write("{oops\n")
    result = cli("check", config)
    assert result.code == 2 and "corpus.jsonl, line 7" in result.err


def test_a_corpus_folder_may_not_hold_the_eval_or_the_store(cli, tmp_path):
    assert "lies inside corpus.source" in cli("check", write_project(tmp_path, {"corpus.source": "."})).err


def test_the_demo_is_an_ordinary_run(cli, tmp_path):
    config = write_demo(tmp_path)
    assert cli("check", config).code == 0
    assert (load_config(config).store, load_config(config).rounds) == (str(tmp_path), 2)


@pytest.mark.parametrize("command", [["status"], ["clean"], ["chat"], ["rollback", "--to", "0"]])
def test_a_folder_without_a_run_is_bad_input(cli, tmp_path, command):
    result = cli(*command, tmp_path)
    assert result.code == 2 and "no run is stored here" in result.err and not list(tmp_path.iterdir())


def test_help_and_check_import_no_model_library(tmp_path):
    for arguments in (["--help"], ["check", write_project(tmp_path)]):
        command = [sys.executable, "-X", "importtime", "-m", "handicate", *arguments]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
        assert "typer" in imported and not imported & {"torch", "transformers", "datasets", "openai", "scipy"}


def test_a_terminal_gets_a_bar_with_an_eta(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with track("working", 4) as advance:
        advance(2)
    shown = capsys.readouterr().err
    assert "working" in shown and "ETA" in shown


def test_model_text_cannot_drive_the_terminal():
    assert printable("a\x1b[2J\r\x9bb\n") == "a\ufffd[2J\ufffd\ufffdb\n"


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    files = [path for path in (ROOT / "handicate").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {path.relative_to(ROOT).as_posix() for path in files} <= set(wheel.namelist())


def test_an_adapter_is_exported_with_a_warning_if_its_base_model_is_out_of_reach(tmp_path, cli):
    done = cli("export", stored(tmp_path).root, tmp_path / "out")
    assert done.code == 0 and "The tokenizer is left out" in done.err
    assert (tmp_path / "out" / "adapter_model.safetensors").exists()
