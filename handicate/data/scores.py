"""Files of per-item scores, for `handicate gate`."""

import math
import re
from pathlib import Path

from handicate.data.questions import GROUP, ID, SLICE
from handicate.data.readers import Column, read_rows
from handicate.errors import InputError
from handicate.records import ItemScore

SCORE = Column(("score",))
_DECIMAL_COMMA = re.compile(r"(?!-?[1-9]\d{0,2},\d{3}$)-?\d+,\d+")  # 1,250 could be a thousand and more
_SUMMARIES = ("total", "grand total", "sum", "mean", "average")
_BOOLEANS = {"true": "1", "false": "0"}


def read_scores(path: Path) -> list[ItemScore]:
    """Read one score for each id. A null or blank score is read as NaN, which the gate rejects."""
    scores: dict[str, ItemScore] = {}
    for row in read_rows(path, [ID, SCORE]):
        if row.is_blank:
            continue
        name = row.text(ID)
        text = row.text(SCORE)
        if name is None:
            raise row.missing(ID)
        if "score" not in row.cells:
            raise row.missing(SCORE)
        if name in scores:
            raise InputError(f"{row.place}: the id {name!r} is used twice. Give each row its own.")
        try:
            value = _parse_score(text)
        except ValueError:
            raise InputError(f"{row.place}: the score {text!r:.40} is not a number. Write it like 0.75.") from None
        scores[name] = ItemScore(id=name, score=value, group=row.text(GROUP), slice=row.text(SLICE))
    if not scores:
        raise InputError(f"{path}: has no rows.")
    *others, last = scores.values()
    if _is_summary(last, others):
        raise InputError(f"{path}: the last row, {last.id!r}, sums up the others. Delete it, or change its id.")
    return [*others, last]


def _parse_score(text: str | None) -> float:
    if text is None:
        return math.nan
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    return float(_BOOLEANS.get(text.lower(), text))


def _is_summary(last: ItemScore, others: list[ItemScore]) -> bool:
    """Whether a row is a spreadsheet's total or mean of the others, by both its name and its value."""
    if last.id.lower() not in _SUMMARIES or not others:
        return False
    total = sum(item.score for item in others)
    mean = total / len(others)
    return min(abs(last.score - total), abs(last.score - mean)) < 0.01
