import random

import pytest
from helpers import DOCUMENTS, POLICY, task, user
from hypothesis import given
from hypothesis import strategies as st

from handicate.config.schema import CurateConfig, JudgeConfig
from handicate.errors import HandicateError, InputError
from handicate.models.hub import resolve
from handicate.records import Verdict
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.local import LocalJudge
from handicate.rewards.judge.reward import composite, group_rewards, guard
from handicate.rewards.judge.rubrics import Rubrics
from handicate.tasks.writing import focuses, is_grounded, write_notes, write_tasks

BUILT = task("When was the Velmar lighthouse built?", "1874")


@pytest.fixture
def judge(flan):
    return Judge(flan, Rubrics(), JudgeConfig(max_new_tokens=32))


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
    ],
)
def test_guards(asked, answer, fault):
    assert guard(asked, answer) == fault


def test_a_failed_call_is_no_score_even_when_the_reference_matches():
    verdict = composite(BUILT, "1874", None, 0.5)
    assert verdict.reward is None and not verdict.reaches(0.0)
    assert composite(BUILT, "in 1874", 0.9, 0.25).reward == pytest.approx(0.75 * 0.9 + 0.25 * 2 / 3)
    assert composite(task("Why?"), "Because.", 0.9, 0.5).reward == 0.9


@given(st.lists(st.none() | st.floats(0, 1), min_size=2, max_size=8))
def test_an_unscored_answer_has_no_advantage(values):
    rewards = group_rewards([Verdict(reward=value) for value in values])
    mean = sum(rewards) / len(rewards)
    assert all(reward == pytest.approx(mean) for reward, value in zip(rewards, values, strict=True) if value is None)


def test_noise_among_near_ties_is_no_advantage():
    assert len(set(group_rewards([Verdict(reward=0.80), Verdict(reward=0.81)]))) == 1
    assert group_rewards([Verdict(reward=0.2), Verdict(reward=0.8)]) == [0.2, 0.8]


def test_a_real_judge_ranks_answers_and_guarded_ones_earn_nothing(judge):
    right, wrong, same, empty, restated = judge.score(
        [(BUILT, a) for a in ("1874", "1990", "1874", "", BUILT.question)]
    )
    assert right.reaches(0.7) and right.judge > 0.4 > 0.1 > wrong.judge
    assert (empty.reward, restated.reward) == (0, 0)
    assert same == right and judge.calls == 2


def test_an_answer_too_long_for_the_judge_is_unscored_and_too_many_stop_the_round(judge):
    long = (BUILT, "1874 " + "and so on " * 300)
    verdicts = judge.score([long, *((BUILT, str(year)) for year in range(1870, 1875))])
    assert [verdict.reward is None for verdict in verdicts] == [True] + [False] * 5
    with pytest.raises(HandicateError, match=r"judge\.max_unscored.*longer than its context"):
        judge.score([long])


def test_a_causal_judge_gives_the_same_scores_with_the_prefix_shared(hardware):
    backend = LocalJudge(resolve(POLICY, None, "judge.model"), hardware)
    prompts = [
        f"{DOCUMENTS[0]}\nWas it built in {year}? Answer Yes or No." for year in ("1874", "the year 900", "1921")
    ]
    alone = [backend.verdicts([prompt])[0] for prompt in prompts]
    assert backend.verdicts(prompts) == pytest.approx(alone, abs=1e-4)
    assert len(set(alone)) == 3


@pytest.mark.parametrize("style", ["closed-book", "open-book"])
def test_written_tasks_are_grounded_and_show_the_passage_only_open_book(judge, style):
    tasks = write_tasks(judge, DOCUMENTS[:2], CurateConfig(style=style, questions=2), seed=0)
    assert tasks
    for one in tasks:
        assert one.references[0].lower() in one.passage.lower()
        assert one.turns == user(
            f"Text: {one.passage}\nQuestion: {one.question}" if style == "open-book" else one.question
        )


def test_progress_moves_with_each_pass_and_counts_every_prompt(flan, monkeypatch):
    monkeypatch.setattr(flan, "budget", 8)
    scored, written, prompts = [], [], ["Is ice cold?", "Is fire cold?", "Too long. " * 500]
    flan.verdicts(prompts, scored.append)
    flan.write(prompts, 2, 0.0, 0, written.append)
    assert scored == written == [1, 1, 1]


def test_notes_are_written(judge):
    assert any("Velmar" in note for note in write_notes(judge, [DOCUMENTS[0]] * 4, seed=0))


def test_an_invented_or_given_away_answer_is_not_grounded():
    assert is_grounded("When was it built?", "1874", DOCUMENTS[0], 1.0)
    assert not is_grounded("When was it built?", "187", DOCUMENTS[0], 1.0)
    assert not is_grounded("Is Orrin an island?", "Orrin", DOCUMENTS[0], 1.0)


def test_questions_aim_at_different_facts():
    assert {"1874", "Orrin", "1921"} <= set(focuses(DOCUMENTS[0], 8, random.Random(0)))
    assert focuses("...", 2, random.Random(0)) == [None, None]


def test_a_rubric_can_be_replaced_and_answers_stay_text(tmp_path):
    (tmp_path / "score.txt").write_bytes("\ufeffGood?\r\n{{ answer }}".encode())
    rubrics = Rubrics(str(tmp_path))
    assert rubrics.render("score", answer="{{ 7 * 7 }}") == "Good?\n{{ 7 * 7 }}"
    assert rubrics.render("open_book", passage="p", question="q") == "Text: p\nQuestion: q"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("score.txt", "{{ answer }} {{ anwser }}", "unknown variable `anwser`"),
        ("score.txt", "Is {answer} good?", "never uses"),
        ("score.txt", "{% if answer %}", "not a valid Jinja template"),
        ("scores.txt", "{{ answer }}", "not a rubric's name"),
    ],
)
def test_a_bad_rubric_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        Rubrics(str(tmp_path))
