"""Sample: the champion answers each task, and plays each case, several times."""

import random
from collections.abc import Sequence

from handicate.records import Candidate, Task
from handicate.run import Run
from handicate.steps.outputs import Curated, Sampled


def sample(run: Run, number: int) -> Sampled:
    curated, train, policy = Curated.load(run, number), run.config.train, run.policy
    fitting = [task for task in curated.tasks if policy.fits(task.turns)]
    random.Random(run.seed(number, "choose")).shuffle(fitting)
    # A task with no reference teaches only through its samples, so those come first.
    tasks = sorted(fitting, key=lambda task: bool(task.references))[: train.sampled_tasks]

    candidates = rollouts(run, tasks, run.seed(number, "sample"))
    begun = [run.agent.begin(task.case) for task in curated.episodes if task.case for _ in range(train.generations)]
    episodes = run.agent.play(begun, train.temperature, run.seed(number, "play"), "playing") if begun else []
    return Sampled(
        candidates=candidates,
        episodes=episodes,
        figures={
            "tasks": len(tasks),
            "too_long": len(curated.tasks) - len(fitting),
            "candidates": len(candidates),
            "truncated": sum(candidate.truncated for candidate in candidates),
        }
        | ({"episodes": len(episodes), "unfinished": sum(one.truncated for one in episodes)} if episodes else {}),
    )


def rollouts(run: Run, tasks: Sequence[Task], seed: int) -> list[Candidate]:
    """The champion's answers to tasks that fit it. It is left as the policy's adapter."""
    from handicate.models.sampling import Sampling

    policy, train = run.policy, run.config.train
    policy.use(run.champion())
    how = Sampling(run.config.policy.max_new_tokens, train.generations, train.temperature, seed=seed)
    groups = policy.complete([task.turns for task in tasks], how, "sampling")
    return [policy.candidate(task, ids) for task, group in zip(tasks, groups, strict=True) for ids in group]
