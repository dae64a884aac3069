"""Deterministic metrics. Each gives an answer 0 to 1 against one reference."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import regex

from handicate.records import Metric
from handicate.text import words

REGEX_SECONDS = 1.0
_PUNCTUATION = regex.compile(r"[\p{P}\p{S}]")
_NUMBER = regex.compile(
    r"(?:(?<![\w.])[-\u2212])?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<!\w)(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d+)?"
)
# Punctuation that changes what is meant.
_SPELLED_OUT = {
    "point": regex.compile(r"(?<=\d)\.(?=\d)"),
    "minus": regex.compile(r"(?<!\S)[-\u2212](?=\d)"),
    "plusplus": regex.compile(r"(?<=\p{L})\+\+"),
    "sharp": regex.compile(r"(?<=\b\p{L})#"),
}
_CHOICES = [
    regex.compile(r"^\W*([A-Za-z])(?:[ \t]*(?:[.):\],*\n]|$))"),
    regex.compile(r"(?i:answer|option|choice)(?: is)?\W+([A-Z])\b"),
    regex.compile(r"\(([A-Za-z])\)"),
    regex.compile(r"\b([B-HJ-Z])\b|\b([AI])\b(?![ ']\p{Ll})|^(A) is\b"),
]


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
    return float(tokens(answer) == tokens(reference))


def contains(answer: str, reference: str) -> float:
    return float(f" {' '.join(tokens(reference))} " in f" {' '.join(tokens(answer))} ")


def _last_number(text: str) -> float | None:
    found = _NUMBER.findall(text)
    return float(found[-1].replace(",", "").replace("\u2212", "-")) if found else None


def numeric(answer: str, reference: str) -> float:
    given = _last_number(answer)
    wanted = _last_number(reference)
    return float(given is not None and wanted is not None and math.isclose(given, wanted, rel_tol=1e-9))


def _letter(text: str) -> str | None:
    match = next(filter(None, (pattern.search(text.strip()) for pattern in _CHOICES)), None)
    return "".join(match.groups("")).upper() if match else None


def choice(answer: str, reference: str) -> float:
    return float(_letter(answer) is not None and _letter(answer) == _letter(reference))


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
    return max(_METRICS[metric](answer, reference) for reference in references) if answer.strip() else 0.0


def reference_problem(metric: Metric, reference: str) -> str | None:
    """Why this reference cannot be scored as its author meant, if so."""
    if metric == "numeric" and len(_NUMBER.findall(reference)) != 1:
        return "the numeric metric needs exactly one number, written like 1234.5"
    if metric == "choice" and not _CHOICES[0].search(reference):
        return "the choice metric needs a letter, such as B"
    if metric == "regex":
        try:
            regex.compile(reference)
        except (regex.error, RecursionError) as error:
            return f"not a regular expression ({error})"
    return None
