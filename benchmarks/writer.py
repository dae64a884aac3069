"""Print a sample of the tasks that a config's judge writes, each with its passage, to be read and labelled.

python -m benchmarks.writer CONFIG [--tasks 50] [--set K=V ...]
"""

import argparse
import random
import subprocess
import tempfile
from pathlib import Path

from benchmarks.projects import HANDICATE
from handicate.steps.outputs import Curated
from handicate.store.store import Store

SEED = 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--tasks", type=int, default=50)
    arguments, settings = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as store:
        command = ["step", "curate", arguments.config, "--round=1", f"--set=store={store}", *settings]
        subprocess.run([*HANDICATE, *command], check=True)
        curated = Curated.load(Store(Path(store)), 1).task_set

    sample = random.Random(SEED).sample(curated.tasks, min(arguments.tasks, len(curated.tasks)))
    for number, task in enumerate(sample, 1):
        print(f"{number}. {task.question} [{task.reply or task.references[0]}]\n   {task.passage!r}")
    print(curated.figures)


if __name__ == "__main__":
    main()
