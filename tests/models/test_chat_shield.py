"""Steps that keep clear of ordinary chat: their algebra, what they measure, and what they leave alone."""

import pytest
import torch
from helpers import task
from parts import resources_with, train
from toys import toy_fixture  # noqa: F401

from handicate.config.schema import PolicyConfig, TrainConfig
from handicate.data.contamination import EvalGuard
from handicate.data.ordinary import ordinary_prompts
from handicate.errors import InputError
from handicate.models.hardware import detect
from handicate.models.hub import resolve
from handicate.models.moments import both_moments, input_moments, layer_inputs, opening_of
from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.records import Turn
from handicate.training import chat_shield
from handicate.training.chat_shield import ChatShield
from handicate.training.checkpoint import Checkpoints
from handicate.training.loop import TrainingLoop
from handicate.training.whitening import blind_to, whitening

FACTS = [task("On which island is the Velmar lighthouse?", "Orrin"), task("What is Tessaly cheese made of?", "milk")]
ROWS = [Row([1, 5, 6, 7], [8, 9]), Row([1, 5, 9], [4]), Row([1, 5, 6, 3, 3], [2, 7, 7])]


@pytest.fixture(autouse=True)
def few_prompts(monkeypatch):
    monkeypatch.setattr(chat_shield, "CHAT_ROWS", 6)


def toy_policy(folder, **settings):
    config = PolicyConfig(system_prompt="Be brief.", **settings)
    return Policy(resolve(str(folder), None, "policy.model"), config, detect(), rank=4, alpha=8, seed=0)


def teach(policy, *, shielded=True, epochs=3, checkpoint=None, save=None):
    shield = ChatShield(policy, EvalGuard([]), 0) if shielded else None
    loop = TrainingLoop(policy, checkpoints=Checkpoints(save), shield=shield)
    loop.resume(checkpoint)
    settings = TrainConfig(distill_epochs=epochs, distill_learning_rate=2e-3)
    train(resources_with(policy=policy, train=settings), ["distillation"], tasks=FACTS, loop=loop)
    return policy.adapter().digest


def drift_in_the_opening(policy):
    prompts = [policy.codec.prompt([Turn(role="user", content=text)]) for text in ordinary_prompts("guard")[:2]]
    opening = opening_of([Row(prompt, [0]) for prompt in prompts])
    rows = [Row(opening[:1], opening[1:])]
    with torch.no_grad():
        return (policy.target_logits(rows)[0] - policy.base_logits(rows)[0]).abs().max().item()


@pytest.mark.parametrize("seed", range(5))
def test_whitened_vectors_spread_evenly_and_the_barred_ones_vanish(seed):
    torch.manual_seed(seed)
    vectors = torch.randn(400, 12) * torch.logspace(-1, 1, 12) @ torch.linalg.qr(torch.randn(12, 12)).Q
    moment = vectors.T @ vectors / len(vectors)
    matrix = whitening(moment, 0)
    assert torch.allclose(matrix @ moment @ matrix.T / moment.diagonal().mean(), torch.eye(12), atol=1e-2)

    blind = blind_to(vectors[:3], matrix)
    assert (vectors[:3] @ blind.T).abs().max() < 1e-3
    assert torch.linalg.matrix_rank(blind, rtol=1e-4) == 9


def test_damping_bounds_a_direction_that_was_never_seen():
    assert whitening(torch.diag(torch.tensor([2.0, 0.0])), 0.25)[1, 1] == pytest.approx(2)
    assert torch.allclose(whitening(torch.zeros(2, 2), 0.25), 2 * torch.eye(2))


def test_moments_leave_out_the_opening_and_the_padding(toy):
    model = toy_policy(toy).model
    layers = {"down": model.get_base_model().model.layers[1].mlp.down_proj}
    assert opening_of(ROWS) == [1, 5]
    vectors = torch.cat([layer_inputs(model, layers, row.inputs)["down"][2:] for row in ROWS])
    expected = vectors.T @ vectors / len(vectors)

    of_inputs, of_gradients = both_moments(model, layers, ROWS, seed=0)
    assert torch.allclose(of_inputs["down"], expected, atol=1e-4)
    assert torch.allclose(input_moments(model, layers, ROWS)["down"], expected, atol=1e-4)
    assert of_gradients["down"].trace() > 0
    assert input_moments(model, layers, []) == {}


def test_a_real_model_learns_and_reads_the_templates_opening_as_before(policy):
    teach(policy, shielded=False, epochs=1)
    assert drift_in_the_opening(policy) > 0.5

    policy.use(None)
    teach(policy, epochs=8)
    assert policy.answer([fact.turns for fact in FACTS]) == ["Orrin", "milk"]
    assert drift_in_the_opening(policy) < 0.01
    layers = policy.model.get_base_model().model.layers
    trained = [bool(layer.mlp.down_proj.lora_B["default"].weight.any()) for layer in layers]
    assert trained == [False] * 8 + [True] * 22
    assert all(weight.requires_grad for name, weight in policy.model.named_parameters() if "lora_" in name)


@pytest.mark.parametrize("fast_paths", [True, False])
def test_a_resumed_stage_ends_with_the_same_weights(toy, fast_paths):
    saved = []
    unbroken = teach(toy_policy(toy, fast_paths=fast_paths), save=saved.append)
    assert teach(toy_policy(toy, fast_paths=fast_paths), checkpoint=saved[1]) == unbroken
    assert teach(toy_policy(toy, fast_paths=fast_paths), shielded=False) != unbroken


def test_frozen_weights_stay_frozen_when_the_base_model_is_asked(toy):
    policy = toy_policy(toy)
    layers = policy.model.get_base_model().model.layers
    first, last = ([weight for name, weight in layer.named_parameters() if "lora_" in name] for layer in layers)
    with policy.freezing(first):
        policy.base_logits(ROWS)
        torch.cat(policy.target_logits(ROWS)).sum().backward()
    assert all(weight.grad is None and weight.requires_grad for weight in first)
    assert all(weight.grad is not None for weight in last)


def test_a_model_that_is_too_wide_is_refused(policy, monkeypatch):
    monkeypatch.setattr(chat_shield, "MOST_BYTES", 1 << 29)
    with pytest.raises(InputError, match=r"chat\.shield: .* is too wide\. Its matrices would take 0\.8 GiB"):
        ChatShield(policy, EvalGuard([]), 0)
