"""Files of two replies to one prompt, with a label that says which is better."""

from dataclasses import dataclass
from pathlib import Path

from handicate.config.schema import QuestionColumns
from handicate.data.questions import MAX_CHARS, QuestionReader
from handicate.data.readers import Column, Row, read_rows
from handicate.errors import InputError
from handicate.records import Task

MAX_PAIRS = 10_000
FIRST, SECOND = Column(("output_1", "output 1", "chosen")), Column(("output_2", "output 2", "rejected"))
LABEL = Column(("label",))


@dataclass(frozen=True)
class Pair:
    task: Task
    better: str
    worse: str


def read_pairs(source: str | None) -> list[Pair]:
    if source is None:
        return []
    reader = QuestionReader(QuestionColumns(), None)
    pairs = []
    for number, row in enumerate(read_rows(Path(source), [reader.prompt, FIRST, SECOND]), 1):
        if number > MAX_PAIRS:
            raise InputError(f"{source}: over {MAX_PAIRS:,} pairs. Use a sample of them.")
        turns = reader.item(row, number, needs_answer=False).turns
        first, second = _cell(row, FIRST), _cell(row, SECOND)
        label = _cell(row, LABEL) if row.cells.keys() & {"output_1", "output 1"} else "1"
        if label not in ("1", "2", "1.0", "2.0"):
            raise InputError(f"{row.place}: the label is {label!r:.40}. It must be 1 or 2, for the better output.")
        task = Task(id=f"#{number}", turns=turns, question=turns[-1].content)
        pairs.append(Pair(task, first, second) if label[0] == "1" else Pair(task, second, first))
    if not pairs:
        raise InputError(f"{source}: has no pairs. Add rows of input, output_1, output_2 and label.")
    return pairs


def _cell(row: Row, column: Column) -> str:
    if (text := row.text(column)) is None:
        raise row.missing(column)
    if len(text) > MAX_CHARS:
        raise InputError(f"{row.place}: {column.names[0]} is over {MAX_CHARS:,} characters. Shorten it.")
    return text
