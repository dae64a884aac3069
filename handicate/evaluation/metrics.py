"""Deterministic metrics. Each gives an answer 0 to 1 against one reference."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import regex

from handicate.evaluation.final_answer import LEADING_LETTER, letter, marked, numbers, unboxed, without_reasoning
from handicate.records import Metric
from handicate.text import words

VERSION = 2
"""Raise it when any score changes, so that saved ones are not reused."""
REGEX_SECONDS = 1.0
_PUNCTUATION = regex.compile(r"[\p{P}\p{S}]")
# Punctuation that changes what is meant.
_SPELLED_OUT = {
    "point": regex.compile(r"(?<=\d)\.(?=\d)"),
    "minus": regex.compile(r"(?<!\S)[-\u2212](?=\d)"),
    "plusplus": regex.compile(r"(?<=\p{L})\+\+"),
    "sharp": regex.compile(r"(?<=\b\p{L})#"),
}
# For `exact`, so do these. Each becomes a word of its own.
_OPERATORS = {
    "lessorequal": regex.compile(r"<=|\u2264|\\leq?\b"),
    "moreorequal": regex.compile(r">=|\u2265|\\geq?\b"),
    "unequal": regex.compile(r"!=|\u2260|\\neq?\b"),
    "less": regex.compile(r"<"),
    "more": regex.compile(r">"),
    "equals": regex.compile(r"="),
    "plus": regex.compile(r"\+"),
    "minus": regex.compile(
        r"(?<!\w)[-\u2212](?=\p{Sc}?\.?\d|\p{L}\b)"  # a sign
        r"|(?<=(?:\d|\b\p{L}|\)) ?)[-\u2212\u2013](?= ?(?:\d|\p{L}\b))"  # a difference or a range
        r"|(?<=\w)[-\u2212](?![\w-])"  # as in a blood group
    ),
    "over": regex.compile(r"(?<=(?:\d|\b\p{L}) ?)[/\u2044\u00f7](?= ?(?:\d|\p{L}\b))"),
    "times": regex.compile(r"(?<=\w ?)[*\u00d7](?= ?\w)"),
    "power": regex.compile(r"\^"),
    "to": regex.compile(r"(?<=\d):(?=\d)"),
}


def tokens(text: str) -> list[str]:
    """SQuAD's normalisation (no case, punctuation or articles), except that 3.5, -35 and 35 differ, as do C and C++."""
    text = unicodedata.normalize("NFKC", text)
    for word, mark in _SPELLED_OUT.items():
        text = mark.sub(word, text)
    found = words(_PUNCTUATION.sub("", text))
    return [word for word in found if word not in ("a", "an", "the")] or found or text.split()


def f1(answer: str, reference: str) -> float:
    given = tokens(answer)
    wanted = tokens(reference)
    shared = (Counter(given) & Counter(wanted)).total()
    return 2 * shared / (len(given) + len(wanted)) if shared else 0.0


def exact(answer: str, reference: str) -> float:
    return float(_with_operators(answer) == _with_operators(reference))


def _with_operators(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    for word, mark in _OPERATORS.items():
        text = mark.sub(f" {word} ", text)
    return tokens(text)


def contains(answer: str, reference: str) -> float:
    return float(f" {' '.join(tokens(reference))} " in f" {' '.join(tokens(answer))} ")


def numeric(answer: str, reference: str) -> float:
    given = numbers(answer)
    wanted = numbers(reference)
    return float(bool(given and wanted) and math.isclose(given[-1], wanted[-1], rel_tol=1e-9))


def choice(answer: str, reference: str) -> float:
    picked = letter(answer)
    return float(picked is not None and picked == letter(reference))


def matches(answer: str, reference: str) -> float:
    try:
        return float(regex.search(reference, answer, timeout=REGEX_SECONDS) is not None)
    except TimeoutError:
        return 0.0


_METRICS: dict[Metric, Callable[[str, str], float]] = {
    "f1": f1,
    "exact": exact,
    "contains": contains,
    "numeric": numeric,
    "choice": choice,
    "regex": matches,
}


def measure(metric: Metric, answer: str, references: Sequence[str]) -> float:
    """The answer's score against the reference that suits it best. An empty answer scores 0."""
    return max(_against(metric, answer, reference) for reference in references)


def _against(metric: Metric, answer: str, reference: str) -> float:
    """Compare the parts of the two that state the result."""
    if metric == "regex":  # a pattern may be about the reasoning's form
        answer = answer if "think>" in reference else without_reasoning(answer)
    else:
        answer = without_reasoning(answer)
        reference = _result(reference)
    if metric == "contains":
        answer = unboxed(answer)
    elif metric in ("f1", "exact", "numeric"):
        answer = marked(answer)
    return _METRICS[metric](answer, reference) if answer.strip() else 0.0


def _result(reference: str) -> str:
    """What a reference comes to, if it is a worked solution."""
    return marked(without_reasoning(reference)) or reference


def reference_problem(metric: Metric, reference: str) -> str | None:
    """Why this reference cannot be scored as its author meant, if so."""
    if metric == "numeric" and len(numbers(_result(reference))) != 1:
        return "the numeric metric needs exactly one number, written like 1234.5 or 3/4, or marked with ####"
    if metric == "choice" and not LEADING_LETTER.search(_result(reference)):
        return "the choice metric needs a letter, such as B"
    if metric == "regex":
        try:
            regex.compile(reference)
        except (regex.error, RecursionError) as error:
            return f"not a regular expression ({error})"
    return None
