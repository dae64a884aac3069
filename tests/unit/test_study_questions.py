"""Which of a judge's closed-book questions are kept, and how much practice a lesson gets."""

import random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handicate.config.schema import Config, CurateConfig
from handicate.records import Passage, Task, Turn
from handicate.rewards.judge.rubrics import Rubrics
from handicate.tasks.facts import facts_in
from handicate.tasks.kind import Lesson
from handicate.tasks.practice import practice
from handicate.tasks.study_questions import is_statement, reference_in, write_questions, write_review_questions
from handicate.tasks.wordings import openings_for
from handicate.tasks.writing import without_preamble

RETRIES = "A failed upload is tried 4 times, with `retry_delay` between the tries."
PAGE = Passage(
    sentences=(RETRIES, "upload({retries: 9, port: 8080})", "Uploads are stored in Dublin."), titles=("Kiln",)
)
ONE_FACT = Passage(sentences=("It was 1874.",))
QUESTION = "How often is a failed upload tried?"


def judge_that_says(question, answer, *, is_chat):
    prompts = []

    def write(batch, *, label, **_):
        prompts.extend(batch)
        return [question if label == "writing tasks" else answer] * len(batch)

    backend = SimpleNamespace(is_chat=is_chat)
    config = SimpleNamespace(max_new_tokens=32)
    return SimpleNamespace(write=write, rubrics=Rubrics(), backend=backend, config=config, prompts=prompts)


def written_by(judge, passage, questions=1):
    return write_questions(judge, [passage], CurateConfig(questions=questions), random.Random(0), 0)


def test_a_chat_judge_is_asked_about_each_statement_in_turn_under_its_title():
    judge = judge_that_says("No question.", "", is_chat=True)
    assert written_by(judge, PAGE, questions=2) == []
    last_lines = {prompt.splitlines()[-1] for prompt in judge.prompts}
    assert last_lines == {f"Fact (Kiln): {RETRIES}", "Fact (Kiln): Uploads are stored in Dublin."}


@pytest.mark.parametrize("label", ["Note: ", "⚠ Warning: ", "\u2139\ufe0f Note: ", "**Tip:** "])
def test_a_chat_judge_is_not_shown_a_sentences_label_and_it_is_not_taught(label):
    judge = judge_that_says(QUESTION, "4 times.", is_chat=True)
    [task] = written_by(judge, Passage(sentences=(label + RETRIES,)))
    assert judge.prompts[0].splitlines()[-1] == f"Fact: {RETRIES}"
    assert task.reply == RETRIES


@pytest.mark.parametrize("is_chat", [True, False])
def test_no_judge_is_asked_about_a_block_of_code(is_chat):
    judge = judge_that_says("How many ports does the server have?", "3000", is_chat=is_chat)
    assert written_by(judge, Passage(sentences=("server.listen({ port: 3000 })",))) == []
    assert judge.prompts == []


@pytest.mark.parametrize(
    ("answer", "references"), [("4 times.", ["4 times"]), ("It gets tried 4 times.", [RETRIES]), ("Twice a day.", [])]
)
def test_a_chat_judges_question_is_kept_if_its_sentence_bears_the_answer_out(answer, references):
    tasks = written_by(judge_that_says(f"Question: {QUESTION}", answer, is_chat=True), Passage(sentences=(RETRIES,)))
    assert [(task.question, *task.references, task.reply) for task in tasks] == [
        (QUESTION, reference, RETRIES) for reference in references
    ]


@pytest.mark.parametrize(
    ("reply", "questions"),
    [
        (f"Fact (Kiln: Uploads): {QUESTION}", [QUESTION]),
        ("How often is a failed upload tried in Kiln?", ["How often is a failed upload tried in Kiln?"]),
        ("How often is a failed upload tried in Django?", []),
        ("How often is a failed upload tried, and why is it tried?", []),
        ("How often is a failed upload tried when it is an upload that has failed between the tries?", []),
        ("How often is a failed upload tried, according to the fact?", []),
        (
            "How often is a failed upload tried with `retry_delay`?",
            ["How often is a failed upload tried with `retry_delay`?"],
        ),
        ("How often is a failed upload tried with `retry`?", []),
    ],
)
def test_a_question_keeps_no_label_and_names_no_other_product(reply, questions):
    passage = Passage(sentences=(RETRIES,), titles=("Kiln",))
    tasks = written_by(judge_that_says(reply, "4 times.", is_chat=True), passage)
    assert [task.question for task in tasks] == questions


def test_a_note_does_not_speak_of_the_text():
    assert without_preamble("The most important fact in this text is that uploads fail.") == "Uploads fail."
    assert without_preamble("The most important port is that of Kiln.") == "The most important port is that of Kiln."


@pytest.mark.parametrize(("answer", "kept"), [("4", 1), ("Dublin", 0)])
def test_another_judges_question_is_kept_if_it_leads_back_to_its_aim(answer, kept):
    passage = Passage(sentences=("A failed upload is tried 4 times in Dublin.",))
    judge = judge_that_says(QUESTION, answer, is_chat=False)
    assert len(written_by(judge, passage)) == kept
    assert judge.prompts[0].endswith('whose answer is "4".')


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (RETRIES, True),
        ("Call `flush({now: true})` before the process ends.", True),
        ("const logger = require('kiln') and so on", False),
        ("The following are all valid paths:", False),
        ("See the guide for the details.", False),
        ("`a.b.c`", False),
        ("The above example slows every upload down.", False),
        ("Uploads are slower in the table below.", False),
        ("This is done before the upload starts.", False),
        ("This option hides the progress bar.", True),
        ("Files above 5 MB are sent in parts.", True),
    ],
)
def test_only_statements_are_asked_about(sentence, expected):
    assert is_statement(sentence) == expected


def test_an_answer_that_only_repeats_its_question_gives_no_reference():
    assert reference_in(RETRIES, QUESTION, "A failed upload is tried.") is None


def test_a_reference_keeps_its_negation():
    sentence = "Later changes will not be reflected in the parent."
    assert reference_in(sentence, "What of later changes?", "They are not reflected in the parent.") == sentence


@given(st.text(max_size=30), st.text(max_size=30), st.text(max_size=60))
def test_a_reference_is_always_the_sentences_own_words(question, answer, rest):
    sentence = f"{rest} {answer.upper()}"
    assert (reference_in(sentence, question, answer) or "") in sentence


@pytest.mark.parametrize(
    ("settings", "expected"), [({"questions": 5}, 1), ({"questions": 0}, 0), ({"review_wordings": 0}, 0)]
)
def test_the_judge_asks_once_about_a_passage_under_review(settings, expected):
    judge = judge_that_says(QUESTION, "4 times", is_chat=True)
    page = Passage(sentences=(RETRIES,))
    tasks = write_review_questions(judge, [page], CurateConfig(**settings), random.Random(0), 0)
    assert [task.question for task in tasks] == [QUESTION] * expected


def test_a_review_question_is_practised_as_often_as_a_reviewed_fact():
    task = Task(id="old", turns=(Turn(role="user", content=QUESTION),), references=("4 times",))
    config = Config(store="store", corpus={"source": "corpus"}, curate=CurateConfig(review_wordings=3))
    examples = practice(Lesson(review_tasks=[task]), [], config, random.Random(0))
    assert [example.answer for example in examples] == ["4 times"] * 3


@pytest.mark.parametrize(
    ("sentence", "answer", "fitting", "unfitting"),
    [
        ("The kiln is fired on Monday.", "Monday", "On which day", "In what year"),
        ("The kiln is fired at 06:30.", "06:30", "At what time", "In what year"),
        ("The kiln was built in 1874.", "1874", "In what year", "On which day"),
        ("A firing lasts 9 hours.", "9 hours", "How long", "How much"),
        ("About 15% of pots crack.", "15%", "What percentage", "How long"),
        ("The kiln stands in Dublin.", "Dublin", "In which", "Who was"),
        ("The kiln was built by Ada Byrne.", "Ada Byrne", "Who", "Where"),
    ],
)
def test_a_question_begins_with_words_that_fit_its_fact(sentence, answer, fitting, unfitting):
    [fact] = [fact for fact in facts_in(Passage(sentences=(sentence,))) if fact.answer == answer]
    assert fitting in openings_for(fact)
    assert unfitting not in openings_for(fact)
