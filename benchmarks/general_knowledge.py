"""Ask champions general questions with no system prompt, and count how many they answer beside the base model.

python -m benchmarks.general_knowledge STORE [STORE ...] [--answers]

The stores must share their base model. The questions are model-written, and none is trained on.
With --answers, it also prints every model's answers to the chat guard's prompts, to be read.
"""

import argparse
import json
from pathlib import Path

from handicate.data.ordinary import ordinary_prompts
from handicate.evaluation.metrics import measure
from handicate.evaluation.statistics import compare
from handicate.models.policy import Policy
from handicate.models.sampling import Sampling
from handicate.records import Adapter, ItemScore, Turn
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


def champion_of(store: Store) -> Adapter | None:
    ledger = store.ledger()
    return store.round_adapter(ledger, ledger.champion)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stores", nargs="+")
    parser.add_argument("--answers", action="store_true")
    arguments = parser.parse_args()
    first = Store.existing(arguments.stores[0])
    policy = Resources(stored_config(first, first.ledger(), {}), first.ledger, "answer").policy
    adapters = {"base": None} | {name: champion_of(Store.existing(name)) for name in arguments.stores}
    prompts = ordinary_prompts("guard") if arguments.answers else []

    scores = {}
    chats = {}
    for name, adapter in adapters.items():
        policy.use(adapter)
        scores[name] = general_scores(policy)
        chats[name] = answers_to(policy, prompts)
        right = sum(item.score for item in scores[name])
        change = compare(scores["base"], scores[name])
        low, high = change.interval
        print(f"{name}: {right:.0f} of {len(scores[name])}, {change.delta:+.2f} [{low:+.2f}, {high:+.2f}]", flush=True)
    for place, prompt in enumerate(prompts):
        print(prompt)
        for name, answers in chats.items():
            print(f"  {name}: {answers[place]!r}")


if __name__ == "__main__":
    main()
