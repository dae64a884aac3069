"""Sample: the champion answers each task several times."""

import random

from handicate.run import Run
from handicate.steps.outputs import Curated, Sampled


def sample(run: Run, number: int) -> Sampled:
    from handicate.models.decoding import Sampling

    curated, train, policy = Curated.load(run, number), run.config.train, run.policy
    fitting = [task for task in curated.tasks if policy.fits(task.turns)]
    random.Random(run.seed(number, "choose")).shuffle(fitting)
    # A task with no reference teaches only through its samples, so those come first.
    tasks = sorted(fitting, key=lambda task: bool(task.references))[: train.sampled_tasks]

    policy.use(run.champion())
    how = Sampling(
        run.config.policy.max_new_tokens, train.generations, train.temperature, seed=run.seed(number, "sample")
    )
    groups = policy.complete([task.turns for task in tasks], how, "sampling")
    candidates = [policy.candidate(task, ids) for task, group in zip(tasks, groups, strict=True) for ids in group]
    return Sampled(
        candidates=candidates,
        figures={
            "tasks": len(tasks),
            "too_long": len(curated.tasks) - len(fitting),
            "candidates": len(candidates),
            "truncated": sum(candidate.truncated for candidate in candidates),
        },
    )
