"""Files of per-item scores, for `handicate gate`."""

import math
from pathlib import Path

from handicate.data.questions import GROUP, ID, SLICE
from handicate.data.readers import Column, read_rows
from handicate.errors import InputError
from handicate.records import Score

SCORE = Column(("score",))


def read_scores(path: Path) -> list[Score]:
    """A null or blank score is read as NaN, which the gate rejects."""
    scores: dict[str, Score] = {}
    for row in read_rows(path, [ID, SCORE]):
        name, text = row.text(ID), row.text(SCORE)
        if name is None:
            raise row.missing(ID)
        if "score" not in row.cells:
            raise row.missing(SCORE)
        if name in scores:
            raise InputError(f"{row.place}: the id {name!r} is used twice. Give each row its own.")
        try:
            value = math.nan if text is None else float({"true": "1", "false": "0"}.get(text.lower(), text))
        except ValueError:
            raise InputError(f"{row.place}: the score {text!r:.40} is not a number. Write it like 0.75.") from None
        scores[name] = Score(id=name, score=value, group=row.text(GROUP), slice=row.text(SLICE))
    if not scores:
        raise InputError(f"{path}: has no rows.")
    return list(scores.values())
