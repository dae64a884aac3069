"""The judge turns passages into tasks and study notes. Only what the passage bears out is kept."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import regex

from handicate.config.schema import CurateConfig
from handicate.evaluation.metrics import contains
from handicate.records import Task, Turn, digest
from handicate.rewards.judge.backend import CutOff
from handicate.rewards.judge.judge import Judge
from handicate.text import questions, share_in, words

TEMPERATURE = 0.7
NOTE_GROUNDING = 0.7
_MINOR = frozenset(
    """
    a about after all also an and any are as at be because been before being between both but by can could did do
    does during each for from had has have he her his how however if in into is it its many may more most much must
    no not of on one only or other our out over she should since so some such than that the their them then there
    these they this those though through to under until up was we were what when where which while who whose will
    with would you your
""".split()
)
_NAME = regex.compile(r"[\p{Lu}\d][\w%'-]*(?:[.,]\d+)*(?:,? (?=\d{4})\w+| (?:of |the )*[\p{Lu}\d][\w%'-]*)*")
_TOKEN = regex.compile(r"\w[\w'-]*|[^\w\s]")


class _Question(NamedTuple):
    """A question that the judge wrote, with the passage that it is about."""

    passage: str
    text: str


def focuses(passage: str, count: int, rng: random.Random) -> list[str | None]:
    """Phrases for `count` questions to aim at. Left alone, a judge asks about a passage's first fact every time."""
    names = [name for name in _NAME.findall(passage) if name.lower() not in _MINOR]
    phrases = _phrases(passage)
    rng.shuffle(names)
    rng.shuffle(phrases)
    phrases.sort(key=lambda phrase: " " not in phrase)  # a lone word is most often a verb
    leading_names = (2 * count + 1) // 3
    ranked = [*names[:leading_names], *phrases, *names[leading_names:]]
    found: list[str | None] = list(dict.fromkeys(ranked))
    return (found + [None] * count)[:count]


def _phrases(passage: str) -> list[str]:
    """The last three words of each run of lower-case content words."""
    runs: list[list[str]] = [[]]
    for token in _TOKEN.findall(passage):
        if token.lower() in _MINOR or not token[0].islower():
            runs.append([])
        else:
            runs[-1].append(token)
    return [" ".join(run[-3:]) for run in runs if run]


def is_grounded(question: str, answer: str, passage: str, grounding: float) -> bool:
    """Whether the answer comes from the passage, and the question does not give it away."""
    return bool(words(answer)) and share_in(answer, passage) >= grounding and not contains(question, answer)


def _question_in(reply: str | None) -> str | None:
    """The question in a reply. A chat model may put a preamble before it, and the answer after it."""
    found = questions((reply or "").replace("**", "").replace('?"', "?"))
    return found[0] if found and found[0].endswith(("?", "\uff1f")) else None


def _write_questions(judge: Judge, passages: Sequence[str], per_passage: int, seed: int) -> list[_Question]:
    """Up to `per_passage` distinct questions about each passage."""
    rng = random.Random(seed)
    aims = [(passage, focus) for passage in passages for focus in focuses(passage, per_passage, rng)]
    prompts = [judge.rubrics.render("question", passage=passage, focus=focus) for passage, focus in aims]
    replies = judge.write(
        prompts, max_tokens=judge.config.max_new_tokens, temperature=TEMPERATURE, seed=seed, label="writing questions"
    )
    asked = []
    for (passage, _), reply in zip(aims, replies, strict=True):
        question = _question_in(reply)
        if question:
            asked.append(_Question(passage, question))
    return list(dict.fromkeys(asked))


def write_tasks(judge: Judge, passages: Sequence[str], config: CurateConfig, seed: int) -> list[Task]:
    """Have the judge ask and answer questions about the passages, and make a task of each grounded answer."""
    asked = _write_questions(judge, passages, config.questions, seed)
    prompts = [judge.rubrics.render("answer", passage=passage, question=question) for passage, question in asked]
    answers = judge.write(prompts, max_tokens=judge.config.max_new_tokens, label="writing references")
    tasks: dict[str, Task] = {}
    for (passage, question), answer in zip(asked, answers, strict=True):
        # An answer of over half the passage is a copy of it, not a span.
        if not answer or isinstance(answer, CutOff) or len(answer) > len(passage) / 2:
            continue
        if not is_grounded(question, answer, passage, config.grounding):
            continue
        if config.style == "open-book":
            prompt = judge.rubrics.render("open_book", passage=passage, question=question)
        else:
            prompt = question
        task = Task(
            id=digest(words(prompt))[:16],
            turns=(Turn(role="user", content=prompt),),
            question=question,
            references=(answer,),
            passage=passage,
        )
        tasks.setdefault(task.id, task)
    return list(tasks.values())


def write_notes(judge: Judge, passages: Sequence[str], seed: int) -> list[str]:
    """Have the judge write a study note on each passage, and keep the distinct ones that are grounded in it."""
    prompts = [judge.rubrics.render("note", passage=passage, variant=index) for index, passage in enumerate(passages)]
    notes = judge.write(
        prompts, max_tokens=judge.config.max_new_tokens, temperature=TEMPERATURE, seed=seed, label="writing notes"
    )
    grounded = (
        note
        for note, passage in zip(notes, passages, strict=True)
        if note and len(words(note)) >= 5 and share_in(note, passage) >= NOTE_GROUNDING
    )
    return list(dict.fromkeys(grounded))
