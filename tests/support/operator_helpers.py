"""RefinementRuns, summaries, and the operator as a process with only the chart's rights."""

import json
import subprocess
import sys
import urllib.request
from contextlib import contextmanager

from control_plane import ROOT, free_ports, wait_for

from handicate.kubeflow.contract import MAX_HISTORY, Failure, Result, Summary, summary_key

CHART = ROOT / "charts" / "handicate"


def manifest(name, config=None, **spec):
    config = {"store": "store", "preset": "tiny", "rounds": 1, "eval": {"source": "files/eval.jsonl"}} | (config or {})
    return {
        "apiVersion": "handicate.io/v1alpha1",
        "kind": "RefinementRun",
        "metadata": {"name": name},
        "spec": {"volumeClaimName": "data", "config": config} | spec,
    }


def summary(number, attempt, rounds=None, failure=None, bad_input=False, exhausted=False):
    """What the steps write when the store holds `rounds` rounds, each kept and 0.01 better than the last."""
    rounds = number if rounds is None else rounds
    results = [
        Result(round=n, outcome="kept", reason="no regression", score=0.2 + n / 100, delta=0.01, finished="2026-01-01")
        for n in range(1, rounds + 1)
    ]
    return Summary(
        round=number,
        attempt=attempt,
        result=results[number - 1] if number <= rounds else None,
        exhausted=exhausted,
        failure=Failure(step="train", message=failure, bad_input=bad_input) if failure else None,
        rounds=rounds,
        history=results[-MAX_HISTORY:],
        baseline=0.2 if rounds else None,
        champion=rounds,
        champion_score=results[-1].score if rounds else None,
    )


class Operator:
    """Started with the arguments of the release's Deployment, and its ServiceAccount's token."""

    def __init__(self, cluster, namespace, folder, *options):
        pod = cluster.get("deployment", "handicate-operator", "--namespace", namespace)["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        self.command = [sys.executable, "-m", *container["command"], *container["args"], *map(str, options)]
        self.env = cluster.env(cluster.kubeconfig_for(pod["serviceAccountName"], namespace))
        self.log, self.process, self.port = folder / "operator.log", None, None

    def start(self):
        (self.port,) = free_ports(1)
        command = [*self.command, "--host=127.0.0.1", f"--port={self.port}"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, env=self.env, cwd=ROOT, stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def page(self, path):
        """The page's text, or None while the operator is starting."""
        assert self.process.poll() is None, self.log.read_text()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://127.0.0.1:{self.port}{path}", timeout=30) as reply:
                return reply.read().decode()
        except OSError:
            return None


@contextmanager
def operating(cluster, namespace, folder, *options):
    operator = Operator(cluster, namespace, folder, *options)
    operator.start()
    try:
        yield operator
    finally:
        operator.kill()
    assert "Traceback" not in operator.log.read_text(), operator.log.read_text()


class Space:
    """One namespace with a release of the chart, as its admin and as its steps."""

    def __init__(self, cluster, name, steps, *values):
        self.cluster, self.name = cluster, cluster.namespace(name)
        self.kubectl("create", "serviceaccount", steps)
        cluster.helm("install", "handicate", CHART, "--namespace", name, *values)
        cluster.kubectl("wait", "--for=condition=Established", "crd/refinementruns.handicate.io", "--timeout=120s")
        self.steps = cluster.kubeconfig_for(steps, name)

    def kubectl(self, *arguments, **options):
        return self.cluster.kubectl("--namespace", self.name, *arguments, **options)

    def apply(self, document, *arguments, **options):
        return self.cluster.apply(document, "--namespace", self.name, *arguments, **options)

    def patch(self, name, spec, *arguments, **options):
        patch = json.dumps({"spec": spec})
        return self.kubectl("patch", "rr", name, "--type=merge", "--patch", patch, *arguments, **options)

    def get(self, *arguments):
        return self.cluster.get(*arguments, "--namespace", self.name)

    def wait(self, name, condition, seconds=120):
        self.kubectl("wait", f"rr/{name}", f"--for={condition}", f"--timeout={seconds}s", timeout=seconds + 60)
        return self.get("rr", name)["status"]

    def reason(self, name, reason):
        """Wait for the Ready condition to give this reason, and return its message."""
        status = self.wait(name, f'jsonpath={{.status.conditions[?(@.type=="Ready")].reason}}={reason}')
        return status["conditions"][0]["message"]

    def events(self, name):
        return {
            one["reason"]: one for one in self.get("events", f"--field-selector=involvedObject.name={name}")["items"]
        }

    def finish(self, kubeflow, found, state="SUCCEEDED", **more):
        """End a recorded run as its steps would, with their rights."""
        given = found["runtime_config"]["parameters"]
        number, attempt = given["number"], given["attempt"]
        patch = json.dumps({"data": {summary_key(number, attempt): summary(number, attempt, **more).model_dump_json()}})
        self.kubectl("patch", "configmap", given["summary"], "--type=merge", "--patch", patch, kubeconfig=self.steps)
        kubeflow.set_state(found["run_id"], state)


def runs_of(kubeflow, name):
    return [one for one in list(kubeflow.runs.values()) if one["display_name"].startswith(f"{name}-")]


def nth_run(kubeflow, name, count):
    return wait_for(lambda: runs_of(kubeflow, name)[count - 1 :], f"run {count} of {name}")[0]
