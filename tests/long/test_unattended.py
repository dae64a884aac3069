"""Outages in real time, and the operator with real rounds under kfp.local. Most have a toy as policy."""

import json
import time
from contextlib import contextmanager

import pytest
import yaml
from control_plane import ROOT, cluster_fixture, wait_for  # noqa: F401
from helpers import DOCUMENTS, write_jsonl, write_project
from kubeflow_server import Kubeflow, Local
from operator_helpers import Space, manifest, nth_run, operating, runs_of
from servers import proxy
from toys import toy_fixture  # noqa: F401

from benchmarks.rule_judges import serving
from handicate import loop
from handicate.config import load_config
from handicate.run import Run
from handicate.store.store import Store

AWAY = (503, b"{}")


@pytest.fixture(scope="module")
def judge():
    with serving(lambda answer, reference: 0.05 + sum(map(ord, answer)) % 10 / 11) as url:
        yield url.removesuffix("/v1")


def settings_for(toy, url):
    return {
        "policy": {"model": str(toy)},
        "judge": {"url": url, "concurrency": 1, "max_unscored": 0},
        "corpus": {"source": "corpus.jsonl"},
        "prompts": {"source": "prompts.jsonl"},
        "eval": {"source": "eval.jsonl", "tolerance": 1, "guards": []},
        "audit": {"tasks": 0},
        "chat": {"weight": 0},
    }


def champion_of(folder, store, settings):
    (file := folder / "direct.yaml").write_text(
        yaml.safe_dump(settings | {"store": store, "preset": "tiny", "rounds": 1})
    )
    loop.run(config := load_config(file))
    return Run(config).champion().digest


def test_two_minutes_without_the_judge_in_each_step_change_no_weight(tmp_path, toy, judge, monkeypatch):
    write_project(tmp_path)
    step, down_until = [None], {}
    perform = loop.perform

    def outage(*_):
        return step[0] and time.monotonic() < down_until.setdefault(step[0], time.monotonic() + 120) and AWAY

    with proxy(judge, outage) as (url, _):
        undisturbed = champion_of(tmp_path, "calm", settings_for(toy, url))
        monkeypatch.setattr(
            loop, "perform", lambda run, name, number: step.insert(0, name) or perform(run, name, number)
        )
        assert champion_of(tmp_path, "rough", settings_for(toy, url)) == undisturbed
    assert list(down_until) == ["curate", "judge", "train"]


@pytest.fixture(scope="module")
def space(cluster):
    return Space(cluster, "kubeflow", "pipeline-runner")


@contextmanager
def kubeflow_and_operator(cluster, space, shared, volume):
    steps = Local(volume, env={"KUBECONFIG": space.steps}, forked=True)
    with (
        Kubeflow(shared, execute=steps) as kubeflow,
        operating(
            cluster, space.name, volume, f"--kubeflow-url={kubeflow.url}", "--poll-seconds=1", "--retry-seconds=1"
        ) as operator,
    ):
        yield steps, kubeflow, operator


def ended(kubeflow, name, count):
    found = nth_run(kubeflow, name, count)
    wait_for(lambda: "finished_at" in found, f"run {count} to end", 600)
    return found


def test_past_its_patience_the_operator_resubmits_and_the_round_resumes(cluster, space, shared, toy, judge, tmp_path):
    write_project(tmp_path)
    judged = tmp_path / "store/scratch/round-0001/judge.json"
    is_mended = []
    with (
        proxy(judge, lambda *_: judged.exists() and not is_mended and AWAY) as (url, _),
        kubeflow_and_operator(cluster, space, shared, tmp_path) as (steps, kubeflow, _),
    ):
        settings = settings_for(toy, url)
        settings["judge"]["patience"] = 2
        space.apply(manifest("outage", settings, placement={"gpus": 0}))
        first = ended(kubeflow, "outage", 1)
        is_mended.append(True)
        assert first["state"] == "FAILED" and "past judge.patience" in steps.log(first)
        second = ended(kubeflow, "outage", 2)
        assert steps.log(second).count("already done") == 3, steps.log(second)
        status = space.wait("outage", "condition=Complete")
        assert status["champion"]["adapter"] == champion_of(tmp_path, "calm", settings)


def test_a_schedule_runs_a_round_after_a_document_changes_and_none_otherwise(cluster, space, shared, toy, tmp_path):
    write_project(tmp_path)
    write_jsonl(tmp_path / "corpus.jsonl", [{"text": DOCUMENTS[0]}])
    settings = settings_for(toy, None) | {"judge": {}, "prompts": {}, "curate": {"style": "open-book"}}
    with kubeflow_and_operator(cluster, space, shared, tmp_path) as (steps, kubeflow, operator):

        def after(count):
            """How many rounds the store holds after a Kubeflow run, and whether any of its pods was a heavy one."""
            found = ended(kubeflow, "nightly", count)
            assert found["state"] == "SUCCEEDED", steps.log(found)
            return len(Store(tmp_path / "store").ledger().rounds), "32Gi" in json.dumps(steps.pods(found))

        space.apply(manifest("nightly", settings, placement={"gpus": 0}, schedule="*/5 * * * * *"))
        assert [after(1), after(2)] == [(1, True), (1, False)]
        operator.kill()
        count = len(runs_of(kubeflow, "nightly"))
        assert after(count) == (1, False)
        write_jsonl(tmp_path / "corpus.jsonl", [{"text": DOCUMENTS[0]}, {"text": DOCUMENTS[1]}])
        operator.start()
        assert [after(count + 1), after(count + 2)] == [(2, True), (2, False)]
        assert space.get("rr", "nightly")["status"]["completedRounds"] == 2


def test_the_sample_runs_two_real_rounds_and_its_status_matches_the_ledger(cluster, space, shared, tmp_path):
    real = Space(cluster, "real", "pipeline-runner", "--set=crd.install=false")
    real.kubectl("apply", "--filename", ROOT / "manifests/samples/smoke.yaml")
    # The kubelet's part. Only the steps are told of this folder: the operator has no way to the store.
    (volume := tmp_path / "volume" / "files").mkdir(parents=True)
    for name, text in real.get("configmap", "smoke-files")["data"].items():
        (volume / name).write_text(text)
    steps = Local(volume.parent, env={"KUBECONFIG": real.steps}, forked=True)
    with (
        Kubeflow(shared, execute=steps) as kubeflow,
        operating(cluster, "real", tmp_path, f"--kubeflow-url={kubeflow.url}", "--poll-seconds=2"),
    ):
        for number in (1, 2):
            found = nth_run(kubeflow, "smoke", number)
            wait_for(lambda found=found: "finished_at" in found, f"round {number}", timeout=1800)
            assert found["state"] == "SUCCEEDED", steps.log(found)[-6000:]
        status = real.wait("smoke", "condition=Complete")

    ledger = Store(str(volume.parent / "smoke")).ledger()
    assert len(kubeflow.runs) == len(ledger.rounds) == status["completedRounds"] == 2
    fields = {"round", "outcome", "reason", "score", "delta", "interval", "finished"}
    assert status["history"] == [
        one.model_dump(mode="json", include=fields, exclude_none=True) for one in ledger.rounds
    ]
    best = ledger.champion_round
    champion = {"score": best.score, "adapter": best.adapter} if best else {"score": ledger.baseline}
    assert (status["baseline"], status["champion"]) == (ledger.baseline, {"round": ledger.champion} | champion)
