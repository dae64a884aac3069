"""Does GRPO beat spending its time on further passes over the demonstrations?

python -m benchmarks.further_passes CONFIG [--set K=V ...]

The config's store must have distilled in round 1, and run GRPO alone in round 2. This goes on from round 1's adapter
with as many passes as take the time of round 2's training, and plays the eval. It writes nothing.
"""

import argparse
import math
import time
from collections.abc import Sequence

from handicate.config import load_config
from handicate.evaluation.statistics import compare
from handicate.records import ItemScore, Score, Task, Trajectory
from handicate.run import Run
from handicate.steps.evaluator import attempt_and_score
from handicate.tasks.kind import TaskSet
from handicate.training.chat_anchor import ChatAnchor
from handicate.training.distributed import ProcessGroup
from handicate.training.loop import TrainingLoop
from handicate.training.stages.distillation import Distillation, Example, plan_batches

TIMED_STEPS = 4


def train_for(run: Run, seconds: float) -> int:
    """Pass over round 1's demonstrations for so long, and return how often.

    The base model solved nothing in that round, so it had them all.
    """
    failure = Trajectory(task=Task(id="any"), turns=(), score=Score(value=0, solved=False))
    shown = run.kinds.configured["environment"].demonstrations(TaskSet(), [failure], run.seeds(1)).trajectories
    examples: list[Example] = [run.resources.agent.rows(episode.turns) for episode in shown]
    config = run.config
    seeds = run.seeds(2)
    policy = run.resources.policy
    processes = ProcessGroup()
    anchor = ChatAnchor(policy, config, run.guard, seeds("chat"), processes)

    def train(passes: int, steps: int | None = None) -> float:
        """Start from round 1's adapter, and return the seconds that a pass took."""
        longer = config.model_copy(update={"train": config.train.model_copy(update={"distill_epochs": passes})})
        batches = plan_batches(examples, [], longer, seeds("distill"))
        stage = Distillation(policy, batches[:steps], longer, seeds("distill"), processes, {})
        policy.use(run.store.round_adapter(run.store.ledger(), 1))
        started = time.monotonic()
        TrainingLoop(policy, anchor=anchor).run("distillation", stage)
        return (time.monotonic() - started) / stage.steps * len(batches) / passes

    train(1, steps=1)  # the first step also makes the anchor's answers
    passes = math.ceil(seconds / train(1, steps=TIMED_STEPS))
    print(f"{passes} passes took {passes * train(passes):.0f} s, and GRPO {seconds:.0f} s", flush=True)
    return passes


def solved(scores: Sequence[ItemScore]) -> list[ItemScore]:
    return [item.model_copy(update={"score": item.contains}) for item in scores]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    run = Run(load_config(arguments.config, arguments.set))
    ledger = run.store.ledger()
    practised = ledger.rounds[1]
    run.resources.policy.use(run.store.round_adapter(ledger, 1))
    before_grpo = attempt_and_score(run.resources, run.kinds, run.eval_items, "distilled")
    print(f"distilled: {sum(item.score for item in solved(before_grpo)):.0f} resolved", flush=True)
    passes = train_for(run, practised.figures["train"]["seconds"])
    further = f"{passes} further passes"
    results = {
        "distilled": solved(before_grpo),
        further: solved(attempt_and_score(run.resources, run.kinds, run.eval_items, further)),
        "GRPO": solved(run.store.scores(practised.scores) or []),
    }
    for name, scores in results.items():
        print(f"{name}: {sum(item.score for item in scores):.0f} of {len(scores)} resolved")
    for before, after in (("distilled", "GRPO"), ("distilled", further), (further, "GRPO")):
        change = compare(results[before], results[after])
        print(f"{after} against {before}: {change.delta:+.3f} [{change.interval[0]:+.3f}, {change.interval[1]:+.3f}]")


if __name__ == "__main__":
    main()
