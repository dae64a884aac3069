"""Finding the answer in a reply: past its reasoning, and where it is marked or stated."""

import unicodedata

import regex

_BOXED = regex.compile(r"\\(?:boxed|fbox)\s*+\{(?<inside>(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+)\}")
_HASHES = regex.compile(r"(?<!\S)####[ \t]*+(?<inside>[^#\n][^\n]*+)")
_TEXT_COMMAND = regex.compile(r"\\(?:text|math)(?:bf|rm|it)?\s*+\{([^{}]*+)\}")

_DIGITS = r"(?:\d{1,3}(?:,\d{3})++(?!\d)|\d++|(?<!\w)(?=\.\d))(?:\.\d++)?(?:[eE][-+]?\d++)?"
_MINUS = r"(?<minus>(?<![\w.])-\p{Sc}?)"
_FRACTION = rf"(?:(?<whole>\d++) (?=\d++/))?(?<![\d/])(?<above>{_DIGITS})/(?<below>{_DIGITS})(?!/)"
_LATEX_FRACTION = (
    r"(?<whole>\d++)?\\[dtc]?frac"
    rf"(?:\{{(?<above>-?{_DIGITS})\}}|(?<above>\d))"
    rf"(?:\{{(?<below>-?{_DIGITS})\}}|(?<below>\d))"
)
_NUMBER = regex.compile(rf"{_MINUS}?(?:{_FRACTION}|{_LATEX_FRACTION}|(?<whole>{_DIGITS}))")
_ONE_SIGN_FRACTION = regex.compile(r"(?=[\u00bc-\u00be\u2150-\u215e])")
_PLAINER = {"{,}": ",", ",\\!": ",", "\\,": "", "\\$": "$", "\u2212": "-", "\u2044": "/"}

# In lower case, `a` and `i` are words if another follows. In upper case only `I` is.
_LETTER = r"(?<letter>[A-HJ-Zb-hj-z](?![\w'\u2019]|\.\w)|[aiI](?![\w'\u2019]| +(?!because\b)\w))"
_THE_ANSWER_IS = r"(?i:(?<!wrong |incorrect )\b(?:answer|option|choice)\**(?:\s*+[:=]| is\b| (?:would|must|should) be))"
_IS_RIGHT = r" is (?:correct|right|the answer|the (?:correct|right|best) (?:answer|one|option|choice))\b"
_STATED = regex.compile(
    rf"{_THE_ANSWER_IS}\W{{0,8}}(?i:(?:option|choice|letter)\W{{1,4}})?{_LETTER}"
    rf"|\b(?<letter>[A-Z])\)?\**{_IS_RIGHT}"
)
LEADING_LETTER = regex.compile(r"^\W*+([A-Za-z])(?:[ \t]*+(?:[.):\],*\n]|$))")
_MENTIONED = [
    LEADING_LETTER,
    regex.compile(r"(?i:answer|option|choice)\W++(?!I \p{Ll})([A-Z])\b"),
    regex.compile(r"\(([A-Za-z])\)"),
    regex.compile(r"\b([B-HJ-Z])\b|\b([AI])\b(?![ ']\p{Ll})|^(A) is\b"),
]


def without_reasoning(reply: str) -> str:
    """What follows a `<think>` block, whose opening tag may have been in the prompt. Nothing, if it never closes."""
    _, closed, after = reply.rpartition("</think>")
    if "<think>" in after:
        return ""
    return after.strip() if closed else reply


def _marks(text: str) -> list[regex.Match[str]]:
    """Each `\\boxed{...}` and `#### ...`, in order."""
    if "\\" not in text and "#" not in text:
        return []
    return sorted([*_BOXED.finditer(text), *_HASHES.finditer(text)], key=lambda mark: mark.start())


def _inside(mark: regex.Match[str]) -> str:
    return _TEXT_COMMAND.sub(r"\1", mark["inside"]).strip()


def marked(text: str) -> str:
    """The last answer that is boxed, or that ends a worked solution after `####`. Otherwise the whole text."""
    for mark in reversed(_marks(text)):
        is_heading = mark.re is _HASHES and text[mark.end() :].strip() and not _is_bare_number(mark["inside"])
        if not is_heading:
            return _inside(mark)
    return text


def unboxed(text: str) -> str:
    """The text with each box replaced by what it holds."""
    return _BOXED.sub(_inside, text)


def _is_bare_number(text: str) -> bool:
    """Whether it is a number and at most a unit, unlike the Markdown headings `Step 1` and `1. Add the crates`."""
    return regex.fullmatch(r"[-$\\\d.,/{} ]*\d\.?(?: ?[\p{L}%]+\.?)?\s*", text) is not None and ". " not in text


def numbers(text: str) -> list[float]:
    """The values of a text's numbers, which may be fractions, in LaTeX or not."""
    text = unicodedata.normalize("NFKC", _ONE_SIGN_FRACTION.sub(" ", text)).replace("  ", " ")
    for fancy, plain in _PLAINER.items():
        text = text.replace(fancy, plain)
    return [_value(match) for match in _NUMBER.finditer(text)]


def _value(match: regex.Match[str]) -> float:
    def part(name: str) -> float:
        return float((match[name] or "0").replace(",", ""))

    value = part("whole")
    if match["below"]:
        value += part("above") / part("below") if part("below") else float("nan")
    return -value if match["minus"] else value


def letter(text: str) -> str | None:
    """The option that a reply picks: the last that it boxes or calls its answer, or else the first that it names."""
    claims = [(match.start(), match["letter"]) for match in _STATED.finditer(text)]
    for mark in _marks(text):
        leading = LEADING_LETTER.match(_inside(mark))
        if leading and (mark.re is _BOXED or len(_inside(mark)) <= 3):
            claims.append((mark.start(), leading[1]))
    if claims:
        return str(max(claims)[1]).upper()
    mentions = (pattern.search(text.strip()) for pattern in _MENTIONED)
    first = next(filter(None, mentions), None)
    return "".join(first.groups("")).upper() if first else None
