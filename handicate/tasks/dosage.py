"""How many wordings a lesson's facts get, and how fast the lesson is trained on. All of it is pure."""

import math
from collections.abc import Sequence

from handicate.config import Config
from handicate.config.schema import CurateConfig
from handicate.records import Passage
from handicate.tasks.facts import Fact, facts_in
from handicate.tasks.kind import Lesson

MOST_TOPPING_UP = 2
"""However small a lesson is, a fact gets at most this many times `curate.wordings`."""
REVIEW_SHARE = 0.75
"""The share of `curate.least_wordings` that review gets, however few its facts are."""
FEW_QUESTIONS = 12
"""The judge's questions for a passage rise with `effort` only up to this many. Past it, each is also varied less."""


def effort(lesson: Lesson, config: CurateConfig) -> int:
    """How many times the usual practice a lesson gets: 1 if it has anything new, then 2, 3 and so on.

    Taught again at the same length, a short lesson loses about as many answers as it gains.
    """
    if not (lesson.state and lesson.has_nothing_new()):
        return 1
    this_round = 1 + max(entry.seen_in for entry in lesson.state)
    last_with_new = max(entry.learned_in for entry in lesson.state)
    return effort_in(this_round, last_with_new, config)


def effort_in(number: int, last_with_new: int, config: CurateConfig) -> int:
    """The effort of round `number`, given the last round that has anything new."""
    return min(config.restudy, 1 + max(0, number - last_with_new))


def with_effort(lesson: Lesson, config: CurateConfig) -> CurateConfig:
    """The settings that this lesson is written with."""
    return multiplied(config, effort(lesson, config))


def multiplied(config: CurateConfig, times: int) -> CurateConfig:
    """The settings for so many times the practice."""
    raised = {
        "wordings": times * config.wordings,
        "review_wordings": times * config.review_wordings,
        "questions": max(config.questions, min(FEW_QUESTIONS, times * config.questions)),
    }
    return config.model_copy(update=raised)


def evened(facts: Sequence[Fact]) -> list[Fact]:
    """The facts with their practice shared more evenly. The minor ones are most of what a first lesson leaves."""
    total = sum(fact.weight for fact in facts)
    total_of_roots = sum(math.sqrt(fact.weight) for fact in facts)
    return [fact._replace(weight=total * math.sqrt(fact.weight) / total_of_roots) for fact in facts]


def wordings_for_new(teach: Sequence[Passage], config: CurateConfig) -> float:
    """How often each major fact is met. A small lesson gets more, since a LoRA needs some steps to learn anything."""
    weight = _weight(teach)
    if not weight:
        return config.wordings
    topped_up = min(config.least_wordings / weight, MOST_TOPPING_UP * config.wordings)
    return max(config.wordings, topped_up)


def wordings_for_review(lesson: Lesson, config: CurateConfig) -> float:
    """The same for review. A few old facts get more, or a small lesson's extra steps would overwrite them."""
    weight = _weight(lesson.review)
    if not (weight and config.review_wordings):
        return config.review_wordings
    topped_up = min(REVIEW_SHARE * config.least_wordings / weight, wordings_for_new(lesson.teach, config))
    return max(config.review_wordings, topped_up)


def rate_share(lesson: Lesson, rehearsed: int, config: Config) -> float:
    """The share of the learning rate that a lesson gets, with so many saved questions to rehearse.

    The rate that writes a new fact in a dozen meetings also shakes the old ones loose. So it follows the share of the
    wordings that are about new passages. A small lesson keeps all of it, as its new facts have few steps.
    """
    curate = config.curate
    learned = lesson.learned_ids()
    new_passages = [passage for passage in lesson.teach if passage.id not in learned]
    for_new = wordings_for_new(lesson.teach, curate)
    new = _weight(new_passages) * for_new
    if not new:
        return config.train.review_rate if learned or rehearsed else 1.0

    taught = _weight(lesson.teach) * for_new
    reviewed = _weight(lesson.review) * wordings_for_review(lesson, curate)
    total = taught + reviewed + rehearsed * curate.review_wordings
    small_lesson = (1 + REVIEW_SHARE) * curate.least_wordings
    share = round(max(new, small_lesson) / total, 2)
    return min(1.0, max(config.train.review_rate, share))


def _weight(passages: Sequence[Passage]) -> float:
    return sum(fact.weight for passage in passages for fact in facts_in(passage))
