"""Ask the base model and each kept round general questions with no system prompt, and count the right answers.

python -m benchmarks.general_knowledge STORE [--questions quiz|everyday] [--answers]

The questions are model-written. The quiz is worded like the questions that mending uses, and the everyday set is not.
The base model is also asked in other ways that should not matter, which shows how far the count moves with no training.
With --answers, it also prints answers to the questions and to the chat guard's prompts, to be read.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from handicate.config.schema import EvalConfig
from handicate.data.evals import read_eval
from handicate.data.ordinary import ordinary_prompts
from handicate.evaluation.metrics import measure
from handicate.evaluation.statistics import compare
from handicate.models.policy import Policy
from handicate.records import EvalItem, ItemScore, Turn
from handicate.resources import Resources
from handicate.store.settings import stored_config
from handicate.store.store import Store

QUESTION_SETS = {
    "quiz": Path(__file__).with_name("general_questions.jsonl"),
    "everyday": Path(__file__).with_name("everyday_questions.jsonl"),
}
AS_IN_CHAT: dict[str, object] = {"policy.system_prompt": None, "policy.max_new_tokens": 48}
Asking = Callable[[str], list[Turn]]


def plainly(prompt: str) -> list[Turn]:
    return [Turn(role="user", content=prompt)]


def behind_system_prompt(prompt: str) -> list[Turn]:
    return [Turn(role="system", content="You are a helpful assistant."), *plainly(prompt)]


CONTROLS: dict[str, Asking] = {
    "behind a system prompt": behind_system_prompt,
    "with no question mark": lambda prompt: plainly(prompt.rstrip("?")),
    "with a line break": lambda prompt: plainly(prompt + "\n"),
    "with a greeting": lambda prompt: plainly("Hi! " + prompt),
}


def chat_policy(store: Store) -> Policy:
    return Resources(stored_config(store, store.ledger(), AS_IN_CHAT), store.ledger, "answer").policy


def round_answers(policy: Policy, store: Store, number: int, prompts: list[str], asking: Asking = plainly) -> list[str]:
    policy.use(store.round_adapter(store.ledger(), number))
    return policy.answer([asking(prompt) for prompt in prompts])


def scored(items: list[EvalItem], answers: list[str]) -> list[ItemScore]:
    return [
        ItemScore(id=item.id, score=measure("contains", answer, item.answers), answer=answer, contains=None)
        for item, answer in zip(items, answers, strict=True)
    ]


def print_change(name: str, base: list[ItemScore], scores: list[ItemScore]) -> None:
    change = compare(base, scores)
    low, high = change.interval
    right = sum(item.score for item in scores)
    print(f"{name}: {right:.0f}, {change.delta:+.2f} [{low:+.2f}, {high:+.2f}]", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--questions", choices=QUESTION_SETS, default="quiz")
    parser.add_argument("--answers", action="store_true")
    arguments = parser.parse_args()
    store = Store.existing(arguments.store)
    ledger = store.ledger()
    ask = partial(round_answers, chat_policy(store), store)
    items = read_eval(EvalConfig(source=str(QUESTION_SETS[arguments.questions])))
    questions = [item.turns[-1].content for item in items]

    answers = {0: ask(0, questions)}
    base = scored(items, answers[0])
    print(f"base: {sum(item.score for item in base):.0f} of {len(base)}", flush=True)
    controls = {}
    for name, asking in CONTROLS.items():
        controls[asking] = ask(0, questions, asking)
        print_change(f"base, {name}", base, scored(items, controls[asking]))
    for number in [result.round for result in ledger.rounds if result.outcome == "kept"]:
        answers[number] = ask(number, questions)
        print_change(f"round {number}", base, scored(items, answers[number]))

    if arguments.answers:
        ordinary = ordinary_prompts("guard")
        before = answers[0] + ask(0, ordinary)
        control = controls[behind_system_prompt] + ask(0, ordinary, behind_system_prompt)
        after = answers[ledger.champion] + ask(ledger.champion, ordinary)
        for prompt, old, other, new in zip(questions + ordinary, before, control, after, strict=True):
            print(f"{prompt}\n  base      {old!r}\n  control   {other!r}\n  champion  {new!r}")


if __name__ == "__main__":
    main()
