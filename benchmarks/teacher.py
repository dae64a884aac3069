"""Train on the judge's questions twice, with fixed answers and with the teacher, and print the eval's answers.

handicate step curate CONFIG --round 1 && python -m benchmarks.teacher CONFIG [--set K=V ...]

Rule-made questions and notes are left out, since the teacher has no part in them. Nothing is written to the store.
"""

import argparse
from pathlib import Path
from statistics import fmean

from handicate.config import load_config
from handicate.evaluation.metrics import measure
from handicate.records import Trajectory
from handicate.run import Run
from handicate.steps.outputs import Curated
from handicate.training.distributed import ProcessGroup
from handicate.training.loop import TrainingLoop
from handicate.training.stages.distillation import Distillation, Example, plan_batches
from handicate.training.teacher import guided_by, teachers_answers


def show(name: str, run: Run) -> None:
    items = run.eval_items
    answers = run.resources.policy.answer([item.turns for item in items])
    held = [measure("contains", answer, item.answers) for item, answer in zip(items, answers, strict=True)]
    for item, answer in zip(items, answers, strict=True):
        print(f"  {item.turns[-1].content} {answer!r}")
    print(f"{name}: contains {fmean(held):.2f}", flush=True)


def train(examples: list[Example], run: Run) -> None:
    policy = run.resources.policy
    policy.use(None)
    batches = plan_batches(examples, [], run.config, run.config.seed)
    stage = Distillation(policy, batches, run.config, run.config.seed, ProcessGroup(), {})
    TrainingLoop(policy).run("distillation", stage)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    run = Run(load_config(arguments.config, arguments.set))
    policy = run.resources.policy
    tasks = Curated.load(run.store, 1).task_set.tasks
    answers = teachers_answers(policy, run.resources.rubrics, tasks)
    print(f"The teacher can answer {len(answers)} of {len(tasks)} tasks.")

    fixed: list[Example] = []
    taught: list[Example] = []
    for task in tasks:
        rows = policy.rows(Trajectory.of_answer(task, task.reply or task.references[0]).turns)
        fixed.append(rows)
        taught.append(guided_by(answers[task.id], task, policy) if task.id in answers else rows)
    show("untrained", run)
    train(fixed, run)
    show("fixed answers", run)
    train(taught, run)
    show("teacher", run)


if __name__ == "__main__":
    main()
