"""Openings that name the kind of thing asked for, such as "Which county". They tell a fact from its neighbours."""

import regex

from handicate.tasks.facts import Fact
from handicate.text import MINOR_WORDS

_YEAR = regex.compile(r"\d{4}")
_NEXT_WORD = regex.compile(r" (\p{Ll}+)\b")
_LAST_WORD = regex.compile(r"(?<!\S)(\p{Ll}+),? (?:the )?$")


def pointed_openings(fact: Fact) -> list[str]:
    """Empty if the sentence does not say what kind of thing the fact is."""
    after = _nouns(_NEXT_WORD.match(fact.sentence, fact.end))
    if fact.kind == "time":
        return ["What year"] if _YEAR.fullmatch(fact.answer) else []
    if fact.kind == "amount":
        return [f"How many {noun}" for noun in after]
    if fact.kind == "phrase":
        return _asking(["What type of", "What kind of"], _head(fact.answer))
    if fact.kind == "name":
        before = _nouns(_LAST_WORD.search(fact.sentence[: fact.start]))
        return _asking(["What", "Which"], _head(fact.answer) + before + after)
    return []


def _asking(question_words: list[str], nouns: list[str]) -> list[str]:
    return [f"{question_word} {noun}" for noun in nouns for question_word in question_words]


def _head(answer: str) -> list[str]:
    """The word that the others describe: "county" in "Duval County", and "ministry" in "Ministry of Health"."""
    parts = answer.lower().split()
    if "of" in parts[1:]:
        return [parts[parts.index("of", 1) - 1]]
    is_pair = "and" in parts or "or" in parts
    return parts[-1:] if len(parts) > 1 and not is_pair else []


def _nouns(match: regex.Match[str] | None) -> list[str]:
    """The matched word, if it could be a noun."""
    if not match or match[1] in MINOR_WORDS or match[1].endswith("ed"):
        return []
    return [match[1]]
