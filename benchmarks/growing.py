"""Add one file to a corpus folder before each round, and print what each round leaves of the earlier ones.

python -m benchmarks.growing FOLDER NEW_PROJECT [--inbox] [--set K=V ...]

FOLDER has `eval.jsonl`, with a slice for each of its other files. They are added in the order of their names.
With --inbox, each file is taken out again after its round.
"""

import argparse
import shutil
import subprocess
import time
from pathlib import Path
from statistics import fmean

from benchmarks.projects import HANDICATE, cost_since, new_project
from handicate.store.store import Store


def show(store: Store) -> None:
    for result in store.ledger().rounds:
        scores = store.scores(result.scores) or []
        names = sorted({item.slice or "" for item in scores})
        by_slice = [f"{name} {fmean(item.score for item in scores if item.slice == name):.3f}" for name in names]
        figures = result.figures["gate"]
        wanted = ("score", "contains", "chat", "chat_length")
        overall = [f"{name} {figures[f'candidate_{name}']:.3f}" for name in wanted if f"candidate_{name}" in figures]
        print(f"round {result.round} {result.outcome}: {', '.join(overall)}; {', '.join(by_slice)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("project", type=Path)
    parser.add_argument("--inbox", action="store_true")
    arguments, settings = parser.parse_known_args()
    config = new_project(arguments.project, f"corpus.inbox: {arguments.inbox}\n")
    corpus = arguments.project / "corpus"
    shutil.copyfile(arguments.folder / "eval.jsonl", arguments.project / "eval.jsonl")

    started = time.monotonic()
    files = sorted(file for file in arguments.folder.iterdir() if file.name != "eval.jsonl")
    for number, file in enumerate(files, 1):
        shutil.copyfile(file, corpus / file.name)
        subprocess.run([*HANDICATE, "run", str(config), "--set", f"rounds={number}", *settings], check=True)
        show(Store(arguments.project / "store"))
        if arguments.inbox:
            (corpus / file.name).unlink()
    print(cost_since(started))


if __name__ == "__main__":
    main()
