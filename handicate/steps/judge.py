"""Judge: score the sampled trajectories, get feedback on weak ones, and mark the tasks that can teach GRPO."""

from collections.abc import Sequence

from handicate.config import Config
from handicate.inputs import Inputs, files_at
from handicate.records import Batch, Figures, Trajectory
from handicate.resource_inputs import reward_inputs, rubric_inputs
from handicate.rewards.groups import by_task, is_tied, scores_of
from handicate.rewards.judge.vetting import vet
from handicate.rewards.scorer import Scorer
from handicate.run import Run
from handicate.steps.outputs import Curated, Judged, Sampled
from handicate.steps.step import Step
from handicate.tasks.kind import TaskSet
from handicate.tasks.kinds import TaskKinds


def inputs(config: Config, kinds: TaskKinds) -> Inputs:
    declared = Inputs.of("judge.accept_threshold") | reward_inputs(config)
    if config.needs_judge:
        declared |= Inputs.of("audit", files=files_at(config.audit.pairs))
        declared |= Inputs.of("judge.max_new_tokens") | rubric_inputs(config, "criticise")
    return declared


def judge(run: Run, number: int) -> Judged:
    """Score the round's samples. A judge model that has no audit in the ledger is first tested on them."""
    curated = Curated.load(run.store, number).task_set
    sampled = Sampled.load(run.store, number).with_tasks(curated)
    answers = [(answer.task, answer.answer) for answer in sampled if answer.task.scorer != "environment"]
    model = None
    if answers and run.config.needs_judge:
        model = run.resources.new_judge(remember=True)
        vet(model, answers, run.config.audit, run.store.ledger().audit, lambda audit: run.writer.update(audit=audit))

    scored = score_and_review(sampled, run.resources.new_reward(judge=model), run.kinds)
    marked = [name for name, group in by_task(scored.trajectories).items() if not is_tied(scores_of(group))]
    recorded = record_results(curated, scored.trajectories, run.kinds)
    return Judged(
        scores=scores_of(scored.trajectories),
        marked=marked,
        curriculum=curated.curriculum | recorded.curriculum,
        figures=scored.figures | {"marked": len(marked)} | recorded.figures,
    )


def score_and_review(sampled: Sequence[Trajectory], reward: Scorer, kinds: TaskKinds) -> Batch:
    """The trajectories in the same order, each with its score, and some with feedback."""
    groups = by_task(reward.with_scores(sampled, "scoring"))
    reviewed: list[Trajectory] = []
    figures: Figures = {}
    for rollouts, tasks in kinds.batches(group[0].task for group in groups.values()).items():
        batch = rollouts.review([trajectory for task in tasks for trajectory in groups[task.id]], reward)
        reviewed += batch.trajectories
        figures |= batch.figures
    return Batch(reviewed, figures)


def record_results(curated: TaskSet, scored: Sequence[Trajectory], kinds: TaskKinds) -> TaskSet:
    """Tell each kind how the champion did on its tasks, in the order that it drew them."""
    groups = by_task(scored)
    recorded = TaskSet()
    for name, kind in kinds.configured.items():
        own = [groups[task.id] for task in curated.tasks if task.kind == name and task.id in groups]
        recorded = recorded.joined(kind.record(curated, own))
    return recorded


STEP = Step(Judged, follows=Sampled, inputs=inputs, run=judge)
