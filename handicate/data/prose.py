"""Telling text that is worth learning from debris."""

import string

import regex

from handicate.data.shingles import Shingles, shingled

_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")
_ASCII = bytes(range(128))


def _count_letters(text: str) -> int:
    """The number of letters in any script. A table counts the ASCII ones, which is faster than a pattern."""
    data = text.encode(errors="surrogatepass")
    ascii_letters = len(data) - len(data.translate(None, string.ascii_letters.encode()))
    beyond_ascii = data.translate(None, _ASCII).decode(errors="surrogatepass")
    return ascii_letters + len(_NOT_LETTERS.sub("", beyond_ascii))


def is_prose(document: str | Shingles, min_chars: int, *, is_structured: bool = False) -> bool:
    """False for scraps, loose numbers, encoded data, broken encodings and repeated boilerplate.

    A table or a block of code, which `is_structured`, may have few letters and repeat itself.
    """
    shingles = shingled(document)
    text = shingles.text
    letters = _count_letters(text)
    is_scrap = len(text) < min_chars
    is_garbled = text.count("\ufffd") > len(text) / 100
    is_encoded = letters > 20 * len(shingles.words)
    if is_scrap or is_garbled or is_encoded:
        return False
    if is_structured:
        return True
    if letters < 0.5 * len(text) and letters < 0.5 * len("".join(text.split())):  # the first test is the cheap one
        return False
    return len(set(shingles.hashes)) >= 0.5 * len(shingles.hashes)
