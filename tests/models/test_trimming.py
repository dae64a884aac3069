"""`chat.trim`: trimmed and mended, the adapter keeps its lesson, and acts less on ordinary prompts."""

import random
from types import SimpleNamespace

import pytest
import torch
from helpers import task
from moment_reference import moment_row_by_row
from parts import resources_with, train
from peft.tuners.lora import LoraLayer
from toys import toy_fixture, toy_resources  # noqa: F401

from handicate.config.schema import TrainConfig
from handicate.data.contamination import EvalGuard
from handicate.data.ordinary import ordinary_prompts
from handicate.models import moments
from handicate.models.rows import Row
from handicate.records import Turn
from handicate.training import base_chats, trimming
from handicate.training.divergence import divergence
from handicate.training.loop import TrainingLoop
from handicate.training.mending import mend_adapter, recall_divergence
from handicate.training.stages.distillation import Distillation, backward_cross_entropy
from handicate.training.trimming import in_passes, lesson_sample, regress, trim_adapter

FACTS = [
    task("On which island is the Velmar lighthouse?", "Orrin"),
    task("What is Tessaly cheese made of?", "milk"),
    task("When was Port Sable founded?", "1871"),
]
ROWS = [Row([1, 5, 6, 7], [8, 9]), Row([1, 5, 9], [4]), Row([1, 5, 3, 3, 2, 8], [7, 7, 2])]


def toy_run(toy, **chat):
    return toy_resources(toy, train=TrainConfig(distill_epochs=1, lora_r=4), chat=chat)


def lora_layers(policy):
    return [module for module in policy.model.modules() if isinstance(module, LoraLayer)]


def teach_facts(policy):
    """Train on the facts. Return their rows, and a measure of the drift on prompts that nothing trains on."""
    rows = [chat.row for chat in base_chats.base_chats(policy, ordinary_prompts("guard")[:8])]

    @torch.no_grad()
    def drift():
        return sum(map(divergence, policy.base_logits(rows), policy.target_logits(rows)))

    settings = TrainConfig(distill_epochs=10, distill_learning_rate=2e-3)
    train(resources_with(policy=policy, train=settings), ["distillation"], tasks=FACTS)
    answered = [[*fact.turns, Turn(role="assistant", content=fact.references[0], loss=True)] for fact in FACTS]
    return [row for turns in answered for row in policy.rows(turns)], drift


def test_trimming_and_then_mending_keep_the_facts_and_lessen_the_drift_on_other_prompts(policy):
    def knows_the_facts():
        return policy.answer([fact.turns for fact in FACTS]) == ["Orrin", "milk", "1871"]

    def backward(batch):
        backward_cross_entropy(policy, [[row] for row in batch], len(batch))

    lesson, drift = teach_facts(policy)
    untrimmed = drift()
    chats = base_chats.base_chats(policy, base_chats.chat_prompts(30, EvalGuard([]), random.Random(0)))
    trim_adapter(policy, lesson, chats, strength=0.5, seed=0)
    trimmed = drift()
    assert knows_the_facts() and trimmed < untrimmed / 2

    mend_adapter(policy, lesson, backward, chats, rate=7e-4, boost=1, seed=0)
    assert knows_the_facts() and drift() < 0.8 * trimmed


def test_a_change_costs_more_on_a_recalled_token_than_on_another():
    torch.manual_seed(0)
    wanted = torch.randn(1, 9).repeat(4, 1)
    given = wanted.clone()
    given[2, 0] += 3
    on_recalled = recall_divergence(wanted, given, [False, False, True, False])
    assert on_recalled > 10 * recall_divergence(wanted, given, [False, True, False, False]) > 0
    assert recall_divergence(wanted, wanted, [False] * 4).abs() < 1e-6


def test_distillation_trims_and_mends_as_it_is_told_unless_chat_protection_is_off(toy, monkeypatch):
    def taught(**settings):
        resources = toy_run(toy, **settings)
        train(resources, ["distillation"], tasks=FACTS)
        return resources.policy.adapter()

    plain, trimmed = taught(), taught(trim=1)
    assert plain != trimmed != taught(trim=2)
    assert taught(trim=1) == trimmed
    assert taught(trim=1, weight=0) == plain
    monkeypatch.setattr("handicate.training.stages.distillation.mend_adapter", lambda *_, **__: None)
    assert taught(trim=1) not in (plain, trimmed)


def test_a_lesson_of_plain_text_is_left_as_it_is(toy):
    def taught(**chat):
        resources = toy_run(toy, **chat)
        policy = resources.policy
        batches = [[policy.rows("The Velmar lighthouse stands on Orrin.")]]
        loop = TrainingLoop(policy)
        loop.run("distillation", Distillation(policy, batches, resources.config, 0, loop.processes, {}))
        return policy.adapter()

    assert taught(trim=1) == taught()


def test_several_passes_give_what_one_gives(toy, monkeypatch):
    def trimmed():
        resources = toy_run(toy, trim=1)
        train(resources, ["distillation"], tasks=FACTS)
        return resources.policy.adapter()

    in_one = trimmed()
    monkeypatch.setattr(trimming, "MOMENT_BYTES", 20_000)
    assert trimmed() == in_one


def test_a_pass_stays_within_its_bytes_unless_one_group_is_larger():
    groups = [[SimpleNamespace(in_features=width)] for width in (5, 5, 5, 20, 5)]
    assert [len(one) for one in in_passes(groups, 200)] == [2, 1, 1, 1]


def test_queries_keys_and_values_share_a_moment_and_so_do_gate_and_up(toy):
    policy = toy_run(toy).policy
    groups = moments.sharing_an_input(policy.model, lora_layers(policy), [1, 2, 3])
    assert [len(group) for group in groups] == [3, 1, 2, 1] * 2


@pytest.mark.parametrize(("rows", "opening"), [(ROWS, 2), ([*ROWS, Row([4, 4], [2])], 0)])
def test_a_moment_is_that_of_the_rows_run_one_by_one(toy, rows, opening):
    policy = toy_run(toy).policy
    layer = lora_layers(policy)[-1]
    expected = moment_row_by_row(policy.model, layer, rows, opening)

    totals = {layer: torch.zeros(layer.in_features, layer.in_features)}
    moments.add_moments(totals, policy.model, rows, 3.0)
    torch.testing.assert_close(totals[layer], 3 * expected, atol=1e-4, rtol=1e-4)


def test_a_stressed_token_adds_what_the_layer_reads_where_that_token_is_predicted(toy):
    policy = toy_run(toy).policy
    layer = lora_layers(policy)[-1]
    read = []
    with torch.no_grad(), layer.register_forward_pre_hook(lambda _, given: read.append(given[0][0, -1])):
        policy.model(input_ids=torch.tensor([[*ROWS[2].context, 7]]))

    totals = {layer: torch.zeros(layer.in_features, layer.in_features)}
    moments.add_moments(totals, policy.model, ROWS, 0.0, [[0, 0], [0], [0, 5.0, 0]])
    torch.testing.assert_close(totals[layer], 5 * torch.outer(read[0], read[0]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_the_regression_is_the_least_squares_solution(seed, monkeypatch):
    monkeypatch.setattr(trimming, "RIDGE", 0)
    torch.manual_seed(seed)
    matrix, lesson, chat = (torch.randn(rows, 6, dtype=torch.float64) for rows in (2, 30, 30))
    targets = torch.cat([lesson @ matrix.T, torch.zeros(30, 2)])
    expected = torch.linalg.lstsq(torch.cat([lesson, chat]), targets).solution.T
    torch.testing.assert_close(regress(matrix @ lesson.T @ lesson, lesson.T @ lesson + chat.T @ chat), expected)


def test_features_that_no_text_uses_are_dropped():
    moment = torch.diag(torch.tensor([4.0, 0, 0]))
    torch.testing.assert_close(regress(torch.ones(1, 3) @ moment, moment).float(), torch.tensor([[1.0, 0, 0]]))


@pytest.mark.parametrize("seed", range(5))
def test_the_sample_has_every_answer_before_it_has_one_twice(seed, monkeypatch):
    monkeypatch.setattr(trimming, "LESSON_ROWS", 5)
    rows = [Row([1, wording], [answer]) for answer in range(5) for wording in range(1 + 10 * answer)]
    assert sorted(row.target for row in lesson_sample(rows, random.Random(seed))) == [[0], [1], [2], [3], [4]]


def test_the_sample_of_long_rows_is_short(monkeypatch):
    monkeypatch.setattr(trimming, "LESSON_TOKENS", 250)
    assert len(lesson_sample([Row([1] * 100, [answer]) for answer in range(9)], random.Random(0))) == 3
