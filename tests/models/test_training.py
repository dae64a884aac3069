"""Each stage on a real model, with a real judge."""

import dataclasses

import pytest
import safetensors.torch
import torch
from helpers import task
from parts import resources_with, rewards_of, train
from torch.optim.optimizer import register_optimizer_step_pre_hook
from trl import GRPOTrainer

from handicate.config.schema import PolicyConfig, TrainConfig
from handicate.models.rows import Row
from handicate.records import Score, Trajectory
from handicate.tasks.single_turn import best_accepted
from handicate.training import trl_session

FACT = task("On which island is the Velmar lighthouse?", "Orrin")
EASY = [task("Which animal says meow?", "cat"), task("Tell me, what is the colour of fresh grass?", "green")]
ONE_STEP = TrainConfig(steps=1, generations=4, prompts_per_step=2, learning_rate=1e-4)


@pytest.fixture
def grpo(policy, flan):
    def run(tasks, config):
        return train(resources_with(policy=policy, backend=flan, train=config), ["grpo"], tasks=tasks).figures()

    return run


def test_distillation_teaches_a_fact_and_the_base_model_is_still_there(policy):
    before = policy.answer([FACT.turns])
    config = TrainConfig(distill_epochs=8, distill_learning_rate=2e-3)
    train(resources_with(policy=policy, train=config), ["distillation"], tasks=[FACT])
    assert policy.answer([FACT.turns]) == ["Orrin"] != before
    policy.use(None)
    assert policy.answer([FACT.turns]) == before


def test_distillation_mixes_in_replay_and_repeats_under_its_seed(policy):
    def run(replay):
        policy.use(None)
        resources = resources_with(policy=policy, train=TrainConfig(distill_epochs=1, distill_batch=20))
        state = train(resources, ["distillation"], notes=[f"Note {n}." for n in range(17)], replay=replay)
        return state.figures()["replayed"], policy.adapter().digest

    first = run(["An older sentence."])
    assert first[0] == 3 and first == run(["An older sentence."]) and first[1] != run([])[1]


@pytest.mark.parametrize("checkpointing", [False, True])
def test_a_grpo_step_has_stock_trls_gradient(policy, grpo, monkeypatch, checkpointing):
    """With checkpointing and one group a pass, as on a GPU, and without."""
    gradients = []

    def record(optimizer, args, kwargs):
        gradients.append(torch.cat([p.grad.flatten() for group in optimizer.param_groups for p in group["params"]]))

    config = ONE_STEP.model_copy(update={"prompts_per_step": 1 if checkpointing else 2})
    monkeypatch.setattr(policy, "hardware", dataclasses.replace(policy.hardware, checkpointing=checkpointing))
    with register_optimizer_step_pre_hook(record):
        for trainer in (trl_session.PackedTrainer, lambda policy, **options: GRPOTrainer(policy.model, **options)):
            monkeypatch.setattr(trl_session, "PackedTrainer", trainer)
            policy.use(None)
            grpo(EASY, config)
    policy.model.activation_checkpointing_disable()
    ours, stock = gradients
    assert stock.norm() > 0 and (ours - stock).norm() < 1e-3 * stock.norm()


def test_grpo_makes_its_best_answer_likelier_against_its_worst(policy, flan, grpo, monkeypatch):
    groups = []
    generate = policy.generate
    monkeypatch.setattr(policy, "generate", lambda *arguments: groups.extend(generate(*arguments)) or groups)
    grpo(EASY[1:], TrainConfig(steps=1, generations=8, prompts_per_step=1))
    (drawn,) = groups
    rewards = [score.reward for score in rewards_of(flan, [(EASY[1], policy.codec.text(ids)) for ids in drawn])]
    rows = [Row(policy.prompt_ids(EASY[1].turns), drawn[rewards.index(pick(rewards))]) for pick in (max, min)]

    def margin():
        pairs = zip(rows, policy.target_logits(rows), strict=True)
        best, worst = (logits.log_softmax(-1)[range(len(row.target)), row.target].sum().item() for row, logits in pairs)
        return best - worst

    trained = margin()
    policy.use(None)
    assert trained > margin()


def test_tied_groups_leave_the_weights_exactly_as_they_were(policy, grpo):
    start = policy.adapter()
    figures = grpo(EASY, ONE_STEP.model_copy(update={"temperature": 1e-4, "generations": 3}))
    assert figures["tied_share"] == 1 and policy.adapter() == start


def test_a_cut_off_answer_loses_its_share_of_the_reward(policy, grpo, monkeypatch):
    monkeypatch.setattr(policy, "config", policy.config.model_copy(update={"max_new_tokens": 1}))
    config = TrainConfig(steps=1, generations=2, prompts_per_step=1, temperature=1e-4)
    whole, halved = (grpo(EASY[:1], config.model_copy(update={"cut_off_penalty": share})) for share in (0.0, 0.5))
    assert whole["truncated_share"] == 1 and whole["reward_last"] > 0.005
    assert halved["reward_last"] == pytest.approx(whole["reward_last"] / 2, abs=0.001)


def test_a_revision_is_trained_on_without_its_criticism(policy, flan, monkeypatch):
    monkeypatch.setattr(policy, "config", PolicyConfig(max_new_tokens=32, system_prompt=policy.config.system_prompt))
    resources = resources_with(policy=policy, backend=flan, train=TrainConfig(revisions=16))
    asked = task("What is the capital of Japan?", "Tokyo")
    wrong = Trajectory.of_answer(asked, "Kyoto").scored(Score(value=0.1, feedback="The right answer is Tokyo."))
    state = train(resources, ["revision"], sampled=[wrong])
    (revision,) = best_accepted(state.revised, 0.4)
    assert state.figures() == {"revised": 1} and "Tokyo" in revision.answer
    assert revision.turns[:-1] == asked.turns and revision.turns[-1].loss


def test_an_adapter_covers_every_linear_layer_in_pefts_form(policy):
    names = safetensors.torch.load(policy.adapter().weights)
    assert {name.split(".")[-3] for name in names} == {
        f"{part}_proj" for part in ("q", "k", "v", "o", "gate", "up", "down")
    }
