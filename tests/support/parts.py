"""The parts of a run, put together around models that a test has already loaded, and with no store."""

from handicate import registry
from handicate.config import Config
from handicate.data.contamination import EvalGuard
from handicate.records import Trajectory
from handicate.resources import Resources
from handicate.store.ledger import Ledger
from handicate.tasks.kind import TaskSet
from handicate.tasks.kinds import TaskKinds


def resources_with(*, policy=None, agent=None, backend=None, audit=None, **sections):
    """`sections` are those of a config. It has every source, though nothing reads them."""
    sources = {"prompts": {"source": "unused"}, "corpus": {"source": "unused"}}
    if agent:
        policy = agent.policy
        sources = {"environment": agent.config}
    if policy:
        sections.setdefault("policy", policy.config)
    resources = Resources(Config(store="unused", **(sources | sections)), lambda: Ledger(audit=audit))
    loaded = {"policy": policy, "agent": agent, "environment": agent and agent.environment, "judge_backend": backend}
    vars(resources).update({name: part for name, part in loaded.items() if part})
    return resources


def rewards_of(backend, attempts, audit=None, **judge_settings):
    """The training reward's scores for (task, answer) pairs."""
    reward = resources_with(backend=backend, audit=audit, judge=judge_settings).new_reward()
    return reward.score([Trajectory.of_answer(task, answer) for task, answer in attempts])


def train(resources, stages, *, tasks=(), notes=(), sampled=(), replay=(), lesson=None, loop=None, start=None):
    """Run the named stages, with every task marked for GRPO. Returns the training state."""
    from handicate.training.loop import TrainingLoop
    from handicate.training.stage import StageContext, TrainingData

    loop = loop or TrainingLoop(resources.policy)
    curated = TaskSet(tasks=tasks, notes=notes, lesson=lesson)
    older = [Trajectory.of_text(text) for text in replay]
    context = StageContext(
        config=resources.config,
        round=1,
        seeds=lambda *purpose: 0,
        policy=resources.policy,
        start=start or resources.policy.adapter(),
        kinds=TaskKinds(resources, EvalGuard([])),
        reward=resources.new_reward(),
        reward_state=resources.scorers.trainer_state,
        data=TrainingData(curated, list(sampled), [task.id for task in tasks], lambda: older),
        state=loop.state,
        processes=loop.processes,
    )
    loop.run_all(registry.classes({name: registry.STAGES[name] for name in stages}), context)
    return loop.state
