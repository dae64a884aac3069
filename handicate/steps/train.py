"""Train: continue the champion's adapter through each stage."""

import random
from functools import partial
from typing import TYPE_CHECKING

from handicate import registry
from handicate.config import Config
from handicate.config.schema import ReplayConfig
from handicate.data.contamination import EvalGuard
from handicate.data.replay import bounded, read_replay
from handicate.inputs import Inputs
from handicate.progress import log
from handicate.records import Adapter, Trajectory
from handicate.resource_inputs import reward_inputs
from handicate.run import Run
from handicate.steps.no_signal import why_no_signal
from handicate.steps.outputs import Curated, Judged, Sampled, Trained, adapter_folder, checkpoint_file
from handicate.steps.step import Step
from handicate.steps.torchrun import Job, launch
from handicate.store.store import Store
from handicate.tasks.kinds import TaskKinds

if TYPE_CHECKING:
    from handicate.training.distributed import ProcessGroup


def inputs(config: Config, kinds: TaskKinds) -> Inputs:
    shared = Inputs.of(
        "train.lora_r",
        "train.lora_alpha",
        "train.frozen_depth",
        "eval.by_stage",
        "chat.weight",
        "chat.prompts",
        "chat.batch",
        "chat.every",
    )
    stages = [stage.inputs(config, kinds) for stage in registry.classes(registry.STAGES).values()]
    return Inputs.joined([shared, kinds.rollout_inputs(), reward_inputs(config), *stages])


def train(run: Run, number: int) -> Trained:
    """Train in this process, or in one for each GPU of each node."""
    from handicate.training.distributed import ProcessGroup

    if run.config.train.world_size == 1:
        return train_as_rank(run, number, ProcessGroup())
    run.resources.unload()
    job = Job(config=run.config, number=number, fence=run.writer.fence, halvings=run.resources.halvings)
    return launch(job, run.writer, run.nodes if run.config.train.nodes > 1 else None)


def train_as_rank(run: Run, number: int, processes: "ProcessGroup") -> Trained:
    """Do one rank's share of the training, from the last checkpoint. Only the main rank writes to the store."""
    from handicate.training.chat_anchor import ChatAnchor
    from handicate.training.checkpoint import Checkpoints
    from handicate.training.loop import TrainingLoop
    from handicate.training.stage import StageContext, TrainingData

    config = run.config
    seeds = run.seeds(number)
    curated = Curated.load(run.store, number)
    sampled = Sampled.load(run.store, number)
    judged = Judged.load(run.store, number)
    task_set = curated.task_set.model_copy(update={"recalled": sampled.recalled})
    attempts = sampled.with_tasks(task_set)
    scored = [attempt.scored(score) for attempt, score in zip(attempts, judged.scores, strict=True)]
    replay = partial(_read_replay, config.replay, run.store, run.guard, seeds("replay"))

    def save_adapter(adapter: Adapter, name: str) -> str:
        return run.writer.put_adapter(adapter, adapter_folder(number, name)) if processes.is_main else adapter.digest

    policy = run.resources.policy
    policy.use(run.champion())
    start = policy.adapter()
    write_checkpoint = partial(run.writer.write, checkpoint_file(number)) if processes.is_main else None
    checkpoints = Checkpoints(write_checkpoint, config.train.checkpoint_seconds, STEP.stamp(run, number))
    anchor = ChatAnchor(policy, config, run.guard, seeds("chat"), processes) if config.chat.weight else None
    loop = TrainingLoop(policy, processes, checkpoints, save_adapter if config.eval.by_stage else None, anchor)
    loop.resume(run.store.files.read(checkpoint_file(number)))

    grpo_samples = config.train.steps * config.train.prompts_per_step * config.train.generations
    context = StageContext(
        config=config,
        round=number,
        seeds=seeds,
        policy=policy,
        start=start,
        kinds=run.kinds,
        reward=run.resources.new_reward(expected_samples=grpo_samples // processes.world_size),
        reward_state=run.resources.scorers.trainer_state,
        data=TrainingData(task_set, scored, judged.marked, replay),
        state=loop.state,
        processes=processes,
    )
    if config.teaches_facts and not config.train.steps and processes.is_main:
        log.info("  GRPO is skipped: no reward can draw out a fact that the model lacks. train.steps turns it on.")
    loop.run_all(registry.classes(registry.STAGES), context)

    state = loop.state
    candidate = policy.adapter()
    if candidate == start:
        all_figures = sampled.figures | judged.figures | state.figures()
        reason = why_no_signal(config, len(curated.task_set.tasks), all_figures)
        return Trained(no_signal=reason, figures=state.figures(), curves=state.ledger_curves())
    return Trained(
        adapter=save_adapter(candidate, "candidate"),
        snapshots={name: saved for name, saved in state.snapshots.items() if saved != start.digest},
        finite=policy.is_finite(),
        stopped=state.stopped,
        figures=state.figures(),
        curves=state.ledger_curves(),
    )


def _read_replay(config: ReplayConfig, store: Store, guard: EvalGuard, seed: int) -> list[Trajectory]:
    """A sample of the user's replay file, or else of the text that earlier rounds kept."""
    if config.source:
        examples = read_replay(config.source, guard)
    else:
        kept = store.replay(store.ledger())  # under an earlier version of the eval, perhaps
        examples = [Trajectory.of_text(item.text) for item in kept if not (item.about or guard.carries(item.text))]
    return bounded(examples, config.max_items, random.Random(seed))


STEP = Step(Trained, follows=Judged, inputs=inputs, run=train)
