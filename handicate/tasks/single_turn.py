"""Tasks that the policy answers in one turn."""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

from handicate.inputs import Inputs
from handicate.models.batching import by_length
from handicate.models.rows import Row
from handicate.models.sampling import Sampling, Seed
from handicate.records import Batch, Figures, Seeds, Task, Tokens, Trajectory, Turn, derive_seed
from handicate.resource_inputs import policy_inputs
from handicate.rewards.groups import Group, best_short_of, by_task, penalised, scores_of
from handicate.rewards.scorer import Scorer
from handicate.tasks.rollouts import REVISION_TEMPERATURE, Rollouts, in_groups


class SingleTurn(Rollouts):
    """A prompt, and one answer."""

    def inputs(self) -> Inputs:
        return policy_inputs(self.config)

    def fits(self, task: Task) -> bool:
        return self.resources.policy.fits(task.turns)

    def roll_out(
        self,
        tasks: Sequence[Task],
        samples: int = 1,
        temperature: float = 0.0,
        seed: Seed = 0,
        label: str | None = None,
    ) -> list[Trajectory]:
        sampling = Sampling(self.config.policy.max_new_tokens, samples, temperature, seed=seed)
        return self._answer(tasks, [task.turns for task in tasks], sampling, label)

    def _answer(
        self, tasks: Sequence[Task], prompts: Sequence[Sequence[Turn]], sampling: Sampling, label: str | None
    ) -> list[Trajectory]:
        """Answer each prompt, and put the answers behind the turns of its task."""
        policy = self.resources.policy
        prompt_ids = [policy.prompt_ids(turns) for turns in prompts]
        groups = policy.generate(prompt_ids, sampling, label)
        trajectories = []
        for task, prompt, completions in zip(tasks, prompt_ids, groups, strict=True):
            for completion in completions:
                trajectory = Trajectory.of_answer(
                    task,
                    policy.codec.text(completion),
                    truncated=completion[-1] not in policy.codec.stops,
                    tokens=Tokens(prompt=prompt, completion=completion, mask=[1] * len(completion)),
                )
                trajectories.append(trajectory)
        return trajectories

    def sample_inputs(self) -> Inputs:
        return Inputs.of("train.sampled_tasks", "train.generations", "train.temperature")

    def sample(self, tasks: Sequence[Task], seeds: Seeds) -> Batch:
        train = self.config.train
        fitting = [task for task in tasks if self.fits(task)]
        random.Random(seeds("choose")).shuffle(fitting)
        # A task with no reference teaches only through its samples, so those come first.
        chosen = sorted(fitting, key=lambda task: bool(task.references))[: train.sampled_tasks]
        answers = self.roll_out(chosen, train.generations, train.temperature, seeds("sample"), "sampling")
        figures: Figures = {
            "tasks": len(chosen),
            "too_long": len(tasks) - len(fitting),
            "candidates": len(answers),
            "truncated": sum(answer.truncated for answer in answers),
        }
        return Batch(answers, figures)

    def review(self, scored: Sequence[Trajectory], scorer: Scorer) -> Batch:
        weak = self._worth_revising(scored)
        explained = {
            id(answer): answer.scored(answer.score.model_copy(update={"feedback": feedback}))
            for answer, feedback in zip(weak, scorer.feedback(weak), strict=True)
        }
        scores = scores_of(scored)
        values = [score.value for score in scores if score.value is not None]
        figures: Figures = {
            "accepted": sum(score.passes(self.config.judge.accept_threshold) for score in scores),
            "unscored": len(scores) - len(values),
            "guarded": sum(score.guard is not None for score in scores),
            "criticised": sum(bool(answer.score.feedback) for answer in explained.values()),
        }
        if values:
            figures["reward"] = fmean(values)
        return Batch([explained.get(id(answer), answer) for answer in scored], figures)

    def _worth_revising(self, scored: Sequence[Trajectory]) -> list[Trajectory]:
        """One answer at most for each task."""
        threshold = self.config.judge.accept_threshold
        chosen = [best_short_of(threshold, group) for group in by_task(scored).values()]
        return [answer for answer in chosen if answer]

    def revise(self, scored: Sequence[Trajectory], scorer: Scorer, seeds: Seeds) -> Batch:
        tasks = []
        prompts = []
        for answer in self._worth_revising(scored):
            prompt = self._revision_prompt(answer) if answer.score.feedback else None
            if prompt and self.resources.policy.fits(prompt):
                tasks.append(answer.task)
                prompts.append(prompt)
        train = self.config.train
        temperature = REVISION_TEMPERATURE * train.temperature
        own_seeds = tuple(derive_seed(seeds("revise"), task.id) for task in tasks)
        sampling = Sampling(self.config.policy.max_new_tokens, train.revisions, temperature, seed=own_seeds)
        revisions = self._answer(tasks, prompts, sampling, "revising")
        return Batch(scorer.with_scores(revisions, "scoring revisions"), {"revised": len(tasks)})

    def _revision_prompt(self, answer: Trajectory) -> tuple[Turn, ...]:
        rubrics = self.resources.rubrics
        request = rubrics.render("revise", criticism=answer.score.feedback, question=answer.task.question)
        return (*answer.turns, Turn(role="user", content=request))

    def examples(
        self, tasks: Sequence[Task], sampled: Sequence[Trajectory], revised: Sequence[Trajectory], scorer: Scorer
    ) -> Batch:
        threshold = self.config.judge.accept_threshold
        revisions = best_accepted(revised, threshold)
        accepted = best_accepted(sampled, threshold) + revisions
        clean = [answer for answer in accepted if not self.guard.carries(answer.answer)]
        distinct = {answer.turns: answer for answer in self._references(tasks, scorer) + clean}
        return Batch(list(distinct.values()), {"revisions_accepted": len(revisions)})

    def _references(self, tasks: Sequence[Task], scorer: Scorer) -> list[Trajectory]:
        """The tasks' right answers. Under the user's own scorer, only those that it accepts as replies.

        To such a scorer an `answer` column may be mere data, such as the bare number that a worked solution ends in.
        """
        references = [
            self._written(task, task.reply or task.reference_answer) for task in tasks if task.reference_answer
        ]
        doubtful = [reference for reference in references if self._has_own_scorer(reference.task)]
        rejected = {
            reference.task.id
            for reference in scorer.with_scores(doubtful, "scoring references")
            if not reference.score.passes(self.config.judge.accept_threshold)
        }
        return [reference for reference in references if reference.task.id not in rejected]

    def _written(self, task: Task, answer: str) -> Trajectory:
        """An answer as if the policy had given it."""
        codec = self.resources.policy.codec
        return Trajectory.of_answer(task, answer, tokens=Tokens(completion=[*codec.plain(answer), codec.end_of_turn]))

    def _has_own_scorer(self, task: Task) -> bool:
        return bool(self.config.reward.function) or task.scorer != "reference"

    def rows(self, trajectory: Trajectory) -> list[Row]:
        return self.resources.policy.rows(trajectory.answer if trajectory.is_text else trajectory.turns)

    def scored_groups(self, tasks: Sequence[Task], scorer: Scorer, seeds: Sequence[int]) -> list[Group]:
        # A judge in this process would only compete for the device, and the user's code may need the main thread.
        if self.config.judge.enabled and self.config.judge.url and not any(map(self._has_own_scorer, tasks)):
            groups = self._scored_while_sampling(tasks, scorer, seeds)
        else:
            groups = super().scored_groups(tasks, scorer, seeds)
        return [[self._penalised(answer) for answer in group] for group in groups]

    def _scored_while_sampling(self, tasks: Sequence[Task], scorer: Scorer, seeds: Sequence[int]) -> list[Group]:
        """Have a server score one batch while the next is drawn. The weights change after both, so it is on-policy."""
        policy = self.resources.policy
        train = self.config.train
        prompts = [policy.prompt_ids(task.turns) for task in tasks]
        budget = policy.hardware.decode_tokens // train.generations
        pending = []
        with ThreadPoolExecutor(1) as scoring:
            for indices in by_length(prompts, budget, self.config.policy.max_new_tokens):
                batch = [tasks[index] for index in indices]
                own_seeds = tuple(seeds[index] for index in indices)
                answers = self.roll_out(batch, train.generations, train.temperature, own_seeds)
                pending.append((indices, scoring.submit(scorer.with_scores, answers)))
        groups: dict[int, Group] = {}
        for indices, scored in pending:
            groups.update(zip(indices, in_groups(scored.result(), train.generations), strict=True))
        return [groups[index] for index in range(len(tasks))]

    def _penalised(self, answer: Trajectory) -> Trajectory:
        if not answer.truncated:
            return answer
        return answer.scored(penalised(answer.score, self.config.train.cut_off_penalty))


def best_accepted(answers: Sequence[Trajectory], threshold: float) -> list[Trajectory]:
    """Each task's best accepted answer. A cut-off one would teach the policy to stop in mid-sentence."""
    accepted = [answer for answer in answers if answer.score.passes(threshold) and not answer.truncated]
    worst_first = sorted(accepted, key=lambda answer: answer.score.value or 0.0)
    return [group[-1] for group in by_task(worst_first).values()]
