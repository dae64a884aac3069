"""Judge: score every candidate, criticise weak ones, and mark the tasks that can teach GRPO.

An episode already has its score and its criticism, from the environment.
"""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from handicate.records import Case, Figures, Played, Verdict
from handicate.rewards.judge.reward import differ
from handicate.run import Run
from handicate.steps.audit import audited_scores
from handicate.steps.outputs import Curated, Judged, Sampled

SOLVED_SHARE = 0.5
"""For the curriculum, a group has solved its task if this share of its members have."""


def judge(run: Run, number: int) -> Judged:
    curated, sampled = Curated.load(run, number), Sampled.load(run, number)
    threshold = run.config.judge.accept_threshold
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for index, candidate in enumerate(sampled.candidates):
        groups[candidate.task].append(index)
    verdicts = _verdicts(run, curated, sampled, groups.values()) if groups else []
    answered = {name: [verdicts[index] for index in group] for name, group in groups.items()}
    played: defaultdict[Case, list[Played]] = defaultdict(list)
    for episode in sampled.episodes:
        played[episode.case].append(episode)

    marked = [name for name, group in answered.items() if differ(group)]
    marked += [case.id for case, group in played.items() if differ([Verdict(reward=one.reward) for one in group])]

    prompts, scenarios = (run.curriculum(name, curated.curriculum) for name in ("prompts", "scenarios"))
    for name in curated.prompts:
        if scored := [verdict for verdict in answered.get(name, ()) if verdict.reward is not None]:
            solved = fmean(verdict.reaches(threshold) for verdict in scored) >= SOLVED_SHARE
            prompts.record(name, fmean(verdict.reward or 0.0 for verdict in scored), solved)
    for case, group in played.items():
        solved = fmean(one.solved for one in group) >= SOLVED_SHARE
        scenarios.record(case.scenario, fmean(one.score for one in group), solved)

    rewards = [verdict.reward for verdict in verdicts if verdict.reward is not None]
    figures: Figures = {
        "accepted": sum(verdict.reaches(threshold) for verdict in verdicts),
        "unscored": len(verdicts) - len(rewards),
        "guarded": sum(verdict.guard is not None for verdict in verdicts),
        "criticised": sum(verdict.criticism is not None for verdict in verdicts),
        "marked": len(marked),
        **({"reward": fmean(rewards)} if rewards else {}),
    }
    if episodes := sampled.episodes:
        figures |= {"solved": fmean(e.solved for e in episodes), "episode_score": fmean(e.score for e in episodes)}
        figures |= scenarios.stats()
    curriculum = {"prompts": prompts.state, "scenarios": scenarios.state}
    return Judged(verdicts=verdicts, marked=marked, curriculum=curriculum, figures=figures)


def _verdicts(run: Run, curated: Curated, sampled: Sampled, groups: Iterable[list[int]]) -> list[Verdict]:
    tasks = {task.id: task for task in curated.tasks}
    attempts = [(tasks[candidate.task], candidate.answer) for candidate in sampled.candidates]
    verdicts = audited_scores(run, attempts)
    model, threshold = run.judge(), run.config.judge.accept_threshold

    # Of each task, the best answer that fell short: it is the likeliest to be mended.
    short = {
        i: v.reward for i, v in enumerate(verdicts) if v.reward is not None and not v.guard and v.reward < threshold
    }
    weak = [max(found, key=short.__getitem__) for group in groups if (found := [i for i in group if i in short])]
    for index, criticism in zip(weak, model.criticise([attempts[i] for i in weak], "criticising"), strict=True):
        verdicts[index] = verdicts[index].model_copy(update={"criticism": criticism or None})
    return verdicts
