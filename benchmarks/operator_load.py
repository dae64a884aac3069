"""Create many RefinementRuns at once on a real control plane, and time the operator to their first submission.

python benchmarks/operator_load.py SHARED [COUNT]

SHARED is the folder of third-party contracts, which the Kubeflow stand-in checks each request against.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from control_plane import control_plane, wait_for
from kubeflow_server import Kubeflow
from operator_helpers import CHART, manifest, operating


def main(shared: str, count: int = 200) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        control_plane(Path(folder), scheduler=False) as cluster,
        Kubeflow(shared) as kubeflow,
    ):
        cluster.helm("install", "handicate", CHART)
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
        with operating(cluster, "default", Path(folder), f"--kubeflow-url={kubeflow.url}") as operator:

            def total(name: str, **labels: str) -> float:
                samples = (one for family in text_string_to_metric_families(page()) for one in family.samples)
                return sum(one.value for one in samples if one.name == name and labels.items() <= one.labels.items())

            def page() -> str:
                return wait_for(lambda: operator.page("/metrics"), "the operator")

            idle, started = total("process_cpu_seconds_total"), time.monotonic()
            runs = "\n".join(json.dumps(manifest(f"run{n}", {"store": f"run{n}"})) for n in range(count))
            cluster.kubectl("create", "--filename=-", input=runs, timeout=600)
            created = time.monotonic() - started
            wait_for(lambda: len(kubeflow.runs) >= count, "the submissions", timeout=600)
            submitted, cpu = time.monotonic() - started, total("process_cpu_seconds_total") - idle
            wait_for(lambda: total("handicate_run_phase", phase="Running") == count, "every status")
            time.sleep(30)  # two more looks at each run
            status = dict(
                line.split(":") for line in Path(f"/proc/{operator.process.pid}/status").read_text().splitlines()
            )
    print(
        f"{count} objects created in {created:.1f} s, and all submitted {submitted:.1f} s after the first was created"
    )
    print(f"{len(kubeflow.runs)} Kubeflow runs, {cpu:.1f} CPU seconds of the operator")
    print(f"the operator's peak memory: {int(status['VmHWM'].split()[0]) * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
