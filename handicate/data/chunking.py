"""Cutting text to size, and telling prose from debris."""

import string
import textwrap
from collections.abc import Iterator

import regex

from handicate.data.shingles import Shingles, shingled
from handicate.text import sentences

_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")
_BLANK_LINE = regex.compile(r"\n\s*\n")
_ASCII = bytes(range(128))


def _pieces(text: str, limit: int) -> Iterator[tuple[str, str]]:
    """Paragraphs, or the sentences of a long one, each with the separator that stood before it."""
    for paragraph in _BLANK_LINE.split(text):
        if len(paragraph) <= limit:
            yield "\n\n", paragraph
            continue
        separator = "\n\n"
        for sentence in sentences(paragraph):
            parts = [sentence] if len(sentence) <= limit else _wrap(sentence, limit)
            for part in parts:
                yield separator, part
                separator = " "


def _wrap(text: str, limit: int) -> list[str]:
    """Lines of at most `limit` characters, cut between words where there are any."""
    block = 20 * limit  # textwrap is quadratic in the length of an unbroken word
    lines = []
    for start in range(0, len(text), block):
        lines += textwrap.wrap(text[start : start + block], limit)
    return lines


def chunks(text: str, limit: int) -> list[str]:
    """Pieces of at most `limit` characters, cut between paragraphs or sentences where there are any."""
    found: list[str] = []
    for separator, piece in _pieces(text, limit):
        if found and len(found[-1]) + len(separator) + len(piece) <= limit:
            found[-1] += separator + piece
        elif piece.strip():
            found.append(piece)
    return found


def sentence_runs(document: str, at_least: int) -> list[list[str]]:
    """Runs of whole sentences, each just long enough. A short tail joins the run before it."""
    runs: list[list[str]] = []
    length = at_least
    for sentence in sentences(document):
        if length < at_least:
            runs[-1].append(sentence)
            length += 1 + len(sentence)
        else:
            runs.append([sentence])
            length = len(sentence)
    if len(runs) > 1 and length < at_least / 2:
        runs[-2:] = [runs[-2] + runs[-1]]
    return runs


def passages(document: str, at_least: int) -> list[str]:
    """The text of each run of sentences."""
    return [" ".join(run) for run in sentence_runs(document, at_least)]


def _count_letters(text: str) -> int:
    """The number of letters in any script. A table counts the ASCII ones, which is faster than a pattern."""
    data = text.encode(errors="surrogatepass")
    ascii_letters = len(data) - len(data.translate(None, string.ascii_letters.encode()))
    beyond_ascii = data.translate(None, _ASCII).decode(errors="surrogatepass")
    return ascii_letters + len(_NOT_LETTERS.sub("", beyond_ascii))


def is_prose(document: str | Shingles, min_chars: int) -> bool:
    """False for scraps, tables of numbers, encoded data, broken encodings and repeated boilerplate."""
    shingles = shingled(document)
    text = shingles.text
    letters = _count_letters(text)
    is_scrap = len(text) < min_chars
    is_garbled = text.count("\ufffd") > len(text) / 100
    is_encoded = letters > 20 * len(shingles.words)
    if is_scrap or is_garbled or is_encoded:
        return False
    if letters < 0.5 * len(text) and letters < 0.5 * len("".join(text.split())):  # the first test is the cheap one
        return False
    return len(set(shingles.hashes)) >= 0.5 * len(shingles.hashes)
