"""Distilling from the base model with the passage in its prompt, on a real model."""

import pytest
from parts import resources_with, train

from handicate.config.schema import TrainConfig
from handicate.rewards.judge.rubrics import Rubrics
from handicate.tasks.writing import as_task
from handicate.training.teacher import can_teach, teachers_answers

PASSAGE = "The Velmar lighthouse was built in 1874."
QUESTION = "When was the Velmar lighthouse built?"


def study_task(question, answer):
    return as_task(question, question, answer, PASSAGE).model_copy(update={"kind": "study"})


BUILT = study_task(QUESTION, "1874")
NOT_ON_THE_PAGE = study_task("Who keeps the Velmar lighthouse?", "Ines Corvo")


@pytest.fixture
def policy(policy, monkeypatch):
    """With room to end a sentence."""
    monkeypatch.setattr(policy, "config", policy.config.model_copy(update={"max_new_tokens": 32}))
    return policy


def test_an_answer_teaches_if_it_is_right_and_does_not_point_at_the_page():
    assert can_teach("It was built in 1874.", BUILT)
    assert not can_teach("It was built in 1847.", BUILT)
    assert not can_teach("According to the text, in 1874.", BUILT)


def test_an_answer_need_not_repeat_a_reference_that_is_a_whole_sentence():
    task = study_task(QUESTION, PASSAGE)
    assert can_teach("It was built in 1874.", task)
    assert not can_teach("It was built in 1847.", task)


def test_the_teacher_answers_only_what_the_page_lets_it_get_right(policy):
    answers = teachers_answers(policy, Rubrics(), [BUILT, NOT_ON_THE_PAGE, BUILT])
    assert list(answers) == [BUILT.id]
    assert PASSAGE in policy.codec.text(answers[BUILT.id].context)
    assert teachers_answers(policy, Rubrics(), []) == {}


def test_the_policy_learns_the_teachers_answer_without_the_page(policy):
    assert "1874" not in policy.answer([BUILT.turns])[0]
    settings = TrainConfig(teacher=True, distill_epochs=20, distill_learning_rate=2e-3)
    resources = resources_with(policy=policy, train=settings, curate={"wordings": 0})
    state = train(resources, ["distillation"], tasks=[BUILT])
    assert state.figures()["from_teacher"] == 1
    assert "1874" in policy.answer([BUILT.turns])[0]
