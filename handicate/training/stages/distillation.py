"""Distillation: supervised training on references, accepted attempts and demonstrations, mixed with replay."""

import math
import random
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Self

import torch
from torch.nn.functional import cross_entropy

from handicate.config import Config
from handicate.config.schema import SourceConfig
from handicate.data.contamination import EvalGuard
from handicate.data.replay import replay_for
from handicate.data.sources import source_files
from handicate.inputs import Inputs
from handicate.models.batching import packs
from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.records import Adapter, Batch, Curves, Figures, Trajectory
from handicate.rewards.judge.rubrics import Rubrics
from handicate.tasks.dosage import rate_share
from handicate.tasks.kind import Lesson
from handicate.tasks.kinds import TaskKinds
from handicate.training.base_chats import base_chats, chat_count, chat_prompts
from handicate.training.blending import blended
from handicate.training.distributed import ProcessGroup
from handicate.training.memorising import recall_loss, spaced
from handicate.training.mending import mend_adapter
from handicate.training.rates import scheduled_share
from handicate.training.stage import GradientStage, StageContext
from handicate.training.teacher import Guided, backward_divergence, guided_by, teachers_answers
from handicate.training.trimming import trim_adapter

WARMUP_SHARE = 0.05
FINAL_RATE_SHARE = 0.1
Example = list[Row] | Guided
"""The rows of one trajectory, or a teacher's answer. An episode's rows share a prefix, so they stay together."""


class Distillation(GradientStage):
    """Cross-entropy on the turns that have a loss, or the divergence from a teacher where there is one."""

    snapshot = "distilled"

    def __init__(
        self,
        policy: Policy,
        batches: Sequence[Sequence[Example]],
        config: Config,
        seed: int,
        processes: ProcessGroup,
        figures: Figures,
        share_of_rate: float = 1.0,
        guard: EvalGuard | None = None,
        blend_with: Adapter | None = None,
    ) -> None:
        self.policy = policy
        self.batches = batches
        self.steps = len(batches)
        self.peak_rate = config.train.distill_learning_rate * share_of_rate
        self.boost = config.train.distill_boost
        self.final_rate_share = 0.0 if config.teaches_facts else FINAL_RATE_SHARE
        self.target_loss = recall_loss if config.teaches_facts else torch.mean
        self.trim = config.chat.trim if config.trims else 0.0
        self.seed = seed
        self.processes = processes
        self.figures = figures
        self.guard = guard or EvalGuard([])
        self.blend_with = blend_with
        self.blend = config.train.blend

    @staticmethod
    def inputs(config: Config, kinds: TaskKinds) -> Inputs:
        if not config.train.distill_epochs:
            return Inputs.of("train.distill_epochs")
        own = Inputs.of(
            "train.distill_epochs",
            "train.distill_batch",
            "train.distill_learning_rate",
            "train.distill_boost",
            "train.review_rate",
            "train.blend",
            "train.teacher",
            "chat.trim",
            "judge.accept_threshold",
            "replay",
            files=source_files(SourceConfig(source=config.replay.source), "replay.source"),
        )
        return own | Inputs.joined(kind.demonstration_inputs() for kind in kinds.configured.values())

    @classmethod
    def prepare(cls, context: StageContext) -> Self | None:
        config = context.config
        if not config.train.distill_epochs:
            return None
        dataset = collect_dataset(context)
        context.state.distilled_kinds = sorted({trajectory.task.kind for trajectory in dataset.trajectories})
        guided, labelled = _split_by_teacher(dataset.trajectories, context)
        fresh: list[Example] = [*guided, *_encode(labelled, context.kinds)]
        replay = _encode(context.data.replay(), context.kinds)
        seed = context.seeds("distill")
        batches = plan_batches(fresh, replay, config, seed)
        per_epoch = sum(map(len, batches)) // config.train.distill_epochs
        figures = dataset.figures | {"distill_examples": len(fresh), "replayed": per_epoch - len(fresh)}
        if guided:
            figures["from_teacher"] = len(guided)
        curated = context.data.curated
        lesson = curated.lesson or Lesson()
        share_of_rate = rate_share(lesson, len(curated.recalled), config)
        if share_of_rate < 1:
            figures["rate_share"] = share_of_rate
        blend_with = context.start if config.train.blend and lesson.has_nothing_new() else None
        if blend_with:
            figures["blend"] = config.train.blend
        guard = context.kinds.guard
        return cls(context.policy, batches, config, seed, context.processes, figures, share_of_rate, guard, blend_with)

    def learning_rate(self, step: int) -> float:
        return self.peak_rate * scheduled_share(step, self.steps, WARMUP_SHARE, self.final_rate_share)

    def backward(self, step: int) -> dict[str, float]:
        torch.manual_seed(self.seed + step)  # for a model with dropout
        batch = self.batches[step]
        own = self.processes.shard(batch)
        labelled = [example for example in own if not isinstance(example, Guided)]
        guided = [example for example in own if isinstance(example, Guided)]
        loss = backward_cross_entropy(self.policy, labelled, len(batch), self.target_loss)
        loss += backward_divergence(self.policy, guided, len(batch))
        return {"distill_loss": sum(self.processes.gather(loss))}

    def finish(self, curves: Curves) -> Figures:
        if self.trim and self.policy.is_finite():
            self._trim()
        if self.blend_with:
            self.policy.use(blended(self.policy.adapter(), self.blend_with, self.blend))
        figures = self.figures | {"distill_steps": self.steps}
        if curves:
            figures["distill_loss"] = curves["distill_loss"][-1]
        return figures

    def _trim(self) -> None:
        """One rank trims, and all take its adapter. Their own results could differ by rounding."""
        rows = [row for batch in self.batches for example in batch for row in _rows_of(example)]
        # Plain text reads like an ordinary answer, and nobody will ask for it.
        lesson = [row for row in rows if len(row.context) > 1]
        if self.processes.is_main and lesson:
            self._trim_and_mend(lesson)
        self.policy.use(self.processes.gather(self.policy.adapter())[0])

    def _trim_and_mend(self, lesson: Sequence[Row]) -> None:
        policy = self.policy
        prompts = chat_prompts(chat_count(self.steps), self.guard, random.Random(self.seed))
        chats = base_chats(policy, prompts)
        if not chats:  # the eval holds them all
            return
        trim_adapter(policy, lesson, chats, self.trim, self.seed)
        mend_adapter(policy, lesson, self._backward_rows, chats, rate=self.peak_rate, boost=self.boost, seed=self.seed)

    def _backward_rows(self, rows: Sequence[Row]) -> None:
        backward_cross_entropy(self.policy, [[row] for row in rows], len(rows), self.target_loss)


def collect_dataset(context: StageContext) -> Batch:
    """Everything that the round's task kinds offer for distillation."""
    data = context.data
    trajectories: list[Trajectory] = []
    figures: Figures = {}
    for rollouts, kinds in context.kinds.by_rollouts().items():
        tasks = [task for task in data.curated.tasks if task.kind in kinds]
        sampled = [trajectory for trajectory in data.sampled if trajectory.task.kind in kinds]
        revised = [trajectory for trajectory in context.state.revised if trajectory.task.kind in kinds]
        offers = [rollouts.examples(tasks, sampled, revised, context.reward)]
        for name, kind in kinds.items():
            own = [trajectory for trajectory in sampled if trajectory.task.kind == name]
            offers.append(kind.demonstrations(data.curated, own, context.seeds))
        for offer in offers:
            trajectories += offer.trajectories
            figures |= offer.figures
    # Every rank must cut the same batches, and a scorer need not agree with itself.
    return context.processes.gather(Batch(trajectories, figures))[0]


def _split_by_teacher(trajectories: list[Trajectory], context: StageContext) -> tuple[list[Guided], list[Trajectory]]:
    """The examples that the teacher answers, and the trajectories that keep their labels."""
    if not context.config.train.teacher:
        return [], trajectories
    policy = context.policy
    rubrics = Rubrics(context.config.judge.rubrics)
    tasks = [trajectory.task for trajectory in trajectories] if context.processes.is_main else []
    answers = context.processes.gather(teachers_answers(policy, rubrics, tasks))[0]
    guided = []
    labelled = []
    for trajectory in trajectories:
        answer = answers.get(trajectory.task.id)
        if answer:
            guided.append(guided_by(answer, trajectory.task, policy))
        else:
            labelled.append(trajectory)
    return guided, labelled


def _encode(trajectories: Sequence[Trajectory], kinds: TaskKinds) -> list[list[Row]]:
    """Each trajectory's rows. One that is too long has none, and is left out."""
    examples = [kinds.rollouts_for(trajectory.task).rows(trajectory) for trajectory in trajectories]
    return [example for example in examples if example]


def plan_batches(fresh: list[Example], replay: Sequence[Example], config: Config, seed: int) -> list[list[Example]]:
    """The batches of every epoch. Each epoch has all fresh examples, and a new draw of replay."""
    rng = random.Random(seed)
    batches = []
    for _ in range(config.train.distill_epochs):
        mix = fresh + replay_for(len(fresh), replay, config.replay.fraction, rng)
        count = math.ceil(len(mix) / config.train.distill_batch)
        if config.teaches_facts:
            batches += _cut(spaced(mix, _answer_of, rng), count)
        else:
            rng.shuffle(mix)
            batches += [mix[index::count] for index in range(count)]
    return batches


def _rows_of(example: Example) -> list[Row]:
    return [example.student] if isinstance(example, Guided) else example


def _answer_of(example: Example) -> tuple[int, ...]:
    return tuple(_rows_of(example)[0].target)


def _cut(examples: list[Example], count: int) -> list[list[Example]]:
    """The examples, in order, as `count` batches of nearly one size."""
    starts = [index * len(examples) // count for index in range(count)]
    return [examples[start:end] for start, end in pairwise([*starts, len(examples)])]


def backward_cross_entropy(
    policy: Policy,
    examples: Sequence[list[Row]],
    batch_size: int,
    target_loss: Callable[[torch.Tensor], torch.Tensor] = torch.mean,
) -> float:
    """Backpropagate these examples' part of a batch's mean loss, and return it.

    Every example weighs the same, or long notes would drown short answers.
    `target_loss` makes one loss of those of a target's tokens.
    """
    weighted = sorted((row, 1 / (len(example) * batch_size)) for example in examples for row in example)
    weights = (weight for _, weight in weighted)
    total = 0.0
    hardware = policy.hardware
    for pack in packs([row for row, _ in weighted], hardware.train_tokens, strict=hardware.strict_packs):
        losses = []
        for row, logits in zip(pack, policy.target_logits(pack), strict=True):
            targets = torch.tensor(row.target, device=logits.device)
            token_losses = cross_entropy(logits.float(), targets, reduction="none")
            losses.append(next(weights) * target_loss(token_losses))
        loss = torch.stack(losses).sum()
        loss.backward()
        total += loss.item()
    return total
