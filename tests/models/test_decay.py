"""`train.distill_decay`: a round's change fades, and what the champion had does not."""

import pytest
import torch
from helpers import task
from parts import resources_with, train
from toys import GAMES, guesser, toy_fixture, toy_resources  # noqa: F401

from handicate.config.schema import TrainConfig
from handicate.training.checkpoint import Checkpoints
from handicate.training.decay import RoundStart
from handicate.training.loop import TrainingLoop

FACTS = [task("On which island is the Velmar lighthouse?", "Orrin"), task("What is Tessaly cheese made of?", "milk")]


def teach(toy, decay, champion=None, epochs=6, checkpoint=None, save=None):
    settings = TrainConfig(distill_decay=decay, distill_epochs=epochs, distill_learning_rate=5e-3, lora_r=4)
    resources = toy_resources(toy, train=settings)
    resources.policy.use(champion)
    loop = TrainingLoop(resources.policy, checkpoints=Checkpoints(save))
    loop.resume(checkpoint)
    train(resources, ["distillation"], tasks=FACTS, loop=loop)
    return resources.policy


def weights(policy):
    return torch.cat([weight.detach().flatten() for weight in policy.model.parameters() if weight.requires_grad])


@pytest.mark.parametrize(("rate", "left"), [(0, 1), (0.1, 0.8), (0.5, 0), (3, 0)])
def test_a_weight_goes_back_by_its_own_rate_and_never_past_its_start(rate, left):
    layer = torch.nn.Linear(3, 2)
    weight, bias = layer.weight.detach().clone(), layer.bias.detach().clone()
    start = RoundStart(layer)
    layer.weight.data += 1
    layer.bias.data += 1

    groups = [{"params": [layer.weight], "lr": rate}, {"params": [layer.bias], "lr": 0.25}]
    start.draw_back(torch.optim.SGD(groups), decay=2)
    torch.testing.assert_close(layer.weight, weight + left)
    torch.testing.assert_close(layer.bias, bias + 0.5)


def test_a_round_ends_nearer_its_champion_the_more_it_decays(toy):
    champion = teach(toy, 0)
    distances = [(weights(teach(toy, decay, champion.adapter())) - weights(champion)).norm() for decay in (0, 20, 100)]
    assert distances[0] > distances[1] > distances[2] > 0


def test_what_the_champion_had_does_not_decay(toy):
    """At a round's first step there is no change to fade."""
    champion = teach(toy, 0).adapter()
    assert teach(toy, 100, champion, epochs=1).adapter() == teach(toy, 0, champion, epochs=1).adapter()


def test_a_resumed_round_decays_towards_the_champion_and_not_the_checkpoint(toy):
    champion = teach(toy, 0).adapter()
    saved = []
    unbroken = teach(toy, 50, champion, save=saved.append).adapter()
    assert teach(toy, 50, champion, checkpoint=saved[2]).adapter() == unbroken


def test_grpo_does_not_decay(toy):
    def trained(decay):
        agent = guesser(toy)
        settings = TrainConfig(steps=2, generations=4, prompts_per_step=2, learning_rate=1e-3, distill_decay=decay)
        before = agent.policy.adapter()
        train(resources_with(agent=agent, train=settings), ["grpo"], tasks=GAMES)
        assert agent.policy.adapter() != before
        return agent.policy.adapter()

    assert trained(100) == trained(0)
