"""The order, the loss and the learning rates with which facts are taught."""

import random
from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from parts import resources_with, train

from handicate.config import Config
from handicate.config.schema import TrainConfig
from handicate.models.rows import Row
from handicate.records import Passage
from handicate.store.study import Studied
from handicate.tasks.kind import Lesson
from handicate.tasks.writing import as_task
from handicate.training.memorising import recall_loss, spaced
from handicate.training.stages.distillation import plan_batches


@given(st.lists(st.integers(0, 5)), st.integers())
def test_spacing_keeps_every_item(items, seed):
    assert sorted(spaced(items, lambda item: item, random.Random(seed))) == sorted(items)


@pytest.mark.parametrize("seed", range(5))
def test_no_fact_comes_again_before_the_others_have_had_their_turn(seed):
    config = Config(store="s", corpus={"source": "c"}, train={"distill_batch": 7, "distill_epochs": 1})
    examples = [[Row([wording], [fact])] for fact in range(7) for wording in range(4)]
    batches = plan_batches(examples, [], config, seed)
    assert [Counter(row.target[0] for (row,) in batch) for batch in batches] == [Counter(range(7))] * 4
    assert plan_batches([], [], config, seed) == []


@pytest.mark.parametrize(
    ("losses", "expected"), [([6.0], 6.0), ([6.0, 1.0, 1.0, 1.0], 3.5), ([20.0] + [0.0] * 19, 1.0)]
)
def test_half_of_a_short_answers_loss_is_on_its_first_token(losses, expected):
    assert recall_loss(torch.tensor(losses)).item() == pytest.approx(expected)


def test_the_boost_rises_with_depth(policy):
    """Adam's first step moves a weight by the learning rate."""
    task = as_task("When was Velmar built?", "When was Velmar built?", "1874", "Velmar was built in 1874.")
    settings = TrainConfig(distill_epochs=1, distill_learning_rate=1e-4, distill_boost=16)
    resources = resources_with(policy=policy, train=settings, curate={"wordings": 0})
    train(resources, ["distillation"], tasks=[task.model_copy(update={"kind": "study"})])

    layers = policy.model.base_model.model.model.layers
    steps = [layer.mlp.down_proj.lora_B["default"].weight.abs().max().item() for layer in layers]
    assert steps[len(layers) // 2 - 1] == pytest.approx(4e-4, rel=0.01)
    assert steps[-1] == pytest.approx(16e-4, rel=0.01)


def test_a_passage_that_is_taught_again_is_taught_at_the_review_rate(policy):
    passage = Passage(sentences=("Velmar was built in 1874.",))
    lesson = Lesson(teach=[passage], state=[Studied(id=passage.id, source="", learned_in=1)])
    settings = TrainConfig(distill_epochs=1, distill_learning_rate=1e-4, review_rate=0.25)
    resources = resources_with(policy=policy, train=settings, curate={"wordings": 1})
    train(resources, ["distillation"], lesson=lesson)

    weight = policy.model.base_model.model.model.layers[-1].mlp.down_proj.lora_B["default"].weight
    assert weight.abs().max().item() == pytest.approx(0.25e-4, rel=0.01)
