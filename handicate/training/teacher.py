"""Distilling from a teacher who can see the page: the base model, with the passage in its prompt."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch

from handicate.evaluation.metrics import contains
from handicate.models.batching import pack_slices
from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.models.sampling import Sampling
from handicate.records import Task, Turn
from handicate.rewards.judge.rubrics import Rubrics
from handicate.tasks.study_questions import reference_in
from handicate.text import words
from handicate.training.divergence import divergence

POINTERS = frozenset({"text", "passage"})
"""An answer with one of these speaks of a page that the policy will not have."""


class Guided(NamedTuple):
    """One answer, behind the policy's prompt and behind the teacher's."""

    teacher: Row
    student: Row


def teachers_answers(policy: Policy, rubrics: Rubrics, tasks: Iterable[Task]) -> dict[str, Row]:
    """The teacher's prompt and its own answer by task id, for each closed-book task that it gets right."""
    asked: dict[str, tuple[Task, list[int]]] = {}
    for task in tasks:
        if task.kind == "study" and task.passage and task.id not in asked:
            content = rubrics.render("open_book", passage=task.passage, question=task.question)
            turns = [Turn(role="user", content=content)]
            if policy.fits(turns):
                asked[task.id] = (task, policy.prompt_ids(turns))

    prompts = [prompt for _, prompt in asked.values()]
    completions = policy.base_completions(prompts, Sampling(policy.config.max_new_tokens))
    answers = {}
    for (task, prompt), completion in zip(asked.values(), completions, strict=True):
        if completion[-1] in policy.codec.stops and can_teach(policy.codec.text(completion), task):
            answers[task.id] = Row(prompt, completion)
    return answers


def guided_by(answer: Row, task: Task, policy: Policy) -> Guided:
    """The example in which the policy gives the teacher's answer without the page."""
    return Guided(answer, Row(policy.prompt_ids(task.turns), answer.target))


def can_teach(answer: str, task: Task) -> bool:
    """Whether an answer is right, and makes sense without the page.

    A reference may be a whole sentence, which no answer repeats. It is enough that it bears the answer out.
    """
    own_words = set(words(answer)) - set(words(task.passage or ""))
    is_right = any(
        contains(answer, reference) or reference_in(reference, task.question, answer) for reference in task.references
    )
    return is_right and own_words.isdisjoint(POINTERS)


def backward_divergence(policy: Policy, examples: Sequence[Guided], batch_size: int) -> float:
    """Backpropagate these examples' part of a batch's mean loss, and return it."""
    ordered = sorted(examples)
    total = 0.0
    for part in pack_slices([example.teacher.inputs for example in ordered], policy.hardware.train_tokens):
        wanted = policy.base_logits([example.teacher for example in ordered[part]])
        given = policy.target_logits([example.student for example in ordered[part]])
        loss = torch.stack(list(map(divergence, wanted, given))).sum() / batch_size
        loss.backward()
        total += loss.item()
    return total
