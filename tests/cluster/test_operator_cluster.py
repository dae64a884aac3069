"""The CRD, the chart and the operator on a real control plane. Kubeflow is the stand-in."""

import json
import signal
import threading
from collections import Counter

import pytest
import yaml
from control_plane import ROOT, cluster_fixture, objects, program, run, template, wait_for  # noqa: F401
from kubeflow_helpers import step_pod
from kubeflow_server import Kubeflow
from operator_helpers import CHART, Space, manifest, nth_run, operating, runs_of
from prometheus_client.parser import text_string_to_metric_families

from handicate.operator import submission
from handicate.operator.resource import Placement, Spec

MANIFESTS = ROOT / "manifests"
RELEASED = ROOT / "tests" / "released"
QUICK = ("--poll-seconds=0.5", "--retry-seconds=0.2")


@pytest.fixture(scope="module")
def space(cluster):
    return Space(cluster, "kubeflow", "pipeline-runner")


@pytest.fixture(scope="module")
def bare(cluster, space):
    """A namespace that no operator serves."""
    return Space(cluster, "bare", "pipeline-runner", "--set=crd.install=false")


class TestSchema:
    @pytest.mark.parametrize(
        ("document", "cause"),
        [
            (manifest("a", {"train": {"step": 5}}), 'unknown field "spec.config.train.step"'),
            (manifest("a", {"rounds": 0}), "spec.config.rounds"),
            (manifest("a", {"judge": {"accept_threshold": 1.5}}), "accept_threshold"),
            (manifest("a", {"train": {"learning_rate": 0}}), "learning_rate"),
            (manifest("a", {"preset": "huge"}), "Unsupported value"),
            (manifest("a", {"store": None}), "store: Required"),
            (manifest("a", {"publish": {"repo": "no-owner"}}), "publish.repo"),
            (manifest("a", volumeClaimName=None), "needs a volume"),
            (manifest("a", secretName="has.dots"), "secretName"),
            (manifest("a", placement={"memory": "32"}), "memory"),
            (manifest("a" * 64), "63"),
        ],
    )
    def test_an_invalid_spec_is_refused_at_apply(self, bare, document, cause):
        refused = bare.apply(document, check=False)
        assert refused.returncode
        assert cause in refused.stderr

    def test_no_default_is_filled_in_and_a_new_object_is_not_yet_healthy(self, bare):
        config = {"curate": {"passages": None}, "judge": {"extra_body": {"any": {"thing": [1]}}}}
        bare.cluster.kubectl("create", "-n", "bare", "-f", "-", input=json.dumps(manifest("plain", config)))
        found = bare.get("rr", "plain")
        assert found["spec"] == manifest("plain", config)["spec"]
        assert found["status"] == {"observedGeneration": -1}

    def test_the_store_the_base_model_and_the_eval_are_immutable(self, bare):
        bare.apply(manifest("fixed"))
        for config, key in [
            ({"store": "other"}, "store"),
            ({"policy": {"model": "a/b"}}, "policy.model"),
            ({"preset": None}, "policy.model"),
            ({"eval": {"source": "other.jsonl"}}, "eval.source"),
            ({"eval": None}, "eval.source"),
            ({"eval": {"metric": "exact"}}, "eval.metric"),
            ({"eval": {"sealed": 0.2}}, "eval.sealed"),
        ]:
            assert f"{key} is immutable" in bare.patch("fixed", {"config": config}, check=False).stderr
        same = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct"}
        bare.patch("fixed", {"config": {"rounds": 9, "policy": same, "eval": {"tolerance": 0.1, "sealed": 0}}})

    def test_an_object_with_nulls_can_be_edited(self, bare):
        config = {"eval": {"source": None}, "environment": {"name": "incidents"}}
        bare.apply(manifest("nulls", config), "--server-side")
        bare.patch("nulls", {"config": {"rounds": 9}})
        changed = bare.patch("nulls", {"config": {"eval": {"source": "eval.jsonl"}}}, check=False)
        assert "eval.source is immutable" in changed.stderr


class TestChart:
    def test_every_option_passes_a_server_side_dry_run_at_the_restricted_level(self, cluster, bare, shared):
        cluster.kubectl("apply", *(f"--filename={path}" for path in (shared / "contracts").glob("pipelines.*.yaml")))
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all", "--timeout=120s")
        values = {
            "kubeflow": {"multiUser": True},
            "namespaces": [cluster.namespace("dry"), "bare"],
            "operator": {
                "podLabels": {"team": "ml"},
                "tolerations": [{"operator": "Exists"}],
                "nodeSelector": {"a": "b"},
            },
            "steps": {"serviceAccount": "trainer", "placement": {"gpus": 2}},
            "pipelines": {"install": True},
            "runs": {"first": manifest("first")["spec"]},
        }
        for chosen in ({}, values):
            text = template(CHART, chosen, namespace="dry").stdout
            check = ("--server-side", "--force-conflicts", "--dry-run=server", "--warnings-as-errors")
            cluster.apply(text, *check)
            # Pod Security only warns of a Deployment. It refuses a pod.
            (pod,) = (one["spec"]["template"] for one in objects(text) if one["kind"] == "Deployment")
            pod["metadata"]["name"], pod["spec"]["serviceAccountName"] = "operator", "default"
            cluster.dry_run({"apiVersion": "v1", "kind": "Pod"} | pod, "dry")
        kinds = Counter(one["kind"] for one in objects(text))
        assert kinds["Pipeline"] == kinds["PipelineVersion"] >= 4

    def test_the_kustomize_base_and_the_samples_pass_a_server_side_dry_run(self, cluster, bare):
        base = run(program("kustomize"), "build", MANIFESTS / "base").stdout
        cluster.apply(base, "--server-side", "--force-conflicts", "--dry-run=server", "--warnings-as-errors")
        samples = [path for path in (MANIFESTS / "samples").iterdir() if path.name != "kustomization.yaml"]
        cluster.dry_run("\n---\n".join(path.read_text() for path in samples), "bare")

    @pytest.mark.parametrize("step", ["plan", "curate", "sample", "judge", "train", "gate", "publish", "finish"])
    def test_a_steps_pod_passes_the_restricted_level(self, cluster, bare, step):
        pod = step_pod("step", step, "run")
        cluster.dry_run(pod, "bare")
        del pod["spec"]["containers"][0]["securityContext"]["runAsNonRoot"]
        assert "runAsNonRoot" in cluster.dry_run(pod, "bare", check=False).stderr

    def test_values_objects_and_parameters_of_the_last_release_still_work(self, cluster, bare):
        template(CHART, yaml.safe_load((RELEASED / "values.yaml").read_text()))
        cluster.dry_run((RELEASED / "runs.yaml").read_text(), "bare")
        for old in objects((RELEASED / "runs.yaml").read_text()):
            submission.check(Spec.model_validate(old["spec"]), Placement())
        for name, old in yaml.safe_load((RELEASED / "parameters.yaml").read_text()).items():
            spec = next(yaml.load_all((ROOT / f"pipelines/{name}.yaml").read_bytes(), yaml.CSafeLoader))
            inputs = spec["root"]["inputDefinitions"]["parameters"]
            assert old.items() <= {key: value["parameterType"] for key, value in inputs.items()}.items()
            assert [key for key, value in inputs.items() if "defaultValue" not in value] == ["config"]

    def test_the_operator_has_no_rights_beyond_its_work(self, cluster, space, bare):
        account = cluster.kubeconfig_for("handicate-operator", "kubeflow")
        for question in ("get secrets", "create pods", "list configmaps", "delete rr", "list rr --namespace=bare"):
            assert cluster.kubectl("auth", "can-i", *question.split(), kubeconfig=account, check=False).stdout == "no\n"

    def test_an_upgrade_adds_runs_and_an_editor_may_change_them(self, cluster, bare):
        values = json.dumps({"runs": {"from-values": manifest("")["spec"]}})
        cluster.helm("upgrade", "handicate", CHART, "-n", "bare", "--reuse-values", "--values=-", input=values)
        bare.kubectl("create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor")
        bare.patch("from-values", {"suspend": True}, "--as=editor")


@pytest.fixture(scope="class")
def kubeflow(shared):
    with Kubeflow(shared) as kubeflow:
        yield kubeflow


@pytest.fixture(scope="class")
def operator(cluster, space, kubeflow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("operator")
    with operating(cluster, space.name, folder, f"--kubeflow-url={kubeflow.url}", *QUICK) as operator:
        wait_for(lambda: operator.page("/healthz"), "the operator")
        yield operator


class TestSingleUser:
    def test_suspending_raising_rounds_waiting_and_metrics(self, space, kubeflow, operator):
        space.apply(manifest("life", {"rounds": 2}))
        first = nth_run(kubeflow, "life", 1)
        space.patch("life", {"suspend": True})
        space.reason("life", "Suspending")
        space.finish(kubeflow, first)
        assert space.wait("life", "condition=Suspended")["completedRounds"] == 1
        assert len(runs_of(kubeflow, "life")) == 1

        space.patch("life", {"suspend": False})
        space.finish(kubeflow, nth_run(kubeflow, "life", 2))
        space.wait("life", "condition=Complete")
        row = space.kubectl("get", "rr", "life").stdout.split()
        assert row[:6] == ["NAME", "PHASE", "ROUND", "SCORE", "DELTA", "REASON"]
        assert row[7:13] == ["life", "Complete", "2/2", "0.220", "+0.020", "RoundsDone"]

        space.patch("life", {"config": {"rounds": 3}})
        assert space.kubectl("wait", "rr/life", "--for=condition=Complete", "--timeout=0", check=False).returncode
        space.finish(kubeflow, nth_run(kubeflow, "life", 3))
        status = space.wait("life", "condition=Complete")
        assert (status["observedGeneration"], [one["round"] for one in status["history"]]) == (4, [1, 2, 3])
        assert len(space.get("configmap", first["runtime_config"]["parameters"]["summary"])["data"]) == 1
        wait_for(lambda: {"RoundRunning", "RoundFinished", "RoundsDone"} <= space.events("life").keys(), "Events")

        def score():
            found = {one.name: one.samples for one in text_string_to_metric_families(operator.page("/metrics"))}
            return [one.value for one in found["handicate_run_champion_score"] if one.labels["name"] == "life"]

        wait_for(lambda: score() == [status["champion"]["score"]], "the metric")
        space.kubectl("delete", "rr", "life")
        wait_for(lambda: not score(), "the metric to go")

    def test_a_kill_between_creating_a_run_and_writing_status_leaves_one_run(self, space, kubeflow, operator):
        killed = threading.Event()
        kubeflow.after_create = lambda _: (operator.kill(), killed.set())
        space.apply(manifest("killed"))
        assert killed.wait(120)
        kubeflow.after_create = lambda _: None
        assert "runId" not in space.get("rr", "killed")["status"]["lastAttempt"]
        operator.start()
        space.reason("killed", "RoundRunning")
        (only,) = runs_of(kubeflow, "killed")
        space.finish(kubeflow, only)
        assert space.wait("killed", "condition=Complete")["lastAttempt"]["runId"] == only["run_id"]
        assert runs_of(kubeflow, "killed") == [only]

    def test_with_kubeflow_down_it_says_why_recovers_and_can_be_deleted(self, space, kubeflow, operator):
        space.apply(manifest("doomed"))
        space.reason("doomed", "RoundRunning")
        kubeflow.down()
        try:
            space.apply(manifest("patient", backoffLimit=0))
            message = space.reason("patient", "KubeflowUnavailable")
            assert kubeflow.url in message
            assert "Connection refused" in message
            space.kubectl("delete", "rr", "doomed", "--timeout=120s")
            assert wait_for(lambda: space.events("doomed").get("RunAbandoned"), "a warning")["type"] == "Warning"
        finally:
            kubeflow.up()
        space.finish(kubeflow, nth_run(kubeflow, "patient", 1))
        space.wait("patient", "condition=Complete")

    def test_deleting_cancels_and_a_namesake_starts_afresh(self, space, kubeflow, operator):
        space.apply(manifest("twice"))
        first = nth_run(kubeflow, "twice", 1)
        space.kubectl("delete", "rr", "twice", "--timeout=120s")
        assert first["state"] == "CANCELING"
        space.apply(manifest("twice"))
        second = nth_run(kubeflow, "twice", 2)
        space.finish(kubeflow, second)
        assert space.wait("twice", "condition=Complete")["lastAttempt"]["runId"] == second["run_id"]
        left = ("get", "configmap", first["runtime_config"]["parameters"]["summary"], "--ignore-not-found")
        wait_for(lambda: not space.kubectl(*left).stdout, "the first summary to be collected")

    def test_lost_runs_are_resubmitted_up_to_the_limit_and_a_new_spec_retries(self, space, kubeflow, operator):
        space.apply(manifest("lost", backoffLimit=1))
        space.reason("lost", "RoundRunning")
        kubeflow.lose(nth_run(kubeflow, "lost", 1)["run_id"])
        kubeflow.set_state(nth_run(kubeflow, "lost", 1)["run_id"], "SUCCEEDED")
        assert "wrote nothing to the ConfigMap" in space.reason("lost", "BackoffLimitExceeded")
        space.patch("lost", {"placement": {"memory": "64Gi"}})
        third = nth_run(kubeflow, "lost", 2)
        assert third["runtime_config"]["parameters"]["memory"] == "64Gi"
        space.finish(kubeflow, third, "FAILED", rounds=0, failure="eval.jsonl: no such file", bad_input=True)
        assert "eval.jsonl: no such file" in space.reason("lost", "BadInput")

    def test_an_unschedulable_step_shows_its_reason_and_ends_at_its_deadline(self, cluster, space, kubeflow, operator):
        cluster.node("no-gpu")
        space.apply(manifest("stuck", backoffLimit=0))
        found = nth_run(kubeflow, "stuck", 1)
        space.apply(step_pod("stuck-train", "train", found["run_id"], gpus=1))
        step = space.wait("stuck", "jsonpath={.status.lastAttempt.step.reason}=Unschedulable")["lastAttempt"]["step"]
        assert (step["name"], step["pod"]) == ("train", "stuck-train")
        message = space.reason("stuck", "StepWaiting")
        assert "Its step train has waited" in message and "Insufficient nvidia.com/gpu" in message
        wait_for(lambda: 'name="stuck",namespace="kubeflow",reason="Unschedulable"' in operator.page("/metrics"), "it")

        def has_told(reason):
            events = space.get("events", f"--field-selector=involvedObject.name=stuck,reason={reason}")
            return "Insufficient nvidia.com/gpu" in json.dumps(events)

        wait_for(lambda: has_told("StepWaiting"), "an Event")
        space.patch("stuck", {"roundDeadlineSeconds": 1})
        wait_for(lambda: found["state"] == "CANCELING" and has_told("Canceling"), "the run to be terminated")
        # The changed spec earns one more attempt, which has the deadline from its start.
        assert "spec.roundDeadlineSeconds (1 s)" in space.reason("stuck", "DeadlineExceeded")
        assert [run["state"] for run in runs_of(kubeflow, "stuck")] == ["CANCELING"] * 2

    def test_the_steps_may_patch_their_runs_summary_and_no_other_configmap(self, space, kubeflow, operator):
        space.kubectl("create", "configmap", "kubeflows-own")
        space.apply(manifest("rights"))
        found = nth_run(kubeflow, "rights", 1)
        name = found["runtime_config"]["parameters"]["summary"]

        def may(*question):
            return space.kubectl("auth", "can-i", *question, kubeconfig=space.steps, check=False).stdout == "yes\n"

        assert may("patch", f"configmap/{name}")
        assert not may("patch", "configmap/kubeflows-own") and not may("create", "configmap")
        space.kubectl("delete", "rr", "rights", "--timeout=120s")
        wait_for(lambda: not may("patch", f"configmap/{name}"), "the Role to be collected")

    def test_a_schedule_goes_on_across_a_restart(self, space, kubeflow, operator):
        space.apply(manifest("daily", schedule="*/2 * * * * *", timeZone="Asia/Tokyo"))
        space.finish(kubeflow, nth_run(kubeflow, "daily", 1))
        look = nth_run(kubeflow, "daily", 2)
        operator.kill()
        space.finish(kubeflow, look, rounds=1, exhausted=True)
        operator.start()
        space.finish(kubeflow, nth_run(kubeflow, "daily", 3))
        status = space.wait("daily", "jsonpath={.status.completedRounds}=2")
        asked = [run["runtime_config"]["parameters"] for run in runs_of(kubeflow, "daily")[:3]]
        assert [(given["number"], yaml.safe_load(given["config"])["rounds"]) for given in asked] == [
            (1, 1),
            (2, 2),
            (2, 2),
        ]
        assert status["ticks"]["count"] >= 2
        space.kubectl("delete", "rr", "daily", "--timeout=120s")

    def test_kstatus_as_flux_and_helm_use_it_tells_healthy_from_not(self, cluster, space, operator, tmp_path):
        (tmp_path / "templates").mkdir()
        (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: run, version: 1.0.0}")

        def install(document, seconds):
            (tmp_path / "templates" / "run.yaml").write_text(yaml.safe_dump(document))
            wait = ("--wait=watcher", f"--timeout={seconds}s")
            return cluster.helm("upgrade", "--install", "run", tmp_path, "-n", space.name, *wait, check=False)

        invalid = manifest("health", {"train": {"steps": 0, "distill_epochs": 0}})
        space.apply(manifest("invalid", invalid["spec"]["config"]))
        assert "nothing would train" in space.reason("invalid", "InvalidSpec")
        assert "not ready" in install(invalid, 5).stderr
        assert install(manifest("health"), 120).returncode == 0
        assert space.get("rr", "health")["status"]["phase"] == "Running"
        cluster.helm("uninstall", "run", "-n", space.name, "--wait=watcher")

    def test_sigterm_stops_it_and_an_idle_object_can_be_deleted_without_it(self, space, operator):
        space.apply(manifest("idle", suspend=True))
        space.wait("idle", "condition=Suspended")
        operator.process.send_signal(signal.SIGTERM)
        assert operator.process.wait(120) == 0
        space.kubectl("delete", "rr", "idle", "--timeout=120s")
        operator.start()


def test_multi_user_kubeflow_gets_a_namespaced_experiment_and_the_rotated_token(cluster, space, shared, tmp_path):
    values = ("--set=crd.install=false,kubeflow.multiUser=true", "--set=steps.placement.gpus=2")
    team = Space(cluster, "team", "default-editor", *values)
    (token := tmp_path / "token").write_text("first\n")
    with Kubeflow(shared, multi_user=True) as kubeflow:
        kubeflow.tokens = {"first": {"team"}}
        with operating(cluster, "team", tmp_path, f"--kubeflow-url={kubeflow.url}", f"--token-file={token}", *QUICK):
            team.apply(manifest("shared", {"store": "s3://bucket/run"}, volumeClaimName=None))
            team.reason("shared", "RoundRunning")
            kubeflow.tokens = {"second": {"team"}}
            assert "401" in team.reason("shared", "KubeflowRefused")
            token.write_text("second\n")
            (only,) = kubeflow.runs.values()
            team.finish(kubeflow, only)
            team.wait("shared", "condition=Complete")
    assert kubeflow.experiments[only["experiment_id"]]["namespace"] == "team"
    assert only["runtime_config"]["parameters"]["gpus"] == 2
    # Kubeflow asks Kubernetes whether the caller may do each of these.
    account = cluster.kubeconfig_for("handicate-operator", "team")
    calls = {"ListRuns": "list runs", "CreateRun": "create runs", "TerminateRun": "terminate runs"}
    calls |= {"ListExperiments": "list experiments", "CreateExperiment": "create experiments"}
    assert set(kubeflow.requests) <= {*calls, "GetHealthz"}
    for verb, kind in map(str.split, calls.values()):
        asked = {"group": "pipelines.kubeflow.org", "resource": kind, "verb": verb, "namespace": "team"}
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview"}
        review = json.dumps(review | {"spec": {"resourceAttributes": asked}})
        answer = cluster.kubectl(
            "create", "-f", "-", "-o", "json", "--validate=false", input=review, kubeconfig=account
        )
        assert json.loads(answer.stdout)["status"]["allowed"], asked
