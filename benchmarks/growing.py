"""Add one file to a corpus folder before each round, and print what each round leaves of the earlier ones.

python benchmarks/growing.py FOLDER NEW_PROJECT [--inbox] [--set K=V ...]

FOLDER has `eval.jsonl`, with a slice for each of its other files. They are added in the order of their names.
With --inbox, each file is taken out again after its round.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

from handicate.store.store import Store

HANDICATE = [sys.executable, "-m", "handicate"]
CONFIG = "store: store\npreset: cpu\ncorpus.source: corpus\neval.source: eval.jsonl\n"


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
    corpus = arguments.project / "corpus"
    corpus.mkdir(parents=True)
    shutil.copyfile(arguments.folder / "eval.jsonl", arguments.project / "eval.jsonl")
    config = arguments.project / "handicate.yaml"
    config.write_text(CONFIG + f"corpus.inbox: {arguments.inbox}\n")

    started = time.monotonic()
    files = sorted(file for file in arguments.folder.iterdir() if file.name != "eval.jsonl")
    for number, file in enumerate(files, 1):
        shutil.copyfile(file, corpus / file.name)
        subprocess.run([*HANDICATE, "run", str(config), "--set", f"rounds={number}", *settings], check=True)
        show(Store(arguments.project / "store"))
        if arguments.inbox:
            (corpus / file.name).unlink()
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{(time.monotonic() - started) / 60:.1f} minutes, peak memory {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
