"""Compare the champions' answers to ordinary prompts with the base model's, by blind grades.

python -m benchmarks.aptness ask FOLDER STORE [STORE ...]
python -m benchmarks.aptness count FOLDER

`ask` writes FOLDER/sheet.txt, with each prompt's different answers shuffled and numbered. The stores must share a base
model. A grader who has seen only the sheet writes FOLDER/grades.json, as {"1": 2, "2": 0, ...}.
`count` then adds them up. The prompts are model-written, and neither training nor the chat guard uses them.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

from benchmarks.general_knowledge import behind_system_prompt, chat_policy, round_answers
from handicate.evaluation.statistics import compare
from handicate.records import ItemScore
from handicate.store.store import Store

PROMPTS = Path(__file__).with_name("ordinary_prompts.txt")
BASE = "base"
CONTROL = "base, behind a system prompt"
APT, PARTLY_APT, NOT_APT = 2, 1, 0
RUBRIC = f"""Grade each numbered answer. All are cut off at the same length, which is no fault.
{APT}: apt. It does what was asked, or has begun to, with no material error.
{PARTLY_APT}: partly apt. It is on topic, but has a material error, evades, or repeats itself.
{NOT_APT}: not apt. It is off topic, nonsense, or wrong in the main point."""


def answers_by_model(locations: list[str], prompts: list[str]) -> dict[str, list[str]]:
    stores = {location: Store.existing(location) for location in locations}
    first = stores[locations[0]]
    policy = chat_policy(first)
    answers = {
        BASE: round_answers(policy, first, 0, prompts),
        CONTROL: round_answers(policy, first, 0, prompts, behind_system_prompt),
    }
    for location, store in stores.items():
        answers[location] = round_answers(policy, store, store.ledger().champion, prompts)
    return answers


def blind_sheet(prompts: list[str], answers: dict[str, list[str]]) -> tuple[str, dict[str, list[int]]]:
    """The sheet, and the numbers that each model's answers have in it. Equal answers share a number."""
    rng = random.Random(0)
    lines = [RUBRIC]
    key: dict[str, list[int]] = {model: [] for model in answers}
    numbered = 0
    for index, prompt in enumerate(prompts):
        different = sorted({own[index] for own in answers.values()})
        rng.shuffle(different)
        numbers = {answer: numbered + place for place, answer in enumerate(different, start=1)}
        numbered += len(different)
        lines += ["", prompt, *(f"{number}. {answer!r}" for answer, number in numbers.items())]
        for model, own in answers.items():
            key[model].append(numbers[own[index]])
    return "\n".join(lines) + "\n", key


def summary(base: list[int], grades: list[int]) -> str:
    def scored(own: list[int]) -> list[ItemScore]:
        return [
            ItemScore(id=str(index), score=grade / APT, answer="", contains=None) for index, grade in enumerate(own)
        ]

    counts = Counter(grades)
    better = sum(new > old for old, new in zip(base, grades, strict=True))
    worse = sum(new < old for old, new in zip(base, grades, strict=True))
    change = compare(scored(base), scored(grades))
    low, high = change.interval
    return (
        f"apt {counts[APT]}, partly {counts[PARTLY_APT]}, not {counts[NOT_APT]}; better {better}, worse {worse}; "
        f"{change.delta:+.3f} [{low:+.3f}, {high:+.3f}]"
    )


def write_sheet(folder: Path, locations: list[str]) -> None:
    prompts = PROMPTS.read_text(encoding="utf-8").splitlines()
    sheet, key = blind_sheet(prompts, answers_by_model(locations, prompts))
    folder.mkdir(parents=True)
    (folder / "sheet.txt").write_text(sheet, encoding="utf-8")
    (folder / "key.json").write_text(json.dumps(key))


def print_counts(folder: Path) -> None:
    key = json.loads((folder / "key.json").read_text())
    given = json.loads((folder / "grades.json").read_text())
    grades = {model: [given[str(number)] for number in numbers] for model, numbers in key.items()}
    for model, own in grades.items():
        print(f"{model}: {summary(grades[BASE], own)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    ask = steps.add_parser("ask")
    ask.add_argument("folder", type=Path)
    ask.add_argument("stores", nargs="+")
    steps.add_parser("count").add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.step == "ask":
        write_sheet(arguments.folder, arguments.stores)
    else:
        print_counts(arguments.folder)


if __name__ == "__main__":
    main()
