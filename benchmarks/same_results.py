"""Check that this checkout trains as another one does, under a fixed seed.

git worktree add ../before main
python benchmarks/same_results.py ../before FOLDER [RUN ...]

Each run is two small rounds with real models. FOLDER keeps the other checkout's stores, so they are made only once.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

THIS_CHECKOUT = Path(__file__).resolve().parents[1]
STARTER = THIS_CHECKOUT / "handicate" / "cli" / "starter"
ROUNDING = 1e-4

PROMPTS = [
    {"prompt": "Which animal says meow?", "answer": "cat"},
    {"prompt": "Which planet do we live on?", "answer": "Earth"},
    {"prompt": "What do bees make?", "answer": "honey"},
    {"prompt": "What colour is fresh grass?", "answer": "green"},
    {"prompt": "What is the capital of Japan?", "answer": "Tokyo"},
    {"prompt": "Name a fruit that is yellow."},
]
COMMON = {
    "preset": "tiny",
    "rounds": 2,
    "train.sampled_tasks": 5,
    "train.steps": 3,
    "train.prompts_per_step": 2,
    "judge.accept_threshold": 0.5,
    "audit.on_failure": "continue",
    "eval.by_stage": True,
}
EVAL = {"eval.source": str(STARTER / "eval_heldout.jsonl")}
CORPUS = {"corpus.source": str(STARTER / "corpus.md"), "curate.chunk_chars": 400, "eval.tolerance": 1}
OWN_PROMPTS = {"prompts.source": "prompts.jsonl", "train.cut_off_penalty": 0.5, "train.revisions": 3}
INCIDENTS = {
    "environment.name": "incidents",
    "environment.tiers": ["single_fault"],
    "environment.demonstrations": 12,
    "environment.max_turns": 7,
    "environment.turn_tokens": 40,
    "train.generations": 3,
    "train.distill_batch": 1,
    "train.distill_learning_rate": 1.5e-3,
    "train.steps": 2,
    "train.prompts_per_step": 1,
}
GUESSING = {
    "environment.name": f"{THIS_CHECKOUT}/examples/guessing.py:Guessing",
    "environment.episodes": 3,
    "environment.demonstrations": 12,
    "environment.max_turns": 3,
    "environment.turn_tokens": 8,
    "train.distill_learning_rate": 1e-3,
}
RUNS = {
    "corpus": EVAL | CORPUS,
    "prompts": EVAL | OWN_PROMPTS,
    "incidents": INCIDENTS,
    "mixed": EVAL | CORPUS | OWN_PROMPTS | GUESSING,
}


def rounds_of(checkout: Path, config: Path, store: Path) -> list[dict[str, Any]]:
    """Run the config with a checkout's code, and return the rounds that `status` reports."""
    handicate = [sys.executable, "-m", "handicate"]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    run = [*handicate, "run", config, f"--set=store={store}"]
    subprocess.run(run, cwd=checkout, env=environment, stdout=subprocess.DEVNULL, check=True)
    status = subprocess.check_output([*handicate, "status", store, "--json"], cwd=checkout, env=environment)
    return json.loads(status)["rounds"]


def numbers_of(rounds: list[dict[str, Any]]) -> dict[str, float]:
    """Every loss, reward and eval score, each under a name that says where it is from."""
    numbers = {}
    for result in rounds:
        for curve, values in result["curves"].items():
            for step, value in enumerate(values):
                numbers[f"round {result['round']} {curve} {step}"] = value
        for figure, value in result["figures"]["gate"].items():
            if figure.endswith("_score"):
                numbers[f"round {result['round']} {figure}"] = value
    return numbers


def compare(before: list[dict[str, Any]], after: list[dict[str, Any]]) -> dict[str, Any]:
    def column(rounds: list[dict[str, Any]], key: str) -> list[Any]:
        return [result[key] for result in rounds]

    old = numbers_of(before)
    new = numbers_of(after)
    largest = max(abs(value - new.get(name, float("inf"))) for name, value in old.items())
    same_decisions = all(column(before, key) == column(after, key) for key in ("outcome", "reason"))
    return {
        "same": same_decisions and largest <= ROUNDING,
        "decisions": column(after, "outcome"),
        "numbers": len(old),
        "largest_difference": largest,
        "same_adapter_bytes": column(before, "adapter") == column(after, "adapter"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="*", help=f"any of {', '.join(RUNS)}; all by default")
    options = parser.parse_args()

    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "prompts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in PROMPTS))
    results = {}
    for name in options.runs or RUNS:
        config = folder / f"{name}.yaml"
        config.write_text(json.dumps(COMMON | RUNS[name]))
        before = rounds_of(options.other.resolve(), config, folder / f"{name}-before")
        shutil.rmtree(folder / f"{name}-after", ignore_errors=True)
        after = rounds_of(THIS_CHECKOUT, config, folder / f"{name}-after")
        results[name] = compare(before, after)
        print(name, json.dumps(results[name]), flush=True)
    sys.exit(0 if all(result["same"] for result in results.values()) else 1)


if __name__ == "__main__":
    main()
