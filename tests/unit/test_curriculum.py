import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handicate.errors import InputError
from handicate.records import CurriculumState
from handicate.tasks.curriculum import Curriculum, History

WEIGHTS = {"single_fault": 0.20, "cascade": 0.30, "multi_fault": 0.25, "named_replays": 0.25}
SIZES = {"single_fault": 8, "cascade": 5, "multi_fault": 5, "named_replays": 5}
TRAINING = [(f"{tier}/{number}", tier) for tier, size in SIZES.items() for number in range(size)]


def fresh(seed=0):
    return Curriculum(CurriculumState(), seed)


def prompts(count):
    return [(f"p{number}", "prompts") for number in range(count)]


def history(curriculum, name):
    return History.unpack(curriculum.state.items[name])


@pytest.mark.parametrize("per_round", [1, 40, 2000])
@pytest.mark.parametrize(("reward", "solved"), [(0.0, False), (0.3, False), (0.8, True), (1.0, True)])
def test_equal_rewards_starve_no_scenario_and_tiers_keep_their_weights(per_round, reward, solved):
    curriculum, drawn = fresh(per_round), Counter()
    for _ in range(2000 // per_round):
        names = curriculum.draw(TRAINING, per_round, WEIGHTS)
        drawn.update(names)
        for name in names:
            curriculum.record(name, reward, solved)
    assert drawn.total() == 2000
    assert min(drawn[name] for name, _ in TRAINING) >= 20
    for tier, weight in WEIGHTS.items():
        assert sum(drawn[name] for name, its in TRAINING if its == tier) / 2000 == pytest.approx(weight, abs=0.03)


@pytest.mark.parametrize("per_round", [1, 50])
def test_weak_items_come_more_often_and_strong_ones_still_come(per_round):
    curriculum, drawn = fresh(), Counter()
    weak = {f"p{number}" for number in range(5)}
    for _ in range(1000 // per_round):
        for name in curriculum.draw(prompts(20), per_round):
            drawn[name] += 1
            curriculum.record(name, 0.1 if name in weak else 0.65, solved=False)
    strong = [count for name, count in drawn.items() if name not in weak]
    assert len(strong) == 15
    assert min(drawn[name] for name in weak) > 1.5 * max(strong)


def test_one_long_draw_reaches_every_untried_item_before_it_repeats_much():
    drawn = Counter(fresh().draw(prompts(200), 210))
    assert len(drawn) == 200
    assert max(drawn.values()) == 2


def test_priority_and_success_rate_follow_the_formula():
    assert History().priority(0) == 150
    tried = History(attempts=2, rewards=(0.0, 1.0))
    assert tried.rate == pytest.approx(1 / 1.85)
    assert tried.priority(0) == pytest.approx(50 * 0.85 / 1.85)
    mastered = History(attempts=3, interval=3, review_at=6, rewards=(1.0,))
    assert (mastered.priority(5), mastered.priority(6)) == (0, 30)

    curriculum = fresh()
    for reward in [0.0] * 5 + [7.0] * 10:
        curriculum.record("a", reward, solved=False)
    curriculum.record("b", -0.4, solved=False)
    assert curriculum.weakness("abc") == {"a": 0.0, "b": 1.0}


def test_the_last_two_items_give_way():
    repeats = 0
    for seed in range(200):
        curriculum = fresh(seed)
        for name, _ in prompts(5):
            curriculum.record(name, 0.5, solved=False)
        first, second, third = (curriculum.draw(prompts(5), 1)[0] for _ in range(3))
        repeats += third in (first, second)
    assert repeats < 30  # the share for the whole pool gives 16, and no penalty would give 72


def test_reviews_grow_with_each_pass_and_start_again_after_a_failure():
    curriculum = fresh()

    def review(solved):
        waited = 0
        while not curriculum.stats()["due_for_resurface"]:
            curriculum.record("other", 0.0, solved=False)
            waited += 1
        curriculum.record("a", 1.0, solved)
        return waited

    for _ in range(3):
        assert curriculum.stats()["graduated"] == 0
        curriculum.record("a", 0.7, solved=True)
    assert [review(solved) for solved in [True] * 5 + [False, True]] == [3, 6, 12, 24, 48, 48, 3]
    curriculum.record("a", 1.0, solved=True)
    assert history(curriculum, "a").interval == 6, "a pass before the review is due moves nothing"
    assert curriculum.stats() == {"total_episodes": 155, "scenarios_tried": 2, "graduated": 1, "due_for_resurface": 0}


@pytest.mark.parametrize(("reward", "solved"), [(0.95, False), (0.69, True)])
def test_graduation_needs_both_the_rate_and_a_real_solution(reward, solved):
    curriculum = fresh()
    for _ in range(10):
        curriculum.record("a", reward, solved)
    assert curriculum.stats()["graduated"] == 0


def test_a_due_review_is_not_crowded_out_by_a_large_untried_pool():
    curriculum = fresh()
    for name in ["p7"] * 3 + ["p1", "p2", "p3"]:
        curriculum.record(name, 1.0, solved=True)
    drawn = curriculum.draw(prompts(100_000), 50, unique=True)
    assert "p7" in drawn
    assert len(set(drawn)) == 50
    assert len(curriculum.state.model_dump_json()) < 200


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.lists(st.tuples(st.integers(0, 30), st.floats(-1, 2), st.booleans()), max_size=6))
def test_a_restart_changes_nothing_and_unique_draws_never_repeat(seed, rounds):
    unbroken, saved = fresh(seed), CurriculumState().model_dump_json()
    for count, reward, unique in rounds:
        restarted = Curriculum(CurriculumState.model_validate_json(saved), seed)
        names = unbroken.draw(TRAINING, count, WEIGHTS, unique=unique)
        assert restarted.draw(TRAINING, count, WEIGHTS, unique=unique) == names
        assert len(set(names) if unique else names) == (min(count, len(TRAINING)) if unique else count)
        for curriculum in (unbroken, restarted):
            for name in names:
                curriculum.record(name, reward, reward > 0.5)
        saved = restarted.state.model_dump_json()
    assert saved == unbroken.state.model_dump_json()


def test_an_id_that_is_text_is_stored_as_a_hash():
    curriculum, name = fresh(), "What is the launch code?"
    assert curriculum.draw([(name, "prompts")], 1) == [name]
    curriculum.record(name, 1.0, solved=True)
    curriculum.record(name, 1.0, solved=True)
    assert "launch" not in curriculum.state.model_dump_json()
    assert curriculum.stats()["scenarios_tried"] == 1


def test_weights_and_rewards_are_checked():
    assert fresh().draw([], 3) == []
    assert set(fresh().draw([("a", "on"), ("b", "off")], 20, {"on": 1, "off": 0, "absent": 5})) == {"a"}
    for weights in ({}, {"on": -1}, {"on": math.nan}, {"on": 0}):
        with pytest.raises(InputError, match="weight"):
            fresh().draw([("a", "on")], 1, weights)
    with pytest.raises(ValueError, match="nan"):
        fresh().record("a", math.nan, solved=False)
