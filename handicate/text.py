"""Words and sentences, as the filters, guards and metrics see them."""

import re
import unicodedata
from itertools import pairwise

import regex
import sentencex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_ALONE = regex.compile(rf"[{_UNSPACED}]")
_GAP = regex.compile(rf"[^\w{_UNSPACED}]+")
_ASCII = bytes(code if code > 127 else ord(_GAP.sub(" ", chr(code).lower())) for code in range(256))
"""A translation table that puts ASCII letters in lower case, and makes spaces of what is no part of a word."""
_OTHER = re.compile(rb"[\x80-\xff][\x80-\xff ]*")
_UNFINISHED = regex.compile(
    r"""(?:\b(?:approx|ch|eq|est|excl|incl|max|resp|tab|vol)\.|[.?!]["\u201d])\s*""", regex.I | regex.R
)
"""Abbreviations that sentencex lacks, and the end of a quotation. These end a sentence only before a capital letter."""
_MISSED_END = regex.compile(r"(?<=\b(?:May|art|id|ill|me|miss|no|ore)|\w/\p{L}|\d ?(?:s|sec|min))\.(?=\s+\p{Lu})")
"""A full stop after a plain word or a unit, which sentencex takes for an abbreviation or an initial."""
_MASKED = re.compile('[*"\u201c\u201d\ud800-\udfff]')
"""Hidden from sentencex, which ends no sentence between quotes: one stray quote would join a whole paragraph."""
_OPENING = regex.compile(r"""(?<=\s)[*"\u201c]+|\u201c""", regex.REVERSE)
_LABEL = regex.compile(r"^\p{L}+:\s+")
MINOR_WORDS = frozenset(
    """
    a about after all also an and any are as at be because been before being between both but by can could did do
    does during each for from had has have he her his how however if in into is it its many may more most much must
    no not of on one only or other our out over she should since so some such than that the their them then there
    these they this those though through to under until up was we were what when where which while who whose will
    with would you your
""".split()
)
"""English words that carry no fact."""


def _space_other(match: re.Match[bytes]) -> bytes:
    """Do for a run of characters beyond ASCII what the `_ASCII` table does for the rest."""
    text = _GAP.sub(" ", match[0].decode(errors="surrogatepass").casefold())
    return _ALONE.sub(lambda character: f" {character[0]} ", text).encode()


def spaced(text: str) -> bytes:
    """The words as UTF-8, with only spaces between them. A table does the ASCII, many times faster than a pattern."""
    normalized = unicodedata.normalize("NFKC", text)
    data = normalized.encode(errors="surrogatepass").translate(_ASCII)
    return data if data.isascii() else _OTHER.sub(_space_other, data)


def words(text: str) -> list[str]:
    """Case-folded words. In scripts written without spaces, each character counts as one."""
    return spaced(text).decode().split()


def sentence_starts(text: str) -> list[int]:
    """Where each sentence but the first begins."""
    starts = []
    end = 0
    for part in sentencex.segment("en", _MASKED.sub(" ", _MISSED_END.sub("!", text))):
        sentence = part.lstrip()
        end += len(part)
        start = end - len(sentence)
        has_words = any(map(str.isalnum, sentence))  # and is not a bracket that closes the one before
        goes_on = not sentence[:1].isupper() and _UNFINISHED.match(text, endpos=start)
        if end > len(part) and has_words and not goes_on:
            quotes = _OPENING.match(text, endpos=start)
            starts.append(quotes.start() if quotes else start)
    return starts


def sentences(text: str) -> list[str]:
    """The text's sentences, stripped. Initials and common abbreviations end none."""
    parts = [text[start:end].strip() for start, end in pairwise([0, *sentence_starts(text), len(text)])]
    return list(filter(None, parts))


def questions(prompt: str) -> list[str]:
    """What a prompt asks: its sentences with a question mark, or else its last line, less a label like `Question:`."""
    lines = [_LABEL.sub("", line.strip()) for line in prompt.split("\n") if line.strip()]
    asked = [part for line in lines for part in sentences(line) if part.endswith(("?", "\uff1f"))]
    return asked or lines[-1:]


def share_in(part: str, whole: str) -> float:
    """The share of `part`'s words that occur in `whole`."""
    wanted = words(part)
    known = set(words(whole))
    return sum(word in known for word in wanted) / len(wanted) if wanted else 0.0
