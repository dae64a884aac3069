"""Time a small round as the 5th of its store, and as the 500th.

python -m benchmarks.long_run NEW_FOLDER [--rounds 500] [--repeats 3]

One real round is run. The earlier rounds are then copies of it, each with files of its own, and with curves as long as
a default round's. Both timed rounds go through `handicate run`, and start from the same champion.
"""

import argparse
import json
import random
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.projects import HANDICATE
from handicate.records import Adapter, digest
from handicate.store.store import Store
from handicate.store.writer import writing
from handicate.training.state import MAX_POINTS

CONFIG = """\
store: store
preset: tiny
judge.enabled: false
prompts.source: prompts.jsonl
eval: {source: eval.jsonl, tolerance: 1, guards: []}
train: {temperature: 1.5, watch: false}
chat.weight: 0
"""
PROMPTS = {"Which animal says meow?": "cat", "What do bees make?": "honey", "Which planet do we live on?": "Earth"}
EVAL = {"What is the capital of France?": "Paris", "What colour is a clear sky?": "blue"}


def write_rows(file: Path, answers: dict[str, str]) -> None:
    file.write_text("".join(json.dumps({"prompt": prompt, "answer": answers[prompt]}) + "\n" for prompt in answers))


def pad(store: Store, count: int) -> None:
    """Turn a store of one kept round into one of `count`, of which that is the last."""
    rng = random.Random(0)
    (real,) = store.ledger().rounds
    scores = store.scores(real.scores) or []
    rounds = []
    with writing(store) as writer:
        for number in range(1, count + 1):
            curves = {name: [round(rng.random(), 4) for _ in range(MAX_POINTS)] for name in real.curves}
            changes = {"round": number, "parent": number - 1, "curves": curves}
            if number < count:
                writer.put_scores(digest(number), scores)
                changes["scores"] = digest(number)
                changes["adapter"] = writer.put_adapter(Adapter(b"{}", str(number).encode()))
                changes["signatures"] = writer.put("seen", [str(number)])
            rounds.append(real.model_copy(update=changes))
        writer.update(rounds=tuple(rounds), champion=count)


def seconds_of_round(config: Path, store: Path, number: int) -> float:
    started = time.monotonic()
    settings = ["--set", f"store={store}", "--set", f"rounds={number}"]
    subprocess.run([*HANDICATE, "run", str(config), *settings], check=True, capture_output=True)
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    folder.mkdir(parents=True)
    config = folder / "handicate.yaml"
    config.write_text(CONFIG)
    write_rows(folder / "prompts.jsonl", PROMPTS)
    write_rows(folder / "eval.jsonl", EVAL)
    seconds_of_round(config, folder / "store", 1)

    times: dict[int, list[float]] = {5: [], arguments.rounds: []}
    for number in times:
        pad(Store(shutil.copytree(folder / "store", folder / f"before-{number}")), number - 1)
    for repeat in range(arguments.repeats):
        for number, seconds in times.items():
            store = shutil.copytree(folder / f"before-{number}", folder / f"timed-{number}-{repeat}")
            seconds.append(seconds_of_round(config, store, number))
    early, late = map(median, times.values())
    megabytes = (folder / f"before-{arguments.rounds}" / "ledger.json").stat().st_size / 1e6
    print(f"round 5: {early:.1f} s; round {arguments.rounds}: {late:.1f} s, with a ledger of {megabytes:.1f} MB")
    print(f"ratio {late / early:.2f}")


if __name__ == "__main__":
    main()
