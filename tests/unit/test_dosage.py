"""How many wordings a lesson gets, and its share of the learning rate."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handicate.config.schema import Config, CurateConfig
from handicate.preview.rounds import lessons
from handicate.records import Passage
from handicate.store.study import Studied
from handicate.tasks.dosage import evened, rate_share, with_effort, wordings_for_new, wordings_for_review
from handicate.tasks.facts import MAJOR, MIDDLING, MINOR, Fact
from handicate.tasks.kind import Lesson, TaskSet

ONE_FACT = Passage(sentences=("It was 1874.",))
OLD_FACT = Passage(sentences=("It was 1066.",))
STATE = [Studied(id=OLD_FACT.id, source="", learned_in=1), Studied(id=ONE_FACT.id, source="", setbacks=1)]


def config_with(review_rate):
    curate = {"wordings": 10, "least_wordings": 400, "review_wordings": 4}
    sources = {"corpus": {"source": "corpus"}, "eval": {"source": "eval.jsonl"}}
    return Config(store="store", curate=curate, train={"review_rate": review_rate}, **sources)


@pytest.mark.parametrize(
    ("new", "old", "expected"), [(100, 1000, (10, 4)), (25, 30, (16, 10)), (1, 30, (20, 10)), (25, 1, (16, 16))]
)
def test_a_small_lesson_gets_more_wordings_and_review_never_more_than_the_new(new, old, expected):
    config = CurateConfig(wordings=10, least_wordings=400, review_wordings=4)
    lesson = Lesson(teach=[ONE_FACT] * new, review=[ONE_FACT] * old)
    assert (wordings_for_new(lesson.teach, config), wordings_for_review(lesson, config)) == expected


@pytest.mark.parametrize(
    ("lesson", "rehearsed", "expected"),
    [
        pytest.param(Lesson(), 0, 1.0, id="no lesson"),
        pytest.param(Lesson(teach=[ONE_FACT] * 300), 0, 1.0, id="all new"),
        pytest.param(Lesson(teach=[ONE_FACT] * 300, state=STATE), 0, 1.0, id="new again after a rejection"),
        pytest.param(Lesson(teach=[ONE_FACT] * 120, review=[OLD_FACT] * 100, state=STATE), 0, 0.75, id="some review"),
        pytest.param(Lesson(teach=[ONE_FACT] * 120), 100, 0.75, id="saved questions"),
        pytest.param(Lesson(teach=[ONE_FACT] * 100, review=[OLD_FACT] * 900, state=STATE), 0, 0.4, id="much review"),
        pytest.param(Lesson(teach=[ONE_FACT] * 23, review=[OLD_FACT] * 29, state=STATE), 0, 1.0, id="small"),
        pytest.param(Lesson(teach=[OLD_FACT] * 5, state=STATE), 0, 0.4, id="nothing new"),
    ],
)
def test_the_rate_follows_the_share_of_the_lesson_that_is_new(lesson, rehearsed, expected):
    assert rate_share(lesson, rehearsed, config_with(0.4)) == expected


@given(st.integers(0, 90), st.integers(0, 200), st.integers(0, 500), st.floats(0.01, 1))
def test_the_rate_stays_between_its_floor_and_the_whole(new, old, rehearsed, floor):
    lesson = Lesson(teach=[ONE_FACT] * new, review=[OLD_FACT] * old, state=STATE)
    assert floor <= rate_share(lesson, rehearsed, config_with(floor)) <= 1


@given(st.lists(st.sampled_from([MAJOR, MIDDLING, MINOR])))
def test_evening_keeps_the_amount_of_practice_and_the_order_of_facts(weights):
    after = [fact.weight for fact in evened([Fact("", 0, 0, "name", weight) for weight in sorted(weights)])]
    assert sum(after) == pytest.approx(sum(weights))
    assert after == sorted(after)


@pytest.mark.parametrize(("questions", "expected"), [(0, 0), (2, 6), (5, 12), (48, 48)])
def test_a_rejected_round_counts_towards_effort_and_only_few_questions_are_multiplied(questions, expected):
    state = [Studied(id=OLD_FACT.id, source="", learned_in=1, seen_in=2, setbacks=1)]
    config = CurateConfig(wordings=10, review_wordings=4, questions=questions)
    raised = with_effort(Lesson(teach=[OLD_FACT], state=state), config)
    assert (raised.wordings, raised.review_wordings, raised.questions) == (30, 12, expected)


@pytest.mark.parametrize(
    ("facts", "waiting", "state", "expected"),
    [
        pytest.param(100, 0, [], 1 + 2 + 3 + 3, id="all in round 1"),
        pytest.param(100, 100, [], 1 + 1.4 * (1 + 2 + 3), id="two rounds to read"),
        pytest.param(20, 0, [], 1 + 1 + 1.5 + 1.5, id="topped up from the start"),
        pytest.param(100, 0, None, 4, id="a stream"),
    ],
)
def test_the_preview_counts_the_longer_rounds_that_have_nothing_new(facts, waiting, state, expected):
    planned = TaskSet(lesson=Lesson(teach=[ONE_FACT] * facts, state=state), figures={"waiting": waiting})
    assert lessons(planned, config_with(1).model_copy(update={"rounds": 4})) == pytest.approx(expected)
