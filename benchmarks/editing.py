"""Teach a page, edit some of its facts, teach it again, and print every answer.

python -m benchmarks.editing FOLDER NEW_PROJECT [--set K=V ...]

FOLDER has `before` and `after`, each with the pages and an `eval.jsonl`, as in benchmarks/pages/edited.
"""

import argparse
import shutil
import subprocess
from pathlib import Path

from benchmarks.projects import HANDICATE, new_project
from handicate.store.store import Store


def put_in_place(version: Path, project: Path) -> None:
    shutil.copytree(version, project / "corpus", ignore=shutil.ignore_patterns("eval.jsonl"), dirs_exist_ok=True)
    shutil.copyfile(version / "eval.jsonl", project / "eval.jsonl")


def show_last_round(store: Store) -> None:
    ledger = store.ledger()
    last = ledger.rounds[-1]
    items = {item.id: item for item in store.eval_items(ledger)}
    scores = store.scores(last.scores) or []
    for score in scores:
        print(f"  {items[score.id].turns[-1].content} [{items[score.id].answers[0]}] {score.answer}")
    for name in sorted({score.slice or "" for score in scores}):
        held = [bool(score.contains) for score in scores if score.slice == name]
        print(f"round {last.round} {last.outcome}: {name} {sum(held)} of {len(held)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("project", type=Path)
    arguments, settings = parser.parse_known_args()
    config = new_project(arguments.project)

    def handicate(command: str, *more: str) -> None:
        subprocess.run([*HANDICATE, command, str(config), *more, *settings], check=True)

    put_in_place(arguments.folder / "before", arguments.project)
    handicate("run", "--set=rounds=1")
    show_last_round(Store(arguments.project / "store"))

    put_in_place(arguments.folder / "after", arguments.project)
    handicate("set-eval")
    handicate("run", "--set=rounds=2")
    show_last_round(Store(arguments.project / "store"))


if __name__ == "__main__":
    main()
