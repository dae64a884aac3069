"""Keeping a cell as text in a spreadsheet, which would run `=1+1` and turn `007` into 7."""

import re

MARK = "'"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_VALUE = re.compile(rf"(?=.*\d)(?:[\d\s.,:/%$\u20ac\u00a3()e+-]|{_MONTH}|[ap]m)++|true|false", re.IGNORECASE)
_SAFE_NUMBER = re.compile(r"0|[1-9]\d{0,10}")


def _would_change(text: str) -> bool:
    bare = text.lstrip(MARK)
    return bool(_FORMULA.match(bare) or (_VALUE.fullmatch(bare) and not _SAFE_NUMBER.fullmatch(bare)))


def marked(text: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would not leave it as it is."""
    return MARK + text if _would_change(text) else text


def unmarked(text: str) -> str:
    return text[1:] if text.startswith(MARK) and _would_change(text) else text
