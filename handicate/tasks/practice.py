"""A lesson's examples, its quiz, and the questions that are saved from it. All are made by rule."""

import math
import random
from collections.abc import Mapping, Sequence
from statistics import fmean

import regex

from handicate.config import Config
from handicate.evaluation.metrics import measure
from handicate.records import Passage, Task, Trajectory, Turn
from handicate.tasks.dosage import FEW_QUESTIONS, effort, evened, with_effort, wordings_for_new, wordings_for_review
from handicate.tasks.facts import MAJOR, MIDDLING, Fact, facts_in
from handicate.tasks.kind import Lesson
from handicate.tasks.rollouts import Rollouts
from handicate.tasks.wordings import question_about, varied

READINGS_PER_WORDING = 0.45
"""A passage is also read as plain text, so many times for each wording of a major fact."""
VARIATIONS_PER_WORDING = 0.4
"""The same, for variations of each question that the judge wrote."""
FEWEST_IN_QUIZ = 2
MOST_IN_QUIZ = 6
_ASKS_FOR_BREVITY = regex.compile(
    r"\b(?:(?:few|one|single|two|three) words?|one-word|short (?:answer|phrase|span)s?|only the answer|answer alone)\b",
    regex.IGNORECASE,
)


def wants_sentences(config: Config) -> bool:
    """Whether answers are taught as whole sentences. They are, unless the system prompt asks for a few words."""
    if config.curate.answers == "auto":
        return not _ASKS_FOR_BREVITY.search(config.policy.system_prompt or "")
    return config.curate.answers == "sentences"


def practice(lesson: Lesson, written: Sequence[Task], config: Config, rng: random.Random) -> list[Trajectory]:
    """Every fact of the lesson in many wordings, the judge's questions varied, and the passages as they stand."""
    in_sentences = wants_sentences(config)
    curate = with_effort(lesson, config.curate)
    for_new = wordings_for_new(lesson.teach, curate)
    for_review = wordings_for_review(lesson, curate)
    finer = effort(lesson, config.curate) > 1
    examples = []
    for passages, wordings in ((lesson.teach, for_new), (lesson.review, for_review)):
        for passage in passages:
            examples += _passage_practice(passage, wordings, rng, in_sentences=in_sentences, finer=finer)
    variations = for_new * VARIATIONS_PER_WORDING * FEW_QUESTIONS / max(FEW_QUESTIONS, curate.questions)
    return examples + _variations(written, variations, rng) + _variations(lesson.review_tasks, for_review, rng)


def _variations(tasks: Sequence[Task], count: float, rng: random.Random) -> list[Trajectory]:
    examples = []
    for task in tasks:
        for _ in range(_rounded(count, rng)):
            turns = (Turn(role="user", content=varied(task.question, rng)),)
            variation = task.model_copy(update={"turns": turns})
            examples.append(Trajectory.of_answer(variation, task.reply or task.references[0]))
    return examples


def _passage_practice(
    passage: Passage, wordings: float, rng: random.Random, *, in_sentences: bool, finer: bool
) -> list[Trajectory]:
    """`finer` is for a longer round, which attends to minor facts and to telling neighbours apart."""
    facts = evened(facts_in(passage)) if finer else facts_in(passage)
    examples = [Trajectory.of_text(passage.titled)] * _rounded(wordings * READINGS_PER_WORDING, rng)
    for fact in facts:
        for _ in range(_rounded(wordings * fact.weight, rng)):
            question = question_about(fact, passage, rng, pointed=finer)
            if question:
                examples.append(_example(question, fact.sentence if in_sentences else fact.answer))
    return examples


def rehearsals(recalled: Mapping[str, str], wordings: int, rng: random.Random) -> list[Trajectory]:
    """Variations of saved questions, with the answers that the champion gave."""
    return [_example(varied(question, rng), answer) for question, answer in recalled.items() for _ in range(wordings)]


def _example(question: str, answer: str) -> Trajectory:
    return Trajectory.of_answer(Task(id="practice", kind="study", turns=(Turn(role="user", content=question),)), answer)


def _rounded(count: float, rng: random.Random) -> int:
    """Up or down at random, so that the mean is right."""
    return math.floor(count + rng.random())


def main_facts(passage: Passage, rng: random.Random) -> list[Fact]:
    """The facts that are likely to be asked about, the likeliest first."""
    facts = [fact for fact in facts_in(passage) if fact.weight >= MIDDLING]
    return sorted(rng.sample(facts, len(facts)), key=lambda fact: -fact.weight)


def questions_to_save(passage: Passage, rng: random.Random) -> list[str]:
    """One question for each main fact, with no answer."""
    questions = [question_about(fact, passage, rng) for fact in main_facts(passage, rng)]
    return [question for question in questions if question]


def quiz_on(passage: Passage, rng: random.Random, *, pointed: bool = False) -> list[Task]:
    """A few fresh wordings of the passage's major facts."""
    facts = [fact for fact in main_facts(passage, rng) if fact.weight == MAJOR][:MOST_IN_QUIZ]
    tasks = []
    for number, fact in enumerate(facts if len(facts) >= FEWEST_IN_QUIZ else facts * FEWEST_IN_QUIZ):
        question = question_about(fact, passage, rng, pointed=pointed)
        if question:
            turns = (Turn(role="user", content=question),)
            tasks.append(Task(id=f"{passage.id}/{number}", turns=turns, references=(fact.answer,)))
    return tasks


def take_quiz(rollouts: Rollouts, quiz: Mapping[str, Sequence[Task]]) -> dict[str, float]:
    """The policy's mean score on each passage. An answer is right if it holds the fact, and else earns its F1."""
    tasks = [task for questions in quiz.values() for task in questions]
    scores = {}
    for attempt in rollouts.roll_out(tasks, label="quizzing the candidate"):
        references = attempt.task.references
        scores[attempt.task.id] = measure("contains", attempt.answer, references) or measure(
            "f1", attempt.answer, references
        )
    return {name: fmean(scores[task.id] for task in questions) for name, questions in quiz.items() if questions}
