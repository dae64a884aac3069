"""RefinementRuns, summaries, and the operator as a process with only the chart's rights."""

import subprocess
import sys
import urllib.request
from contextlib import contextmanager

from control_plane import ROOT, free_ports

from handicate.kubeflow.contract import MAX_HISTORY, Failure, Result, Summary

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
