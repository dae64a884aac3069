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


def read_scores(path: Path) -> list[ItemScore]:
    """A null or blank score is read as NaN, which the gate rejects."""
    scores: dict[str, ItemScore] = {}
    for row in read_rows(path, [ID, SCORE]):
        if row.is_blank:
            continue
        name, text = row.text(ID), row.text(SCORE)
        if name is None:
            raise row.missing(ID)
        if "score" not in row.cells:
            raise row.missing(SCORE)
        if name in scores:
            raise InputError(f"{row.place}: the id {name!r} is used twice. Give each row its own.")
        if text and _DECIMAL_COMMA.fullmatch(text):
            text = text.replace(",", ".")
        try:
            value = math.nan if text is None else float({"true": "1", "false": "0"}.get(text.lower(), text))
        except ValueError:
            raise InputError(f"{row.place}: the score {text!r:.40} is not a number. Write it like 0.75.") from None
        scores[name] = ItemScore(id=name, score=value, group=row.text(GROUP), slice=row.text(SLICE))
    if not scores:
        raise InputError(f"{path}: has no rows.")
    *others, last = scores.values()
    if last.id.lower() in _SUMMARIES and others:
        total = sum(one.score for one in others)
        if min(abs(last.score - total), abs(last.score - total / len(others))) < 0.01:
            raise InputError(f"{path}: the last row, {last.id!r}, sums up the others. Delete it, or change its id.")
    return [*others, last]
