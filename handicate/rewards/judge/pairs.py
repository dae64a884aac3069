"""Files of two replies to one prompt, with a label that says which is better."""

from dataclasses import dataclass
from pathlib import Path

from handicate.config.schema import QuestionColumns
from handicate.data import layouts
from handicate.data.questions import MAX_CHARS, QuestionReader
from handicate.data.readers import Column, Row, make_row, read_rows
from handicate.errors import InputError
from handicate.records import Task, Turn

MAX_PAIRS = 10_000
FIRST = Column(("output_1", "output 1", "chosen"))
SECOND = Column(("output_2", "output 2", "rejected"))
LABEL = Column(("label",))


@dataclass(frozen=True)
class Pair:
    """A task with two replies, of which one is known to be better."""

    task: Task
    better: str
    worse: str


def read_pairs(source: str | None) -> list[Pair]:
    """Read the labelled pairs in a file, or none if no file is given."""
    if source is None:
        return []
    reader = QuestionReader(QuestionColumns(), None)
    pairs = []
    for number, row in enumerate(read_rows(Path(source), [reader.prompt, FIRST, SECOND]), 1):
        if number > MAX_PAIRS:
            raise InputError(f"{source}: over {MAX_PAIRS:,} pairs. Use a sample of them.")
        turns = _prompt(reader, row, number)
        first = _cell(row, FIRST)
        second = _cell(row, SECOND)
        task = Task(id=f"#{number}", turns=turns, question=turns[-1].content)
        if _first_is_better(row):
            pairs.append(Pair(task, better=first, worse=second))
        else:
            pairs.append(Pair(task, better=second, worse=first))
    if not pairs:
        raise InputError(f"{source}: has no pairs. Add rows of input, output_1, output_2 and label.")
    return pairs


def _prompt(reader: QuestionReader, row: Row, number: int) -> tuple[Turn, ...]:
    """The row's prompt. If the replies are whole conversations, it is all that comes before the last reply."""
    first = row.get(FIRST)
    if layouts.is_conversation(first) and len(first) > 1:
        row = make_row(row.place, {"messages": first})
    return reader.item(row, number, needs_answer=False).turns


def _first_is_better(row: Row) -> bool:
    """What the row's label says. A row of `chosen` and `rejected` needs no label."""
    if "output_1" not in row.cells and "output 1" not in row.cells:
        return True
    label = _cell(row, LABEL)
    if label not in ("1", "2", "1.0", "2.0"):
        raise InputError(f"{row.place}: the label is {label!r:.40}. It must be 1 or 2, for the better output.")
    return label.startswith("1")


def _cell(row: Row, column: Column) -> str:
    value = row.get(column)
    text = layouts.last_reply(row, value) if layouts.is_conversation(value) else row.text(column)
    if text is None:
        raise row.missing(column)
    if len(text) > MAX_CHARS:
        raise InputError(f"{row.place}: {column.names[0]} is over {MAX_CHARS:,} characters. Shorten it.")
    return text
