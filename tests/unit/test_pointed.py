"""The questions with which a longer round tells a fact from its neighbours."""

import random

import pytest

from handicate.records import Passage
from handicate.tasks.facts import facts_in
from handicate.tasks.pointed import pointed_openings
from handicate.tasks.wordings import question_about


def fact_of(sentence, answer):
    passage = Passage(sentences=(sentence,))
    (fact,) = [fact for fact in facts_in(passage) if fact.answer == answer]
    return fact, passage


@pytest.mark.parametrize(
    ("sentence", "answer", "expected"),
    [
        ("The mill is in Orrin County.", "Orrin County", ["What county", "Which county"]),
        ("It is run by the Ministry of Mills.", "Ministry of Mills", ["What ministry", "Which ministry"]),
        ("It stands by a lake, the Velmar.", "Velmar", ["What lake", "Which lake"]),
        ("It belongs to the Velmar tribe.", "Velmar", ["What tribe", "Which tribe"]),
        ("It has 40 looms.", "40", ["How many looms"]),
        ("It opened in 1874.", "1874", ["What year"]),
        ("It has a slate roof.", "slate roof", ["What type of roof", "What kind of roof"]),
        ("It opened on 3 May 1874.", "3 May 1874", []),
        ("It ships to Oslo or Dublin.", "Oslo or Dublin", []),
        ("It was there that Velmar founded it.", "Velmar", []),
        ("Run it with `mill start` first.", "mill start", []),
    ],
)
def test_an_opening_names_the_kind_of_thing_where_the_sentence_does(sentence, answer, expected):
    fact, _ = fact_of(sentence, answer)
    assert pointed_openings(fact) == expected


@pytest.mark.parametrize("pointed", [False, True])
def test_only_a_pointed_question_names_the_thing_and_it_never_asks_which_for_an_amount(pointed):
    fact, passage = fact_of("The old mill by the river has 40 looms in its main hall.", "40")
    rng = random.Random(0)
    questions = [question_about(fact, passage, rng, pointed=pointed) for _ in range(300)]
    naming = sum(question.startswith("How many looms") for question in questions)
    assert (naming > 75) == pointed
    assert any(question.startswith("Which") for question in questions) != pointed
