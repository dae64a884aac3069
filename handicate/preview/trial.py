"""A small piece of each step of round 1, timed on this machine and scaled up to the whole run."""

import math
import random
from collections.abc import Sequence
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

from handicate.config import Config
from handicate.data.contamination import EvalGuard
from handicate.data.questions import as_task
from handicate.data.texts import Texts
from handicate.errors import InputError
from handicate.preview.meter import Cost, Meter, MeteredBackend
from handicate.preview.rounds import lessons, rounds_to_read
from handicate.progress import quietly
from handicate.records import EvalItem, Task, Trajectory, derive_seed
from handicate.resources import Resources
from handicate.store.ledger import Ledger
from handicate.tasks.kind import Request, TaskSet
from handicate.tasks.kinds import TaskKinds
from handicate.tasks.rollouts import Rollouts
from handicate.training import base_chats, chat_anchor, mending, trimming
from handicate.training.distributed import ProcessGroup
from handicate.training.stages.distillation import backward_cross_entropy

PASSAGES = 8
QUESTIONS = 2
ATTEMPTS = 16
EPISODES = 4
BATCHES = 3
MEASURING = 0.5
"""What it costs to measure a row for trimming, as a share of its gradient."""
MENDING = 2.0
"""What a chat costs in mending, as a multiple of an example's gradient. The base model reads it too."""
SEEDS = partial(derive_seed, "preview")


class Estimate(NamedTuple):
    """What the whole run would cost, if every round ran."""

    tasks: list[Task]
    """A few of round 1's."""
    sources: dict[str, str]
    """The file of each passage, by its text."""
    steps: dict[str, Cost]
    rounds: int
    rounds_to_read: int
    """How many rounds it takes to teach every passage of a studied corpus once."""

    @property
    def total(self) -> Cost:
        return sum(self.steps.values(), Cost())


class _Attempts(NamedTuple):
    """A few attempts, with what one costs to make, to score and to learn from."""

    scored: list[Trajectory]
    sampling: Cost
    scoring: Cost
    training: Cost


class Trial:
    """Loads the run's models, and works on a sample. No weight changes."""

    def __init__(self, config: Config, eval_items: Sequence[EvalItem], guard: EvalGuard) -> None:
        self.config = config
        self.eval_items = eval_items
        self.guard = guard
        self.meter = Meter()
        self.resources = Resources(config)
        self.kinds = TaskKinds(self.resources, guard)

    def estimate(self) -> Estimate:
        config = self.config
        for kind in self.kinds.configured.values():
            kind.check(online=True)
        with self.meter.measuring() as loading:
            if config.needs_judge:
                self.resources.judge_backend = MeteredBackend(self.resources.judge_backend, self.meter)
            _ = self.resources.policy

        planned, reading = self.meter.each(lambda: self._curate(questions=0, notes=0), 1)
        shown, writing, whole = self._write(planned)
        sample, judge, grpo = Cost(), Cost(), Cost()
        sampled: list[Trajectory] = []
        for rollouts, tasks in self.kinds.batches(whole.tasks).items():
            attempts = self._attempt(rollouts, tasks)
            sampled += attempts.scored
            count = len(tasks) if tasks[0].case else min(len(tasks), config.train.sampled_tasks)
            sample += attempts.sampling * count * config.train.generations
            judge += attempts.scoring * count * config.train.generations
            each = attempts.sampling + attempts.scoring + attempts.training
            grpo += each * self._grpo_attempts() * (len(tasks) / len(whole.tasks))
        distil, distil_steps = self._distil(whole, sampled)
        anchor, chat_answer = self._anchor([distil_steps, config.train.steps])
        trim = self._trim(distil, distil_steps, chat_answer)

        rounds = config.rounds
        gate = self._eval_pass() + chat_answer * config.chat.guard_prompts * ("chat" in config.eval.guards)
        steps = {
            "load": loading,
            "curate": (reading + writing) * rounds,
            "sample": sample * rounds,
            "judge": judge * rounds,
            "train": distil * lessons(planned, config) + (grpo + anchor + trim) * rounds,
            "gate": gate * (rounds + 1),  # the base model is scored once
        }
        return Estimate(shown, self._sources(planned), steps, rounds, rounds_to_read(planned))

    def _sources(self, planned: TaskSet) -> dict[str, str]:
        if planned.lesson is None:
            return {}
        texts = Texts(self.config.corpus)
        return {passage.titled: texts.shown_name(passage.source) for passage in planned.lesson.teach}

    def _curate(self, **limits: int) -> TaskSet:
        """Round 1's tasks, with some of `curate`'s settings lowered."""
        config = self.config.model_copy(update={"curate": self.config.curate.model_copy(update=limits)})
        resources = Resources(config)
        if config.needs_judge:
            resources.judge_backend = self.resources.judge_backend
        found = TaskKinds(resources, self.guard).curate(Request(SEEDS, Ledger(), seen_signatures=list))
        if found is None:
            raise InputError(f"{config.corpus.source}: there is nothing to learn from. `preview --passages` says why.")
        return found

    def _write(self, planned: TaskSet) -> tuple[list[Task], Cost, TaskSet]:
        """A few tasks, the cost of writing all of a round's, and a stand-in for all of them."""
        curate = self.config.curate
        passages = int(planned.figures.get("passages", 0))
        if not (passages and curate.questions):
            return planned.tasks, Cost(), planned
        limits = {"passages": min(passages, PASSAGES), "questions": min(curate.questions, QUESTIONS), "notes": 0}
        with quietly():
            few, cost = self.meter.each(lambda: self._curate(**limits), 1)
        asked = limits["passages"] * limits["questions"]
        written = [task for task in few.tasks if task.passage]
        scale = passages * curate.questions / asked
        notes = int(planned.figures["documents"]) * curate.notes if self.config.teaches_facts else 0
        copies = islice(cycle(written), round(len(written) * scale))
        tasks = [task.model_copy(update={"id": f"{task.id}/{number}"}) for number, task in enumerate(copies)]
        note_texts = list(islice(cycle(task.passage or "" for task in written), notes))
        whole = planned.model_copy(update={"tasks": planned.tasks + tasks, "notes": note_texts})
        return written + planned.tasks, cost * (scale + notes / asked), whole

    def _attempt(self, rollouts: Rollouts, tasks: Sequence[Task]) -> _Attempts:
        train = self.config.train
        wanted = EPISODES if tasks[0].case else ATTEMPTS
        samples = min(train.generations, wanted)
        chosen = list(islice(filter(rollouts.fits, tasks), wanted // samples))
        count = len(chosen) * samples
        reward = self.resources.new_reward()
        made, sampling = self.meter.each(lambda: rollouts.roll_out(chosen, samples, train.temperature), count)
        scored, scoring = self.meter.each(lambda: rollouts.review(reward.with_scores(made), reward), count)
        training = self._backward([made]) if train.steps else Cost()
        return _Attempts(scored.trajectories, sampling, scoring, training)

    def _grpo_attempts(self) -> int:
        train = self.config.train
        return train.steps * train.prompts_per_step * train.generations // train.world_size

    def _distil(self, whole: TaskSet, sampled: Sequence[Trajectory]) -> tuple[Cost, int]:
        """The cost of round 1's distillation, and its number of steps."""
        train = self.config.train
        answered = [task for task in whole.tasks if task.reference_answer]
        examples = [Trajectory.of_answer(task, task.reply or task.references[0]) for task in answered]
        for name, kind in self.kinds.configured.items():
            own = [attempt for attempt in sampled if attempt.task.kind == name]
            examples += kind.demonstrations(whole, own, SEEDS).trajectories
        if not (examples and train.distill_epochs):
            return Cost(), 0
        rng = random.Random(SEEDS())
        warm_up, *batches = (rng.choices(examples, k=train.distill_batch) for _ in range(1 + BATCHES))
        self._backward([warm_up])
        count = len(examples) * train.distill_epochs
        return self._backward(batches) * (count / train.world_size), math.ceil(count / train.distill_batch)

    def _backward(self, batches: Sequence[Sequence[Trajectory]]) -> Cost:
        """The cost of one example's gradient."""
        policy = self.resources.policy
        with self.meter.measuring() as cost:
            for batch in batches:
                examples = [self.kinds.rollouts_for(example.task).rows(example) for example in batch]
                backward_cross_entropy(policy, [rows for rows in examples if rows], len(batch))
        return cost * (1 / max(1, sum(map(len, batches))))

    def _anchor(self, stage_steps: Sequence[int]) -> tuple[Cost, Cost]:
        """The cost of a round's ordinary prompts in training, and that of answering one."""
        chat = self.config.chat
        anchor = chat_anchor.ChatAnchor(self.resources.policy, self.config, self.guard, SEEDS(), ProcessGroup())
        _, first_turn = self.meter.each(lambda: anchor.backward(0, 1), 1)  # this one also answers a block of prompts
        _, turn = self.meter.each(lambda: anchor.backward(0, 1), 1)
        answer = Cost(max(0.0, first_turn.seconds - turn.seconds) / min(chat.prompts, chat_anchor.BLOCK))
        if not chat.weight:
            return Cost(), answer
        turns = sum(steps / chat_anchor.steps_between_turns(chat, steps) for steps in stage_steps)
        return turn * turns + answer * min(chat.prompts, turns * chat.batch), answer

    def _trim(self, distil: Cost, steps: int, answer: Cost) -> Cost:
        """The cost of a round's trimming and mending, from those of its distillation and of one ordinary answer."""
        if not (self.config.trims and steps):
            return Cost()
        examples = steps * self.config.train.distill_batch
        chats = base_chats.chat_count(steps)
        measured = min(examples, trimming.LESSON_ROWS) + chats
        mended = chats * (MENDING + mending.LESSON_BATCH / mending.CHAT_BATCH)
        return distil * ((MEASURING * measured + mended) / examples) + answer * chats

    def _eval_pass(self) -> Cost:
        cost = Cost()
        for rollouts, tasks in self.kinds.batches(as_task(item, self.config.eval) for item in self.eval_items).items():
            chosen = list(islice(filter(rollouts.fits, tasks), EPISODES if tasks[0].case else ATTEMPTS))
            _, each = self.meter.each(partial(rollouts.roll_out, chosen), len(chosen))
            cost += each * len(tasks)
        return cost
