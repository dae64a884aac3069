"""A round with nothing new ends part of the way back towards the adapter that it began with."""

import pytest
import safetensors.torch
import torch
from parts import resources_with, train

from handicate.config.schema import TrainConfig
from handicate.records import Passage
from handicate.store.study import Studied
from handicate.tasks.kind import Lesson

OLD = Passage(sentences=("Velmar was built in 1874.",))
NEW = Passage(sentences=("Orrin was built in 1066.",))
STATE = [Studied(id=OLD.id, source="", learned_in=1)]


def weights_of(adapter):
    return torch.cat([weight.flatten() for _, weight in sorted(safetensors.torch.load(adapter.weights).items())])


def taught(policy, begin_at, lesson, blend, start=None):
    policy.use(begin_at)
    settings = TrainConfig(distill_epochs=1, distill_learning_rate=1e-3, blend=blend)
    resources = resources_with(policy=policy, train=settings, curate={"wordings": 1, "review_wordings": 1})
    train(resources, ["distillation"], lesson=lesson, start=start)
    return policy.adapter()


@pytest.fixture
def champion(policy):
    return taught(policy, None, Lesson(teach=[OLD]), 0)


def test_a_round_with_nothing_new_goes_only_part_of_the_way(policy, champion):
    lesson = Lesson(teach=[OLD], state=STATE)
    whole_way = weights_of(taught(policy, champion, lesson, 0)) - weights_of(champion)
    part_way = weights_of(taught(policy, champion, lesson, 0.25)) - weights_of(champion)
    assert whole_way.abs().max() > 1e-4
    torch.testing.assert_close(part_way, 0.75 * whole_way, atol=1e-7, rtol=0)


@pytest.mark.parametrize(
    "lesson",
    [
        pytest.param(Lesson(teach=[OLD, NEW], state=STATE), id="a new passage"),
        pytest.param(Lesson(teach=[OLD]), id="a stream"),
    ],
)
def test_what_is_new_is_taught_in_full(policy, champion, lesson):
    assert taught(policy, champion, lesson, 0.5) == taught(policy, champion, lesson, 0)


def test_a_resumed_round_goes_back_towards_the_champion_and_not_its_checkpoint(policy, champion):
    lesson = Lesson(teach=[OLD], state=STATE)
    checkpoint = taught(policy, champion, lesson, 0)
    end = taught(policy, checkpoint, lesson, 0)
    resumed = taught(policy, checkpoint, lesson, 0.5, start=champion)
    torch.testing.assert_close(weights_of(resumed), (weights_of(end) + weights_of(champion)) / 2, atol=1e-7, rtol=0)
