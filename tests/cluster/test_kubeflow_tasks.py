"""The package's side of the components, in this process, with a real Kubernetes API server."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from buckets import bucket_fixture, minio_fixture  # noqa: F401
from control_plane import cluster_fixture, objects  # noqa: F401
from helpers import DOCUMENTS, prose, snapshot, write_jsonl
from kubeflow_helpers import ROOT, config_text, fill_volume

from handicate import loop
from handicate.errors import InputError
from handicate.kubeflow import artifacts, pod
from handicate.kubeflow.contract import SUMMARY_LABELS, Failure, Summary, read_summary, summary_key
from handicate.kubeflow.tasks import VANISHED, Attempt
from handicate.outages import OutageError
from handicate.store.store import Store
from handicate.store.writer import writing

PLACE = {"image": "big", "cpu_image": "small", "gpus": 1, "cpus": 4, "memory": "9Gi"}
PLACE |= {"node_selector": {"pool": "gpu"}, "tolerations": []}


@pytest.fixture(autouse=True)
def volume(tmp_path, monkeypatch):
    """Tasks change their process's environment, and must find no cluster but the test's."""
    for name in [name for name in os.environ if name.startswith("KUBE")]:
        monkeypatch.delenv(name)
    with mock.patch.dict(os.environ, HANDICATE_DATA=str(tmp_path)):
        yield fill_volume(tmp_path)


@pytest.fixture(scope="module")
def kubeconfigs(cluster):
    """For a ServiceAccount that may also create the ConfigMap, and for one with none."""
    cluster.namespace("team")
    cluster.kubectl("create", "serviceaccount", "steps", "-n", "team")
    cluster.kubectl("create", "role", "steps", "--verb", "get,patch,create", "--resource", "configmaps", "-n", "team")
    cluster.kubectl("create", "rolebinding", "steps", "--role", "steps", "--serviceaccount", "team:steps", "-n", "team")
    return {name: str(cluster.kubeconfig_for(name, "team")) for name in ("steps", "default")}


@pytest.fixture
def board(cluster, kubeconfigs, volume):
    """A summary ConfigMap that does not exist yet."""
    os.environ["KUBECONFIG"] = kubeconfigs["steps"]
    name = volume.name.lower().replace("_", "-")

    def get():
        return cluster.get("configmap", name, "-n", "team")

    return SimpleNamespace(name=name, get=get, read=lambda *key: read_summary(get().get("data"), *key))


@pytest.fixture
def shown(tmp_path):
    return SimpleNamespace(path=tmp_path / "artifact", metadata={})


def exit_code(call, *arguments, **options):
    with pytest.raises(SystemExit) as ended:
        call(*arguments, **options)
    return ended.value.code


def abandon(volume, attempt):
    """Leave round 4 as a killed step leaves it, and return its scratch folder."""
    with writing(Store(volume / "store"), attempt) as writer:
        writer.hand_on = True
        writer.write("scratch/round-0004/curate.json", b"raw")
    return volume / "store/scratch/round-0004"


@contextmanager
def as_ordinary_user():
    before = os.geteuid()
    os.seteuid(before or 65532)
    try:
        yield
    finally:
        os.seteuid(before)


def failing(monkeypatch, error):
    def step(*arguments):
        raise error

    monkeypatch.setattr(loop, "step", step)


@pytest.mark.parametrize(
    ("settings", "room", "expected"),
    [
        ({}, 0, (4, "a", "1", "4", "big", "1")),
        ({"judge__url": "http://judge"}, 0, (4, "a", "1", "4", "small", "0")),
        (
            {"store": "new", "corpus__source": None, "environment__name": "incidents"},
            10,
            (1, "a", "1", "4", "small", "0"),
        ),
        ({"rounds": 13}, 10, (4, "a", "1", "4", "big", "1")),
        ({"rounds": 2}, 10, (3, "a", "1", "4", "small", "0")),
    ],
)
def test_plan_gives_curate_and_judge_a_gpu_only_if_they_load_a_model(settings, room, expected):
    assert Attempt(config_text(**settings), "a", "").plan(0 if room else 4, room, True, **PLACE)[:6] == expected


@pytest.mark.parametrize(
    ("config", "arguments", "message"),
    [
        (config_text(rounds=14), (0, 10, True), "does 10 at most. Set rounds to 13"),
        (config_text(), (5, 0, True), "Round 4 is next"),
        (config_text(), (0, 0, True), "round 0 cannot start"),
        (config_text(), (4, 0, False), "mounts no volume"),
        (config_text(store="../elsewhere"), (1, 0, True), "not on the volume"),
        (config_text(store="files/run"), (1, 0, True), "not on the volume"),
        (config_text(store="new", eval__source="files/absent.jsonl"), (1, 0, True), "files/absent.jsonl"),
        (config_text(round=2), (1, 0, True), "Did you mean `rounds`"),
        ("handicate.yaml", (1, 0, True), "not its name"),
    ],
)
def test_plan_refuses_what_would_fail_later(config, arguments, message, capsys):
    assert exit_code(Attempt(config, "a", "").plan, *arguments, **PLACE) == 2
    assert message in capsys.readouterr().err


def test_plan_gives_curate_a_gpu_only_once_there_is_something_new_to_read(volume):
    attempt = Attempt(config_text(curate__style="open-book"), "a", "")
    before = snapshot(volume / "store")
    assert attempt.plan(4, 0, True, **PLACE)[4:6] == ("small", "0")
    write_jsonl(volume / "corpus.jsonl", [{"text": " ".join(DOCUMENTS)}, {"text": prose(1)}])
    assert attempt.plan(4, 0, True, **PLACE)[4:6] == ("big", "1")
    assert snapshot(volume / "store") == before


def test_with_several_nodes_only_the_workers_get_gpus():
    *_, image, gpus, _, _, workers = Attempt(config_text(train__nodes=2, train__prompts_per_step=2), "a", "").plan(
        4, 0, True, **PLACE
    )
    assert (image, gpus) == ("small", "0")
    assert PLACE.items() <= json.loads(workers).items()


def test_plan_says_how_to_mend_a_volume_that_belongs_to_root(capsys):
    Attempt(config_text(), "a", "").plan(4, 0, True, **PLACE)  # so that all is imported before the user changes
    with tempfile.TemporaryDirectory() as name:
        os.environ["HANDICATE_DATA"] = name
        Path(name).chmod(0o555)
        with as_ordinary_user():
            assert exit_code(Attempt(config_text(), "a", "").plan, 1, 0, True, **PLACE) == 2
    assert "manifests/samples/volume.yaml" in capsys.readouterr().err


def test_a_step_that_cannot_use_its_gpus_fails_and_may_be_tried_on_another_node(board, shown):
    assert exit_code(Attempt(config_text(), "a", board.name).step, "train", 4, shown, shown, "64") == 1
    failure = board.read(4, "a").failure
    assert "asked for 64 GPU(s)" in failure.message and not failure.bad_input


def test_a_published_round_gives_its_summary_again(board, volume, shown):
    with writing(Store(volume / "store")) as writer:
        writer.update(champion=3)
    assert Attempt(config_text(rounds=3), "a", board.name).publish(2, shown, shown, shown) == 0
    ledger, summary = Store(volume / "store").ledger(), board.read(2, "a")
    assert (summary.result.outcome, summary.result.interval) == ("kept", ledger.rounds[1].interval)
    assert [(one.outcome, one.score) for one in summary.history] == [(one.outcome, one.score) for one in ledger.rounds]
    assert (summary.rounds, summary.champion, summary.champion_adapter) == (3, 3, ledger.rounds[2].adapter)
    assert (summary.baseline, summary.failure, summary.exhausted) == (ledger.baseline, None, False)
    assert board.get()["metadata"]["labels"] == SUMMARY_LABELS
    assert shown.metadata["delta"] == ledger.rounds[1].delta
    Attempt(config_text(rounds=3), "a", board.name).finish(2, False, shown)
    assert board.read(2, "a") == summary


def test_a_publish_that_dies_after_the_ledger_write_reports_the_round_and_the_failure(board, shown):
    Attempt(config_text(), "a", board.name).finish(3, False, shown)
    assert (board.read(3, "a").result.outcome, board.read(3, "a").failure.message) == ("kept", VANISHED)


def test_a_summary_is_believed_only_for_its_own_round_and_attempt():
    text = Summary(round=1, attempt="a").model_dump_json().replace("{", '{"from_a_newer_image": 1, ', 1)
    data = {summary_key(*key): text for key in ((1, "a"), (2, "a"), (1, "b"))} | {summary_key(3, "a"): "{"}
    assert [bool(read_summary(data, *key)) for key in ((1, "a"), (2, "a"), (1, "b"), (3, "a"))] == [True] + [False] * 3


@pytest.mark.parametrize("number", [4, 0])
@pytest.mark.parametrize(
    ("error", "keep_failed", "bad_input", "kept"),
    [(InputError("x"), True, True, False), (OutageError("x"), True, False, True), (OSError("x"), False, False, False)],
)
def test_the_exit_handler_keeps_a_steps_own_report(
    board, volume, shown, monkeypatch, number, error, keep_failed, bad_input, kept
):
    scratch, attempt = abandon(volume, "a"), Attempt(config_text(), "a", board.name)
    failing(monkeypatch, error)
    assert exit_code(attempt.step, "train", 4, shown, shown) == (2 if bad_input else 1)
    attempt.finish(number, keep_failed, shown)
    failure = board.read(4, "a").failure
    assert (failure.step, failure.bad_input, scratch.exists()) == ("train", bad_input, kept)
    assert Store(volume / "store").ledger().lease is None
    assert "**Failed** in train: x" in shown.path.read_text()


def test_an_unexpected_errors_text_stays_out_of_the_summary(board, shown, monkeypatch):
    failing(monkeypatch, ValueError("The Velmar lighthouse"))
    with pytest.raises(ValueError, match="Velmar"):
        Attempt(config_text(), "a", board.name).step("train", 4, shown, shown)
    assert "ValueError" in board.read(4, "a").failure.message and "Velmar" not in str(board.get())


def test_a_secret_that_an_error_quotes_stays_out_of_the_summary(board, shown, monkeypatch):
    os.environ["HANDICATE_JUDGE_API_KEY"] = "open-sesame"
    failing(monkeypatch, InputError("refused open-sesame"))
    exit_code(Attempt(config_text(), "a", board.name).step, "judge", 4, shown, shown)
    assert board.read(4, "a").failure.message == "refused $HANDICATE_JUDGE_API_KEY"


def test_a_retry_that_succeeds_withdraws_the_failure(board, shown, monkeypatch):
    attempt = Attempt(config_text(), "a", board.name)
    with monkeypatch.context() as patch:
        failing(patch, InputError("x"))
        exit_code(attempt.step, "curate", 3, shown, shown)
    assert board.read(3, "a").failure
    assert attempt.step("curate", 3, shown, shown) == "none"
    assert board.read(3, "a") is None


def test_an_eviction_is_not_taken_for_the_end_of_the_corpus(board, volume, shown):
    with writing(Store(volume / "store")) as writer:
        writer.update(exhausted=True)
    Attempt(config_text(), "a", board.name).finish(4, False, shown)
    assert (board.read(4, "a").failure, board.read(4, "a").exhausted) == (Failure(message=VANISHED), False)
    Attempt(config_text(), "b", board.name).publish(4, shown, shown, shown)
    Attempt(config_text(), "b", board.name).finish(4, False, shown)
    assert (board.read(4, "b").failure, board.read(4, "b").exhausted) == (None, True)


def test_a_late_exit_handler_harms_nothing_of_its_successors(board, volume, shown):
    scratch, theirs = abandon(volume, "new"), Summary(round=4, attempt="new")
    Attempt(config_text(), "new", board.name).summaries.write(4, theirs)
    before = (volume / "store/ledger.json").read_bytes()
    Attempt(config_text(), "old", board.name).finish(4, False, shown)
    assert scratch.exists() and (volume / "store/ledger.json").read_bytes() == before
    assert board.read(4, "new") == theirs and board.read(4, "old").failure


def test_the_exit_handler_leaves_raw_data_to_a_user_who_keeps_it(volume, shown):
    scratch = abandon(volume, "a")
    Attempt(config_text(discard_raw=False), "a", "").finish(4, False, shown)
    assert scratch.exists() and Store(volume / "store").ledger().lease is None


def test_a_store_on_s3_needs_no_volume_and_is_cleaned_up_too(bucket, shown):
    attempt = Attempt(config_text(store=bucket), "a", "")
    assert attempt.plan(0, 10, False, **PLACE)[0] == 1
    with writing(store := Store(bucket), "a") as writer:
        writer.hand_on = True
        writer.write("scratch/round-0001/curate.json", b"raw")
    attempt.finish(0, False, shown)
    assert (store.files.read("scratch/round-0001/curate.json"), store.ledger().lease) == (None, None)


def test_a_config_that_does_not_parse_is_reported_as_bad_input(board, shown):
    attempt = Attempt("store: [", "a", board.name)
    exit_code(attempt.plan, 0, 10, True, **PLACE)
    attempt.finish(0, False, shown)
    assert (board.read(0, "a").failure.bad_input, board.read(0, "a").rounds) == (True, None)
    assert "not valid YAML" in shown.path.read_text()


def test_missing_rights_fail_the_plan_and_raw_data_still_goes(board, kubeconfigs, volume, shown, capsys):
    os.environ["KUBECONFIG"] = kubeconfigs["default"]
    scratch, attempt = abandon(volume, "a"), Attempt(config_text(), "a", board.name)
    assert exit_code(attempt.plan, 4, 0, True, **PLACE) == 1
    assert "403 Forbidden. Let the run's ServiceAccount" in capsys.readouterr().err
    assert exit_code(attempt.finish, 4, False, shown) == 1
    assert not scratch.exists()


def test_the_secrets_keys_become_the_environment(tmp_path):
    (mount := tmp_path / "secret" / "..data").mkdir(parents=True)  # as the kubelet lays it out
    (mount / "HF_TOKEN").write_text("token\n")
    (mount.parent / "HF_TOKEN").symlink_to("..data/HF_TOKEN")
    (mount.parent / "AWS_SESSION_TOKEN").write_text("\n")
    os.environ.pop("AWS_SESSION_TOKEN", None)
    pod.enter(mount.parent)
    assert "AWS_SESSION_TOKEN" not in os.environ  # an empty key would override the pod's own identity
    assert os.environ["HF_TOKEN"] == "token" and "..data" not in os.environ


def test_models_are_cached_on_a_mounted_volume(volume):
    code = "from handicate.kubeflow.tasks import Attempt; Attempt('', '', ''); from huggingface_hub import constants"
    env = {name: value for name, value in os.environ.items() if name != "HF_HUB_CACHE"} | {"HANDICATE_DATA": "/"}
    command = [sys.executable, "-c", f"{code}; print(constants.HF_HUB_CACHE)"]
    assert subprocess.check_output(command, env=env, text=True) == "/.models\n"


def test_artifacts_hold_no_markup_from_a_message_and_no_nan(shown):
    failure = Failure(message="<img src=x>\n# [a](b)")
    assert r"\<img src=x\> # \[a\](b)" in artifacts.describe_round(Summary(round=1, attempt="a", failure=failure))
    artifacts.log_metrics(shown, {"loss": float("nan"), "score": None, "steps": 0})
    assert shown.metadata == {"steps": 0}


def test_the_native_manifests_fit_kubeflows_crds(cluster, shared):
    for crd in sorted((shared / "contracts").glob("pipelines.kubeflow.org_*.yaml")):
        cluster.apply(crd.read_text())
    cluster.kubectl("wait", "--for", "condition=established", "crd", "--all")
    text = (ROOT / "charts/handicate/files/pipelines.yaml").read_text()
    cluster.apply(text, "--validate=strict")  # client-side, so each must also fit its last-applied annotation
    stored = {one["spec"]["pipelineName"]: one["spec"] for one in cluster.get("pipelineversions")["items"]}
    assert set(stored) == {one["metadata"]["name"] for one in cluster.get("pipelines")["items"]} and len(stored) == 4
    refine = stored["handicate-refine"]
    assert [refine["pipelineSpec"], refine["platformSpec"]] == objects((ROOT / "pipelines/refine.yaml").read_text())
