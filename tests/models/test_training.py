import dataclasses

import pytest
import safetensors.torch
import torch
from helpers import SETTINGS, task
from torch.optim.optimizer import register_optimizer_step_pre_hook
from trl import GRPOTrainer

from handicate.config.schema import JudgeConfig, PolicyConfig, TrainConfig
from handicate.models.engines.choose import target_logits
from handicate.models.rows import Row
from handicate.records import Candidate, Verdict
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.rubrics import Rubrics
from handicate.steps.fit import why_no_signal
from handicate.training import grpo as grpo_module
from handicate.training.distill import distill
from handicate.training.grpo import grpo
from handicate.training.revision import best_accepted, revise

FACT = task("On which island is the Velmar lighthouse?", "Orrin")
EASY = [task("Which animal says meow?", "cat"), task("Tell me, what is the colour of fresh grass?", "green")]
ONE_STEP = TrainConfig(steps=1, generations=4, prompts_per_step=2, learning_rate=1e-4)


@pytest.fixture
def judge(flan):
    return Judge(flan, Rubrics(), JudgeConfig(max_new_tokens=16))


def test_distillation_teaches_a_fact_and_the_base_model_is_still_there(policy):
    before = policy.answer([FACT.turns])
    config = TrainConfig(distill_epochs=8, distill_learning_rate=2e-3)
    distill(policy, [FACT.answered("Orrin")], [], 0.15, config, seed=0)
    assert policy.answer([FACT.turns]) == ["Orrin"] != before
    policy.use(None)
    assert policy.answer([FACT.turns]) == before


def test_distillation_mixes_in_replay_and_repeats_under_its_seed(policy):
    def run(replay):
        policy.use(None)
        figures = distill(
            policy, [f"Note {n}." for n in range(17)], replay, 0.15, TrainConfig(distill_epochs=1, distill_batch=20), 0
        )
        return figures["replayed"], policy.adapter().digest

    first = run(["An older sentence."])
    assert first[0] == 3 and first == run(["An older sentence."]) and first[1] != run([])[1]


@pytest.mark.parametrize("checkpointing", [False, True])
def test_a_grpo_step_has_stock_trls_gradient(policy, judge, tmp_path, monkeypatch, checkpointing):
    """With checkpointing and one group a pass, as on a GPU, and without."""
    gradients = []

    def record(optimizer, args, kwargs):
        gradients.append(torch.cat([p.grad.flatten() for group in optimizer.param_groups for p in group["params"]]))

    config = ONE_STEP.model_copy(update={"prompts_per_step": 1 if checkpointing else 2})
    monkeypatch.setattr(policy, "hardware", dataclasses.replace(policy.hardware, checkpointing=checkpointing))
    with register_optimizer_step_pre_hook(record):
        for trainer in (grpo_module.PackedTrainer, GRPOTrainer):
            monkeypatch.setattr(grpo_module, "PackedTrainer", trainer)
            policy.use(None)
            grpo(policy, judge, EASY, config, 0, tmp_path)
    policy.model.activation_checkpointing_disable()
    ours, stock = gradients
    assert stock.norm() > 0 and (ours - stock).norm() < 1e-3 * stock.norm()


def test_grpo_makes_its_best_answer_likelier_against_its_worst(policy, judge, tmp_path, monkeypatch):
    drawn, candidate = [], policy.candidate
    monkeypatch.setattr(policy, "candidate", lambda asked, ids: drawn.append(ids) or candidate(asked, ids))
    grpo(policy, judge, EASY[1:], TrainConfig(steps=1, generations=8, prompts_per_step=1), 0, tmp_path)
    rewards = [verdict.reward for verdict in judge.score([(EASY[1], policy.codec.text(ids)) for ids in drawn])]
    rows = [Row(policy.prompt_ids(EASY[1].turns), drawn[rewards.index(pick(rewards))]) for pick in (max, min)]

    def margin():
        pairs = zip(rows, target_logits(policy.model, rows), strict=True)
        best, worst = (logits.log_softmax(-1)[range(len(row.target)), row.target].sum().item() for row, logits in pairs)
        return best - worst

    trained = margin()
    policy.use(None)
    assert trained > margin()


def test_tied_groups_leave_the_weights_exactly_as_they_were(policy, judge, tmp_path):
    start = policy.adapter()
    figures = grpo(
        policy, judge, EASY, ONE_STEP.model_copy(update={"temperature": 1e-4, "generations": 3}), 0, tmp_path
    )
    assert figures["tied_share"] == 1 and policy.adapter() == start


def test_a_cut_off_answer_loses_its_share_of_the_reward(policy, judge, tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "config", policy.config.model_copy(update={"max_new_tokens": 1}))
    config = TrainConfig(steps=1, generations=2, prompts_per_step=1, temperature=1e-4)
    whole, halved = (
        grpo(policy, judge, EASY[:1], config.model_copy(update={"cut_off_penalty": share}), 0, tmp_path)
        for share in (0.0, 0.5)
    )
    assert whole["truncated_share"] == 1 and whole["reward_last"] > 0.005
    assert halved["reward_last"] == pytest.approx(whole["reward_last"] / 2, abs=0.001)


def test_a_revision_is_trained_on_without_its_criticism(policy, judge):
    config = SETTINGS.model_copy(
        update={
            "policy": PolicyConfig(max_new_tokens=32),
            "train": TrainConfig(revisions=16),
            "judge": JudgeConfig(accept_threshold=0.4),
        }
    )
    asked = task("What is the capital of Japan?", "Tokyo")
    revised, (revision,) = revise(policy, judge, [(asked, "Kyoto", "The right answer is Tokyo.")], config, seed=0)
    assert revised == 1 and "Tokyo" in revision.answer
    assert revision.turns[:-1] == asked.turns and revision.turns[-1].loss


def test_only_a_tasks_best_whole_accepted_answer_is_distilled():
    answers = {"good": 0.8, "best": 0.9, "cut": 1.0, "weak": 0.5, "unscored": None}
    candidates = [Candidate(task="t", turns=FACT.answered(a), truncated=a == "cut") for a in answers]
    verdicts = [Verdict(reward=reward) for reward in answers.values()]
    assert [one.answer for one in best_accepted(candidates, verdicts, 0.7)] == ["best"]


def test_an_adapter_covers_every_linear_layer_in_pefts_form(policy):
    names = safetensors.torch.load(policy.adapter().weights)
    assert {name.split(".")[-3] for name in names} == {
        f"{part}_proj" for part in ("q", "k", "v", "o", "gate", "up", "down")
    }


@pytest.mark.parametrize(
    ("tasks", "figures", "setting"),
    [
        (0, {}, "curate.questions"),
        (2, {"too_long": 2}, "policy.max_prompt_tokens"),
        (2, {"distill_examples": 0}, "judge.accept_threshold"),
        (2, {"tied_share": 1}, "train.temperature"),
        (2, {"tied_share": 1, "truncated": 8}, "policy.max_new_tokens"),
        (2, {}, "train.learning_rate"),
    ],
)
def test_no_signal_names_the_setting_to_change(tasks, figures, setting):
    usual = {"too_long": 0, "distill_examples": 1, "tied_share": 0.5, "truncated": 0, "candidates": 8}
    assert setting in why_no_signal(SETTINGS, tasks, usual | figures)
