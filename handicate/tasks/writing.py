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
from handicate.text import MINOR_WORDS, questions, share_in, words

TEMPERATURE = 0.7
NOTE_GROUNDING = 0.7
_NAME = regex.compile(r"[\p{Lu}\d][\w%'-]*(?:[.,]\d+)*(?:,? (?=\d{4})\w+| (?:of |the )*[\p{Lu}\d][\w%'-]*)*")
_ECHO = regex.compile(r"^Fact(?: \([^)]*\))?: ")
_PREAMBLE = regex.compile(r"^The most important fact (?:\w+ ){0,4}is that (.)")
_TOKEN = regex.compile(r"\w[\w'-]*|[^\w\s]")


class Aim(NamedTuple):
    """A passage to ask about, and where in it the question should have its answer."""

    passage: str
    focus: str | None
    sentence: str | None = None
    """If it is given, any part of this sentence may be the answer."""
    titles: tuple[str, ...] = ()


class Written(NamedTuple):
    """A question that the judge wrote, with its own answer."""

    aim: Aim
    question: str
    answer: str


def focuses(passage: str, count: int, rng: random.Random) -> list[str | None]:
    """Phrases for `count` questions to aim at. Left alone, a judge asks about a passage's first fact every time."""
    names = [name for name in _NAME.findall(passage) if name.lower() not in MINOR_WORDS]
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
        if token.lower() in MINOR_WORDS or not token[0].islower():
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
    return _ECHO.sub("", found[0]) if found and found[0].endswith(("?", "\uff1f")) else None


def ask(judge: Judge, aims: Sequence[Aim], seed: int) -> list[tuple[Aim, str]]:
    """Have the judge write a question for each aim. Repeats, and replies with no question, are dropped."""
    prompts = [judge.rubrics.render("question", **aim._asdict()) for aim in aims]
    max_tokens = judge.config.max_new_tokens
    replies = judge.write(prompts, max_tokens=max_tokens, temperature=TEMPERATURE, seed=seed, label="writing tasks")
    asked: dict[tuple[str, str], Aim] = {}
    for aim, reply in zip(aims, replies, strict=True):
        question = _question_in(reply)
        if question:
            asked.setdefault((aim.passage, question), aim)
    return [(aim, question) for (_, question), aim in asked.items()]


def answer_from_passages(judge: Judge, asked: Sequence[tuple[Aim, str]]) -> list[Written]:
    """Have the judge answer each question, with its passage to read."""
    prompts = [judge.rubrics.render("answer", passage=aim.passage, question=question) for aim, question in asked]
    answers = judge.write(prompts, max_tokens=judge.config.max_new_tokens, label="writing references")
    return [Written(aim, question, answer) for (aim, question), answer in zip(asked, answers, strict=True) if answer]


def has_span_as_answer(written: Written, grounding: float) -> bool:
    """Whether the answer is whole and grounded. One of over half the passage is a copy of it, not a span."""
    aim, question, answer = written
    if isinstance(answer, CutOff) or len(answer) > len(aim.passage) / 2:
        return False
    return is_grounded(question, answer, aim.passage, grounding)


def write_tasks(judge: Judge, passages: Sequence[str], config: CurateConfig, seed: int) -> list[Task]:
    """Have the judge ask and answer questions about the passages, and make a task of each grounded answer."""
    rng = random.Random(seed)
    aims = [Aim(passage, focus) for passage in passages for focus in focuses(passage, config.questions, rng)]
    tasks: dict[str, Task] = {}
    written = answer_from_passages(judge, ask(judge, aims, seed))
    for aim, question, answer in (one for one in written if has_span_as_answer(one, config.grounding)):
        prompt = question
        if config.style == "open-book":
            prompt = judge.rubrics.render("open_book", passage=aim.passage, question=question)
        task = as_task(prompt, question, answer, aim.passage)
        tasks.setdefault(task.id, task)
    return list(tasks.values())


def as_task(prompt: str, question: str, answer: str, passage: str) -> Task:
    turns = (Turn(role="user", content=prompt),)
    return Task(id=digest(words(prompt))[:16], turns=turns, question=question, references=(answer,), passage=passage)


def without_preamble(note: str) -> str:
    """The note, less an opening that repeats the request. That would teach the policy to speak of "this text"."""
    return _PREAMBLE.sub(lambda match: match[1].upper(), note)


def write_notes(judge: Judge, passages: Sequence[str], seed: int) -> list[str]:
    """Have the judge write a study note on each passage, and keep the distinct ones that are grounded in it."""
    prompts = [judge.rubrics.render("note", passage=passage, variant=index) for index, passage in enumerate(passages)]
    notes = judge.write(
        prompts, max_tokens=judge.config.max_new_tokens, temperature=TEMPERATURE, seed=seed, label="writing notes"
    )
    grounded = (
        without_preamble(note)
        for note, passage in zip(notes, passages, strict=True)
        if note and len(words(note)) >= 5 and share_in(note, passage) >= NOTE_GROUNDING
    )
    return list(dict.fromkeys(grounded))
