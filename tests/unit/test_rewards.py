"""The guards, the blend, and what a group of rewards teaches."""

import numpy as np
import pytest
from helpers import SETTINGS, task
from hypothesis import given
from hypothesis import strategies as st
from parts import resources_with, rewards_of

from handicate.records import Score, Trajectory
from handicate.rewards.groups import group_rewards, penalised
from handicate.rewards.guards import guard
from handicate.rewards.judge.backend import Failed
from handicate.steps.no_signal import why_no_signal
from handicate.tasks.single_turn import best_accepted

BUILT = task("When was the Velmar lighthouse built?", "1874")


class Saying:
    """A judge with one verdict for everything."""

    batch = 8

    def __init__(self, verdict):
        self.verdict = verdict

    def verdicts(self, prompts, advance=None):
        return [self.verdict] * len(prompts)


@pytest.mark.parametrize(
    ("asked", "answer", "fault"),
    [
        (BUILT, " ...\n", "empty"),
        (BUILT, "when was the velmar lighthouse built", "restated"),
        (BUILT, "Question: When was the Velmar lighthouse built?", "restated"),
        (BUILT, "The Velmar lighthouse was built.", "restated"),
        (BUILT, "The Velmar lighthouse was built in 1874.", None),
        (task("Text: It is old.\nQuestion: Who built it?"), "Who built it?", "restated"),
        (task("Is it cats or dogs?", "cats"), "dogs", None),
        (task("Capitalise: new york city hall", "New York City Hall"), "New York City Hall", None),
        (task("Which sign adds?", "+"), "+", None),
        (task("Which Python operator tests that two values differ?"), "!=", None),
        (task("Which Python operator tests that two values differ?", "!=", metric="contains"), "`!=`", None),
        (task("Sort: pear fig apple lime"), "apple fig lime pear", None),
        (task("Sort: pear fig apple lime"), "Sort: pear fig apple lime", "restated"),
        (task("Fix the word order: dog the barked loudly very at night"), "The dog barked very loudly at night.", None),
        (task("Punctuate: yes we met in oslo didnt we"), "Yes, we met in Oslo, didnt we?", None),
        (task("Add commas to this.\nyes we met in oslo"), "yes, we met in oslo", None),
        (task("Correct the grammar:\nWhere is you going?"), "Where are you going?", None),
        (task("Larger: 17 or 71?", "71", metric="numeric"), "71 is larger: 71 > 17", None),
        (task("It is old.\n\nName its builder."), "Name its builder.", "restated"),
        (BUILT, "?!", "empty"),
        (BUILT, "<think>It was 1874.</think>", "empty"),
        (BUILT, f"<think>It was 1874.</think>{BUILT.question}", "restated"),
    ],
)
def test_guards(asked, answer, fault):
    assert guard(asked, answer) == fault


def test_a_failed_call_is_no_score_even_when_the_reference_matches():
    resources = resources_with(backend=Saying(Failed("down")))
    judge = resources.new_judge()
    judge.calls = 100  # so that one failure is not too many
    (score,) = resources.new_reward(judge=judge).score([Trajectory.of_answer(BUILT, "1874")])
    assert score.reward is None and not score.passes(0.0)


def test_the_reference_check_has_its_share_only_where_there_is_a_reference():
    attempts = [(BUILT, "in 1874"), (task("Why?"), "Because.")]
    checked, unchecked = rewards_of(Saying(0.9), attempts, reference_weight=0.25)
    assert checked.reward == pytest.approx(0.75 * 0.9 + 0.25 * 2 / 3) and unchecked.reward == 0.9


def test_with_no_judge_the_reference_check_is_the_whole_reward():
    reward = resources_with(judge={"enabled": False}, corpus={}).new_reward()
    scores = reward.score([Trajectory.of_answer(BUILT, answer) for answer in ("in 1874", "1990", BUILT.question)])
    assert [(score.value, score.guard) for score in scores] == [(2 / 3, None), (0, None), (0, "restated")]


@given(st.lists(st.none() | st.floats(0, 1), min_size=2, max_size=8))
def test_an_unscored_answer_has_no_advantage(values):
    rewards = group_rewards([Score(value=value) for value in values])
    mean = sum(rewards) / len(rewards)
    assert all(reward == pytest.approx(mean) for reward, value in zip(rewards, values, strict=True) if value is None)


def test_noise_among_near_ties_is_no_advantage():
    assert len(set(group_rewards([Score(value=0.80), Score(value=0.81)]))) == 1
    assert group_rewards([Score(value=0.2), Score(value=0.8)]) == [0.2, 0.8]


@given(st.floats(-1e9, 1e9), st.integers(2, 256))
def test_a_tie_of_any_size_leaves_no_rounding_error_in_float32(value, size):
    rewards = np.array(group_rewards([Score(value=value)] * size), dtype=np.float32)
    assert not (rewards - rewards.sum() / np.float32(size)).any()


@given(st.floats(-100, 100), st.floats(0, 1))
def test_a_penalty_never_raises_a_reward(value, share):
    assert penalised(Score(value=value), share).reward <= value


def test_only_a_tasks_best_whole_accepted_answer_is_distilled():
    values = {"good": 0.8, "best": 0.9, "cut": 1.0, "weak": 0.5, "unscored": None}
    answers = [
        Trajectory.of_answer(BUILT, text, truncated=text == "cut").scored(Score(value=value))
        for text, value in values.items()
    ]
    assert [best.answer for best in best_accepted(answers, 0.7)] == ["best"]


@pytest.mark.parametrize(
    ("tasks", "figures", "setting"),
    [
        (0, {}, "curate.questions"),
        (2, {"too_long": 2}, "policy.max_prompt_tokens"),
        (2, {"distill_examples": 0}, "judge.accept_threshold"),
        (2, {"tied_share": 1}, "train.temperature"),
        (2, {"tied_share": 1, "truncated": 8}, "policy.max_new_tokens"),
        (2, {"unscored": 8}, "returned None"),
        (2, {}, "train.learning_rate"),
    ],
)
def test_no_signal_names_the_setting_to_change(tasks, figures, setting):
    usual = {"too_long": 0, "distill_examples": 1, "tied_share": 0.5, "truncated": 0, "candidates": 8}
    assert setting in why_no_signal(SETTINGS, tasks, usual | figures)
