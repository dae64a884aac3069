"""What is asked of the judge, and which of its tasks are kept."""

import random

import pytest
from helpers import DOCUMENTS

from handicate.errors import InputError
from handicate.rewards.judge.rubrics import Rubrics
from handicate.tasks.writing import focuses, is_grounded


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
