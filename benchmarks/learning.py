"""Run a handicate command into a new store, and print what it learned and what it cost.

python benchmarks/learning.py run benchmarks/xquad/open-book.yaml
python benchmarks/learning.py demo --set seed=1
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from typing import Any

HANDICATE = [sys.executable, "-m", "handicate"]


def describe(gate: dict[str, float], stage: str) -> str:
    """One adapter's figures. An eval with no answers has no `contains`."""
    names = [name for name in ("score", "contains", "words") if f"{stage}_{name}" in gate]
    return " ".join([stage, *(f"{name} {gate[f'{stage}_{name}']:.3f}" for name in names)])


def stages(one: dict[str, Any]) -> str:
    gate, train = one["figures"]["gate"], one["figures"]["train"]
    scores = [describe(gate, stage) for stage in ("champion", "distilled", "candidate") if f"{stage}_score" in gate]
    revisions = f"{train.get('revisions_accepted', 0)} of {train.get('revised', 0)} revisions accepted"
    return f"round {one['round']} {one['outcome']}: {', '.join(scores)}; {revisions}"


def main(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as store:
        where = ["--store", store] if arguments[0] == "demo" else ["--set", f"store={store}"]
        started = time.monotonic()
        subprocess.run([*HANDICATE, *arguments, *where], check=True)
        seconds = time.monotonic() - started
        status = json.loads(subprocess.check_output([*HANDICATE, "status", store, "--json"]))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print("", *map(stages, status["rounds"]), f"{seconds / 60:.1f} minutes, peak memory {peak / 1e9:.2f} GB", sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
