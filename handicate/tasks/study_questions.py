"""The judge's closed-book questions. Each must make sense alone, and lead the judge back to the fact it is about."""

import random
from collections.abc import Sequence

import regex

from handicate.config.schema import CurateConfig
from handicate.evaluation.metrics import f1
from handicate.ordering import by_turns
from handicate.records import Passage, Task
from handicate.rewards.judge.judge import Judge
from handicate.tasks.practice import main_facts
from handicate.tasks.writing import Aim, Written, answer_from_passages, as_task, ask, has_span_as_answer
from handicate.text import MINOR_WORDS, words

AGREEMENT = 0.5
"""The token F1 at which two answers count as the same."""
FROM_SENTENCE = 0.6
"""The share of what a free answer adds to its question that must be in the sentence."""
STEM = 5
"""Words that begin with the same so many letters count as one."""
FEWEST_WORDS = 4
MOST_QUESTION_WORDS = 16
_POINTING = regex.compile(
    r"\b(?:th(?:is|ese|ose)|mentioned|he|she|"
    r"the (?:text|passage|article|paragraph|sentence|author|following|above|given|provided|example))\b",
    regex.IGNORECASE,
)
_SPEAKS_OF_THE_REQUEST = regex.compile(r"\b(?:the|which) (?:fact|note)\b", regex.IGNORECASE)
_SECOND_QUESTION = regex.compile(r"\band (?:what|why|how|when|which|where|who)\b")
_INNER_NAME = regex.compile(r"(?<=\w )\p{Lu}\p{Ll}\w*")
_INLINE_CODE = regex.compile(r"`[^`]*`")
_CODE = regex.compile(r"[{}=<>]|\w[(*]")
_LABEL = regex.compile(
    r"^[\W\p{Extended_Pictographic}\p{M}]*(?:note|warning|caution|important|tip|hint|danger|info)\**:\**\s+",
    regex.IGNORECASE,
)
_LEADS_ELSEWHERE = regex.compile(r":$|^See ")
_LEANS_ON_CONTEXT = regex.compile(
    r"^(?:This|That) (?:is|was|can|will|means)\b|"
    r"\b(?:above|following|previous|this) (?:example|code|figure|table)\b|"
    r"\b(?:example|code|figure|table|shown) (?:above|below)\b",
    regex.IGNORECASE,
)


def write_questions(
    judge: Judge, passages: Sequence[Passage], config: CurateConfig, rng: random.Random, seed: int
) -> list[Task]:
    """Checked tasks about each passage's main facts. Each has the fact's whole sentence as its `reply`.

    A chat model asks well about a sentence, and badly for a given answer. With flan-t5 it is the other way round.
    """
    is_chat = judge.backend.is_chat
    sentence_of = {}
    aims = []
    for passage in passages:
        facts = main_facts(passage, rng)
        if is_chat:
            stated = [fact for fact in facts if is_statement(fact.sentence)]
            facts = by_turns(stated, lambda fact: fact.sentence)
        else:
            facts = [fact for fact in facts if not is_code(fact.sentence)]
        for fact in (facts * config.questions)[: config.questions]:
            sentence = without_label(fact.sentence) if is_chat else fact.sentence
            aims.append(Aim(passage.titled, fact.answer, sentence if is_chat else None, passage.titles))
            sentence_of[aims[-1]] = sentence

    asked = [(aim, question) for aim, question in ask(judge, aims, seed) if stands_alone(question, aim.passage)]
    if is_chat:
        asked = [(aim, question) for aim, question in asked if asks_one_thing(question)]
    tasks: dict[str, Task] = {}
    for written in answer_from_passages(judge, asked):
        reference = _reference(written, config.grounding)
        if reference:
            task = as_task(written.question, written.question, reference, written.aim.passage)
            tasks.setdefault(task.id, task.model_copy(update={"reply": sentence_of[written.aim]}))
    return list(tasks.values())


def write_review_questions(
    judge: Judge, passages: Sequence[Passage], config: CurateConfig, rng: random.Random, seed: int
) -> list[Task]:
    """A question about each earlier passage. Without them, well-formed questions would only ever have new answers."""
    if not (passages and config.questions and config.review_wordings):
        return []
    return write_questions(judge, passages, config.model_copy(update={"questions": 1}), rng, seed)


def _reference(written: Written, grounding: float) -> str | None:
    """The task's answer, if the judge's own agrees with what the question was aimed at."""
    aim, question, answer = written
    if aim.sentence:
        if invents_a_name(question, aim.passage) or _SPEAKS_OF_THE_REQUEST.search(question):
            return None
        return reference_in(aim.sentence, question, answer)
    agrees = f1(answer, aim.focus or answer) >= AGREEMENT
    return answer if agrees and has_span_as_answer(written, grounding) else None


def is_code(sentence: str) -> bool:
    """Whether this is from a block of code, and not prose that quotes some."""
    return bool(_CODE.search(_INLINE_CODE.sub("", sentence)))


def without_label(sentence: str) -> str:
    """The sentence less a "Note:" or "Warning:" before it. A chat model would ask what the warning is."""
    return _LABEL.sub("", sentence)


def is_statement(sentence: str) -> bool:
    """False for a scrap, a block of code, a line that only leads somewhere else, and one that cannot be read alone."""
    prose = _INLINE_CODE.sub("", sentence)
    if len(words(prose)) < FEWEST_WORDS or is_code(sentence):
        return False
    return not (_LEADS_ELSEWHERE.search(prose) or _LEANS_ON_CONTEXT.search(prose))


def _stems(text: str) -> list[str]:
    return [word[:STEM] for word in words(text) if word not in MINOR_WORDS]


def stands_alone(question: str, passage: str) -> bool:
    """Whether a question is about the passage's subject, and names it instead of pointing at it."""
    content = _stems(question)
    known = {word[:STEM] for word in words(passage)}
    shared = sum(word in known for word in content)
    return shared >= max(2, len(content) / 2) and not _POINTING.search(question)


def asks_one_thing(question: str) -> bool:
    """False for two questions in one, and for a long one. A small chat model pads those with claims of its own."""
    return len(question.split()) <= MOST_QUESTION_WORDS and not _SECOND_QUESTION.search(question)


def invents_a_name(question: str, passage: str) -> bool:
    """Whether a question has a name or code that the passage lacks. A chat model may guess at them, and guess wrong."""
    if any(code not in passage for code in _INLINE_CODE.findall(question)):
        return True
    return not set(_stems(" ".join(_INNER_NAME.findall(question)))) <= set(_stems(passage))


def reference_in(sentence: str, question: str, answer: str) -> str | None:
    """The answer if it quotes the sentence, or else the whole sentence. None if the sentence does not bear it out.

    A span that is cut out by rule could lose a "not".
    """
    added = set(_stems(answer)) - set(_stems(question))
    borne_out = added & set(_stems(sentence))
    if not borne_out or len(borne_out) < FROM_SENTENCE * len(added):
        return None
    quoted = answer.strip().rstrip(".")
    return quoted if quoted in sentence else sentence
