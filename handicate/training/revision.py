"""The policy answers again from the judge's criticism."""

from collections.abc import Sequence

from handicate.config import Config
from handicate.models.policy import Policy
from handicate.models.sampling import Sampling
from handicate.records import Candidate, Task, Turn, Verdict
from handicate.rewards.judge.judge import Judge


def revise(
    policy: Policy, judge: Judge, criticised: Sequence[tuple[Task, str, str]], config: Config, seed: int
) -> tuple[int, list[Candidate]]:
    """Take (task, answer, criticism). Return how many were revised, and the best accepted revision of each.

    A revision is attached to the task's own prompt, so that the policy learns to say it without the criticism.
    """
    prompts = []
    for task, answer, criticism in criticised if config.train.revisions else ():
        feedback = judge.rubrics.render("revise", criticism=criticism, question=task.question)
        turns = (*task.turns, Turn(role="assistant", content=answer), Turn(role="user", content=feedback))
        if policy.fits(turns):
            prompts.append((task, turns))
    if not prompts:
        return 0, []
    how = Sampling(config.policy.max_new_tokens, config.train.revisions, 0.7 * config.train.temperature, seed=seed)
    drawn = policy.complete([turns for _, turns in prompts], how, "revising")
    revisions = [
        (task, policy.candidate(task, ids)) for (task, _), group in zip(prompts, drawn, strict=True) for ids in group
    ]
    verdicts = judge.score([(task, revision.answer) for task, revision in revisions], "scoring revisions")
    return len(prompts), best_accepted([revision for _, revision in revisions], verdicts, config.judge.accept_threshold)


def best_accepted(candidates: Sequence[Candidate], verdicts: Sequence[Verdict], threshold: float) -> list[Candidate]:
    """At most one a task. A cut-off answer would teach the policy to stop in mid-sentence."""
    ranked = sorted(zip(candidates, verdicts, strict=True), key=lambda pair: pair[1].reward or 0.0)
    return list({one.task: one for one, verdict in ranked if verdict.reaches(threshold) and not one.truncated}.values())
