"""Does a reward function's feedback help more than drawing again?

python benchmarks/revision.py [--config FILE] [--prompts N] [--set policy.model=NAME]

The untrained model answers each prompt once. Where that falls short, it gets `train.revisions` more tries in each of
three ways, at the same temperature: with the function's feedback, with feedback that says nothing, and afresh.
"""

import argparse
import json
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from handicate.config import load_config
from handicate.evaluation.statistics import compare
from handicate.progress import set_up_output
from handicate.records import ItemScore, Trajectory
from handicate.rewards.groups import by_task
from handicate.run import Run
from handicate.tasks.rollouts import REVISION_TEMPERATURE
from handicate.tasks.single_turn import best_accepted

EXAMPLE = Path(__file__).parents[1] / "examples" / "own-reward" / "handicate.yaml"
EMPTY_FEEDBACK = "That is not right."


def mean_rewards(tries: Sequence[Trajectory]) -> list[ItemScore]:
    groups = by_task(tries)
    return [ItemScore(id=name, score=fmean(answer.score.value for answer in groups[name])) for name in groups]


def describe(tries: Sequence[Trajectory], fresh: Sequence[Trajectory], threshold: float) -> dict[str, Any]:
    change = compare(mean_rewards(fresh), mean_rewards(tries))
    return {
        "mean_reward": round(change.score, 3),
        "over_fresh": round(change.delta, 3),
        "interval": [round(end, 3) for end in change.interval],
        "prompts_with_an_accepted_try": len(best_accepted(tries, threshold)),
        "examples": [answer.answer for answer in tries[:: len(tries) // 4 or 1]],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--config", type=Path, default=EXAMPLE)
    parser.add_argument("--prompts", type=int, default=48)
    parser.add_argument("--set", action="append", default=[], dest="overrides")
    options = parser.parse_args()
    set_up_output()

    run = Run(load_config(options.config, options.overrides))
    train = run.config.train
    threshold = run.config.judge.accept_threshold
    seeds = run.seeds(0)
    tasks = random.Random(seeds("prompts")).sample(run.kinds.configured["prompts"].read(), options.prompts)
    rollouts = run.kinds.rollouts_for(tasks[0])
    reward = run.resources.new_reward()

    first = reward.with_scores(rollouts.roll_out(tasks, 1, train.temperature, seeds("first"), "answering"))
    short = [answer for answer in first if answer.score.value < threshold and answer.score.feedback]
    uninformed = [answer.scored(answer.score.model_copy(update={"feedback": EMPTY_FEEDBACK})) for answer in short]
    temperature = REVISION_TEMPERATURE * train.temperature
    again = rollouts.roll_out(
        [answer.task for answer in short], train.revisions, temperature, seeds("fresh"), "drawing"
    )
    arms = {
        "fresh": reward.with_scores(again),
        "feedback": rollouts.revise(short, reward, seeds).trajectories,
        "empty_feedback": rollouts.revise(uninformed, reward, seeds).trajectories,
    }
    result = {
        "model": run.config.policy.model,
        "prompts_that_fell_short": len(short),
        "their_first_reward": round(fmean(answer.score.value for answer in short), 3),
        "tries_each": train.revisions,
    }
    result |= {name: describe(tries, arms["fresh"], threshold) for name, tries in arms.items()}
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
