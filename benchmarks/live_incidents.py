"""Have an agent respond to the three faults of the tests' live cluster, with every change approved.

PYTHONPATH=tests/support python -m benchmarks.live_incidents AGENT [FLAGS OF respond ...]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from control_plane import control_plane
from live_shop import SHOPS, broken_shops

from benchmarks.projects import HANDICATE


def main() -> None:
    agent, *flags = sys.argv[1:]
    with (
        tempfile.TemporaryDirectory() as folder,
        control_plane(Path(folder)) as cluster,
        broken_shops(cluster) as shops,
    ):
        for namespace in SHOPS:
            output = Path(folder) / namespace
            command = [*HANDICATE, "incidents", "respond", "--agent", agent, "--namespace", namespace, *shops.flags]
            command += ["--kubeconfig", str(shops.kubeconfigs[namespace]), "--output", str(output)]
            command += ["--allow-changes", "--settle-seconds", "5", *flags]
            subprocess.run(command, input="yes\n" * 100, text=True, check=True)
            for entry in map(json.loads, (output / "calls.jsonl").read_text().splitlines()):
                if entry["event"] == "call":
                    print(f"  {entry.get('tool')} {entry.get('arguments')}", flush=True)


if __name__ == "__main__":
    main()
