"""`train.frozen_depth`: the first layers keep their LoRA as it is, and the rest learn as they would have."""

import pytest
import torch
from helpers import task
from parts import resources_with, train
from toys import GAMES, guesser, toy_fixture, toy_resources  # noqa: F401

from handicate.config.schema import TrainConfig
from handicate.data.contamination import EvalGuard
from handicate.models.depths import depth, in_first_layers
from handicate.models.rows import Row
from handicate.training.chat_anchor import ChatAnchor
from handicate.training.checkpoint import Checkpoints
from handicate.training.distributed import ProcessGroup
from handicate.training.loop import TrainingLoop

FACTS = [task("On which island is the Velmar lighthouse?", "Orrin"), task("What is Tessaly cheese made of?", "milk")]
ROWS = [Row([1, 5, 6, 7], [8, 9]), Row([1, 5, 9], [4])]
BOTH_ENGINES = pytest.mark.parametrize("fast_paths", [True, False])


def toy_run(toy, frozen_depth, fast_paths=True):
    settings = TrainConfig(frozen_depth=frozen_depth, distill_epochs=4, distill_learning_rate=2e-3, lora_r=4)
    return toy_resources(toy, fast_paths=fast_paths, train=settings, chat={"prompts": 2, "trim": 1})


def teach(resources, checkpoint=None, save=None):
    anchor = ChatAnchor(resources.policy, resources.config, EvalGuard([]), 0, ProcessGroup())
    loop = TrainingLoop(resources.policy, checkpoints=Checkpoints(save), anchor=anchor)
    loop.resume(checkpoint)
    train(resources, ["distillation"], tasks=FACTS, loop=loop)
    return resources.policy.adapter()


def lora(policy):
    return {name: weight for name, weight in policy.model.named_parameters() if "lora_" in name}


@pytest.mark.parametrize(("share", "count"), [(0, 0), (0.01, 0), (0.4, 12), (0.7, 21), (0.999, 29)])
def test_a_share_of_thirty_layers(share, count):
    names = [f"model.layers.{number}.mlp" for number in range(30)]
    assert in_first_layers(["projector", *names], share) == names[:count]


@BOTH_ENGINES
def test_a_champions_first_layer_stays_as_it_was_though_the_base_model_is_asked(toy, fast_paths):
    resources = toy_run(toy, 0.5, fast_paths)
    resources.policy.use(teach(toy_run(toy, 0, fast_paths)))
    before = {name: weight.clone() for name, weight in lora(resources.policy).items()}
    teach(resources)
    for name, weight in lora(resources.policy).items():
        assert torch.equal(weight, before[name]) == (depth(name) == 1)
        assert weight.requires_grad == (depth(name) == 2)


@BOTH_ENGINES
def test_the_other_layers_get_the_same_gradient(toy, fast_paths):
    champion = teach(toy_run(toy, 0, fast_paths))

    def gradients(frozen_depth):
        policy = toy_run(toy, frozen_depth, fast_paths).policy
        policy.use(champion)
        torch.cat(policy.target_logits(ROWS)).logsumexp(-1).sum().backward()
        return {name: weight.grad for name, weight in lora(policy).items() if weight.grad is not None}

    last_layers = {name: gradient for name, gradient in gradients(0).items() if depth(name) == 2}
    torch.testing.assert_close(gradients(0.5), last_layers)


def test_a_resumed_stage_ends_with_the_same_weights(toy):
    saved = []
    unbroken = teach(toy_run(toy, 0.5), save=saved.append)
    for checkpoint in saved[-3:]:  # before the last step, before the trimming, and after it
        assert teach(toy_run(toy, 0.5), checkpoint=checkpoint) == unbroken


def test_grpo_leaves_the_first_layer_alone_too(toy):
    agent = guesser(toy)
    agent.policy.freeze(0.5)
    before = {name: weight.clone() for name, weight in lora(agent.policy).items()}
    settings = TrainConfig(steps=1, generations=4, prompts_per_step=2, learning_rate=1e-3)
    train(resources_with(agent=agent, train=settings), ["grpo"], tasks=GAMES)
    assert {depth(name) for name, weight in lora(agent.policy).items() if not torch.equal(weight, before[name])} == {2}
