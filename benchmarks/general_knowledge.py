"""Ask the base model and each kept round general questions with no system prompt, and count the right answers.

python -m benchmarks.general_knowledge STORE [--answers]

The questions are model-written, and none is trained on. With --answers, it also prints the base model's and the
champion's answers to them and to the chat guard's prompts, to be read.
"""

import argparse
import json
from pathlib import Path

from handicate.data.ordinary import ordinary_prompts
from handicate.evaluation.metrics import measure
from handicate.evaluation.statistics import compare
from handicate.models.policy import Policy
from handicate.models.sampling import Sampling
from handicate.records import ItemScore, Turn
from handicate.resources import Resources
from handicate.store.settings import stored_config
from handicate.store.store import Store

QUESTIONS = Path(__file__).with_name("general_questions.jsonl")
ANSWER_TOKENS = 48


def answers_to(policy: Policy, prompts: list[str]) -> list[str]:
    encoded = [policy.codec.prompt([Turn(role="user", content=prompt)]) for prompt in prompts]
    return [policy.codec.text(ids) for (ids,) in policy.generate(encoded, Sampling(ANSWER_TOKENS))]


def general_scores(policy: Policy) -> list[ItemScore]:
    rows = [json.loads(line) for line in QUESTIONS.read_text(encoding="utf-8").splitlines()]
    answers = answers_to(policy, [row["prompt"] for row in rows])
    return [
        ItemScore(id=row["prompt"], score=measure("contains", answer, row["answers"]), answer=answer, contains=None)
        for row, answer in zip(rows, answers, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--answers", action="store_true")
    arguments = parser.parse_args()
    store = Store.existing(arguments.store)
    ledger = store.ledger()
    policy = Resources(stored_config(store, ledger, {}), store.ledger, "answer").policy

    base = general_scores(policy)
    print(f"base: {sum(item.score for item in base):.0f} of {len(base)}", flush=True)
    for number in [result.round for result in ledger.rounds if result.outcome == "kept"]:
        policy.use(store.round_adapter(ledger, number))
        scores = general_scores(policy)
        change = compare(base, scores)
        low, high = change.interval
        right = sum(item.score for item in scores)
        print(f"round {number}: {right:.0f}, {change.delta:+.2f} [{low:+.2f}, {high:+.2f}]", flush=True)

    if arguments.answers:
        prompts = [item.id for item in base] + ordinary_prompts("guard")
        policy.use(None)
        before = answers_to(policy, prompts)
        policy.use(store.round_adapter(ledger, ledger.champion))
        for prompt, old, new in zip(prompts, before, answers_to(policy, prompts), strict=True):
            print(f"{prompt}\n  base      {old!r}\n  champion  {new!r}")


if __name__ == "__main__":
    main()
