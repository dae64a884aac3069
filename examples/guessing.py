"""A whole environment: guess a number, with hints. Use it as `environment.name: guessing.py:Guessing`."""

import random
from dataclasses import dataclass

from handicate.environment import Call, Case, Malformed, Result, Scenario, Tool

LARGEST = {"small": 3, "large": 7}


@dataclass
class Game:
    prompt: str
    secret: int
    turns: int = 0
    done: bool = False

    def step(self, call: Call | Malformed) -> str:
        self.turns += 1
        if isinstance(call, Malformed):
            return call.problem
        number = call.arguments.get("number")
        if call.name != "guess" or not isinstance(number, int):
            return "Call guess with a whole number."
        self.done = number == self.secret
        return "right" if self.done else "higher" if number < self.secret else "lower"

    def result(self) -> Result:
        score = 0.9 ** (self.turns - 1) if self.done else 0.0
        return Result(score, score, solved=self.done, feedback=None if self.done else "Halve the range each time.")


class Guessing:
    instructions = "Guess the number in as few turns as you can."
    tools = (
        Tool(
            "guess",
            "Try a number",
            {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]},
        ),
    )
    weights = {"default": 1.0}

    def scenarios(self) -> list[Scenario]:
        return [Scenario(name) for name in LARGEST]

    def eval_cases(self, variants: int) -> list[tuple[Scenario, Case]]:
        seeds = range(variants + 1)
        return [(one, Case(scenario=one.id, seed=seed, held_out=True)) for one in self.scenarios() for seed in seeds]

    def start(self, case: Case, max_turns: int) -> Game:
        # Only the eval says "between", so training never plays one of its cases.
        largest = LARGEST[case.scenario]
        prompt = f"It is between 1 and {largest}." if case.held_out else f"It is from 1 to {largest}."
        return Game(prompt, random.Random(case.seed).randint(1, largest))

    def demonstrate(self, case: Case, max_turns: int) -> list[Call]:
        game, low, high, calls = self.start(case, max_turns), 1, LARGEST[case.scenario], []
        while not game.done:
            middle = (low + high) // 2
            calls.append(Call("guess", {"number": middle}))
            low, high = (middle + 1, high) if game.step(calls[-1]) == "higher" else (low, middle - 1)
        return calls
