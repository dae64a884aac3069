"""Judge: score every candidate, criticise weak ones, and mark the tasks that can teach GRPO."""

from collections import defaultdict
from statistics import fmean

from handicate.judges.reward import differ
from handicate.run import Run
from handicate.steps.outputs import Curated, Judged, Sampled


def judge(run: Run, number: int) -> Judged:
    tasks = {task.id: task for task in Curated.load(run, number).tasks}
    candidates = Sampled.load(run, number).candidates
    attempts = [(tasks[candidate.task], candidate.answer) for candidate in candidates]
    model, threshold = run.judge(), run.config.judge.accept_threshold
    verdicts = model.score(attempts, "scoring")

    groups: defaultdict[str, list[int]] = defaultdict(list)
    for index, candidate in enumerate(candidates):
        groups[candidate.task].append(index)
    marked = [name for name, group in groups.items() if differ([verdicts[index] for index in group])]

    # Of each task, the best answer that fell short: it is the likeliest to be mended.
    short = {
        i: v.reward for i, v in enumerate(verdicts) if v.reward is not None and not v.guard and v.reward < threshold
    }
    weak = [
        max(found, key=short.__getitem__) for group in groups.values() if (found := [i for i in group if i in short])
    ]
    for index, criticism in zip(weak, model.criticise([attempts[i] for i in weak], "criticising"), strict=True):
        verdicts[index] = verdicts[index].model_copy(update={"criticism": criticism or None})

    rewards = [verdict.reward for verdict in verdicts if verdict.reward is not None]
    return Judged(
        verdicts=verdicts,
        marked=marked,
        figures={
            "accepted": sum(verdict.reaches(threshold) for verdict in verdicts),
            "unscored": len(verdicts) - len(rewards),
            "guarded": sum(verdict.guard is not None for verdict in verdicts),
            "criticised": sum(verdict.criticism is not None for verdict in verdicts),
            "marked": len(marked),
            **({"reward": fmean(rewards)} if rewards else {}),
        },
    )
