"""Run a handicate command into a new store, and print what it learned and what it cost, step by step.

python -m benchmarks.learning run benchmarks/xquad/open-book.yaml
python -m benchmarks.learning demo --set seed=1
"""

import json
import subprocess
import sys
import tempfile
import time
from typing import Any

from benchmarks.projects import HANDICATE, cost_since


def describe(gate: dict[str, float], stage: str) -> str:
    """One adapter's figures. An eval with no answers has no `contains`."""
    names = [name for name in ("score", "contains", "words") if f"{stage}_{name}" in gate]
    return " ".join([stage, *(f"{name} {gate[f'{stage}_{name}']:.3f}" for name in names)])


def stages(one: dict[str, Any]) -> str:
    gate, train = one["figures"]["gate"], one["figures"]["train"]
    scores = [describe(gate, stage) for stage in ("champion", "distilled", "candidate") if f"{stage}_score" in gate]
    revisions = f"{train.get('revisions_accepted', 0)} of {train.get('revised', 0)} revisions accepted"
    return f"round {one['round']} {one['outcome']}: {', '.join(scores)}; {revisions}"


def seconds_by_step(one: dict[str, Any]) -> str:
    seconds = {step: figures["seconds"] for step, figures in one["figures"].items() if "seconds" in figures}
    parts = [f"{step} {spent:.0f}" for step, spent in seconds.items()]
    return f"round {one['round']} took {sum(seconds.values()):.0f} s: {', '.join(parts)}"


def estimate(arguments: list[str], store: str) -> str:
    """What `handicate doctor` expects of the same config."""
    config = [f"{store}/demo/handicate.yaml"] if arguments[0] == "demo" else []
    found = subprocess.run([*HANDICATE, "doctor", *config, *arguments[1:], "--json"], stdout=subprocess.PIPE)
    return f"doctor's estimate: {json.loads(found.stdout)['plan']['peak_gb']:.2f} GB"


def main(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as store:
        where = ["--store", store] if arguments[0] == "demo" else ["--set", f"store={store}"]
        started = time.monotonic()
        subprocess.run([*HANDICATE, *arguments, *where], check=True)
        cost = cost_since(started)
        status = json.loads(subprocess.check_output([*HANDICATE, "status", store, "--json"]))
        expected = estimate(arguments, store)
    rounds = status["rounds"]
    print("", *map(stages, rounds), *map(seconds_by_step, rounds), cost, expected, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
