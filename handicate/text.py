"""Words and sentences, as the filters, guards and metrics see them."""

import unicodedata

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_SENTENCE_END = regex.compile(
    r"""(?<=[.!?]["')\]\u201d]?)(?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|St|No|vs|e\.g|i\.e)\.)\s+(?=["'(\[\u201c]?[\p{Lu}\p{Lo}\d])"""
    r"|(?<=[\u3002\uff01\uff1f])|\n\s*\n"
)
_LABEL = regex.compile(r"^\p{L}+:\s+")


def words(text: str) -> list[str]:
    """Case-folded words. In scripts written without spaces, each character counts as one."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def questions(prompt: str) -> list[str]:
    """What a prompt asks: its sentences with a question mark, and its last line, less a label like `Question:`."""
    lines = [_LABEL.sub("", line.strip()) for line in prompt.split("\n") if line.strip()]
    asked = [part for line in lines for part in sentences(line) if part.endswith(("?", "\uff1f"))]
    return asked or lines[-1:]


def share_in(part: str, whole: str) -> float:
    """The share of `part`'s words that occur in `whole`."""
    wanted, known = words(part), set(words(whole))
    return sum(word in known for word in wanted) / len(wanted) if wanted else 0.0
