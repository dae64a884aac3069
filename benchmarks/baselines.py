"""What scripts with no model score on the evals in docs/results.md.

python benchmarks/baselines.py
"""

import json
import runpy
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

from handicate.evaluation.metrics import measure, tokens

ROOT = Path(__file__).parents[1]
XQUAD = ROOT.parent / "shared" / "data" / "xquad"
DEMO = ROOT / "handicate" / "demo" / "handbook" / "eval.jsonl"
OWN_REWARD = ROOT / "examples" / "own-reward"

Row = dict[str, Any]


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def text_and_question(prompt: str) -> tuple[str, str]:
    text, question = prompt.removeprefix("Text: ").split("\nQuestion: ")
    return text, question


def whole_text(prompt: str) -> str:
    return text_and_question(prompt)[0]


def three_new_words(prompt: str) -> str:
    """The text's first three words that the question does not have."""
    text, question = text_and_question(prompt)
    asked = set(tokens(question))
    new_words = [word for word in tokens(text) if word not in asked]
    return " ".join(new_words[:3])


def the_question(prompt: str) -> str:
    return prompt


def references(row: Row) -> list[str]:
    return row["answer"] if isinstance(row["answer"], list) else [row["answer"]]


def score_script(script: Callable[[str], str], rows: list[Row]) -> dict[str, float]:
    pairs = [(script(row["prompt"]), references(row)) for row in rows]
    return {name: round(fmean(measure(name, *pair) for pair in pairs), 3) for name in ("f1", "contains")}


def open_book(rows: list[Row]) -> dict[str, dict[str, float]]:
    return {script.__name__: score_script(script, rows) for script in (whole_text, three_new_words)}


def closed_book(rows: list[Row]) -> dict[str, dict[str, float]]:
    return {"the_question": score_script(the_question, rows)}


def own_reward() -> dict[str, float]:
    grade = runpy.run_path(str(OWN_REWARD / "reward.py"))["grade"]
    asked = [row["keys"] for row in read_rows(OWN_REWARD / "eval.jsonl")]
    empty = [grade("{}", keys)["score"] for keys in asked]
    filled = [grade(json.dumps({key: f"some {key}" for key in keys}), keys)["score"] for keys in asked]
    return {"empty_object": round(fmean(empty), 3), "template": round(fmean(filled), 3)}


def main() -> None:
    result: dict[str, Any] = {"own_reward": own_reward(), "demo": closed_book(read_rows(DEMO))}
    if XQUAD.is_dir():
        result["xquad_open_book"] = open_book(read_rows(XQUAD / "eval-open-book.jsonl"))
        result["xquad_weeks"] = closed_book(read_rows(XQUAD / "weeks" / "eval.jsonl"))
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
