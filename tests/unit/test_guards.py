"""The gate's `contains` and `chat` guards."""

import random

import pytest
from helpers import write_jsonl
from scripted import ROWS, world_fixture  # noqa: F401

from handicate.config.schema import ChatConfig
from handicate.data.ordinary import ordinary_prompts
from handicate.evaluation.guards import chat_objection, contains_objection
from handicate.records import ItemScore, Trajectory
from handicate.tasks.single_turn import SingleTurn


def holding(numbers):
    return [ItemScore(id=str(number), score=0.5, contains=number in numbers) for number in range(80)]


def chat(*scores):
    return [ItemScore(id=str(number), score=score) for number, score in enumerate(scores)]


def test_contains_objects_to_a_significant_fall_past_the_tolerance():
    before = holding(range(60))
    assert "from the champion's 0.75 to 0.38" in contains_objection(before, before, holding(range(30)), 0)
    assert contains_objection(before, before, holding(range(57)), 0) is None
    assert contains_objection(before, before, holding(range(30)), 0.4) is None


def test_small_falls_cannot_add_up():
    assert "base model's 0.75" in contains_objection(holding(range(60)), holding(range(56)), holding(range(52)), 0)


def test_a_champion_that_is_already_below_a_bar_can_still_be_followed():
    assert contains_objection(holding(range(60)), holding(range(30)), holding(range(31)), 0) is None
    assert chat_objection(chat(0.1, 0.2, 0.1, 0.2), chat(0.2, 0.1, 0.2, 0.1)) is None


def test_chat_objects_to_a_collapse_and_not_to_other_words():
    base = chat(*[1.0] * 8)
    assert "`chat` guard" in chat_objection(base, chat(0.05, 0.1, 1, 0, 0.1, 0.05, 0.2, 0.1))
    assert "`chat` guard" in chat_objection(base, chat(*[0.0] * 8))
    assert chat_objection(base, chat(*[0.9] * 7, 0.2)) is None
    assert chat_objection(base, base) is None


def test_harmless_rounds_are_rejected_at_most_one_time_in_twenty():
    """Every model has the same chance on each item, and a true chat score right at the floor."""
    rng = random.Random(0)
    rejected = 0
    for _ in range(200):
        chances = [rng.random() for _ in range(80)]
        sides = [holding({number for number in range(80) if rng.random() < chances[number]}) for _ in range(3)]
        candidate = chat(*(rng.uniform(0.5, 1.0) for _ in range(16)))
        rejected += bool(contains_objection(*sides, 0) or chat_objection(chat(1.0, 1.0), candidate))
    assert 0 < rejected <= 10


def test_the_guards_prompts_are_not_trained_on():
    training, guard = ordinary_prompts("training"), ordinary_prompts("guard")
    assert len(set(training) | set(guard)) == len(training) + len(guard)
    assert (len(training), len(guard)) == (ChatConfig().prompts, ChatConfig().guard_prompts)


@pytest.mark.parametrize(
    ("setting", "outcome"),
    [("eval.metric=f1", "rejected"), ("eval.guards=[]", "kept"), ("eval.metric=exact", "kept")],
)
def test_a_round_that_gains_only_by_brevity_is_rejected_by_name(world, monkeypatch, setting, outcome):
    def roll_out(self, tasks, label):
        answer = "rope" if world.policy.right != world.policy.base else "It is full to the brim with fine old hemp rope"
        return [Trajectory.of_answer(task, answer) for task in tasks]

    monkeypatch.setattr(SingleTurn, "roll_out", roll_out)
    write_jsonl(world.config.with_name("eval.jsonl"), [row | {"answer": "hemp rope"} for row in ROWS])
    world.learned = [set()]
    world.command("run", world.config, "--set", setting)
    (result,) = world.store.ledger().rounds
    assert result.outcome == outcome and ("`contains` guard" in result.reason) == (outcome == "rejected")
    if outcome == "rejected":
        assert result.delta > 0 and "100% → 0%" in world.command("report", world.store.root).out
