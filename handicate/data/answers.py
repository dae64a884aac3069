"""A file of answers that some model gave, for scoring without a model."""

from pathlib import Path

from handicate.config.schema import QuestionColumns, SourceConfig
from handicate.data.questions import ANSWER_NAMES, QuestionReader, as_task, limited_rows, with_every_column
from handicate.data.readers import Column
from handicate.data.sources import Source
from handicate.records import Trajectory

OUTPUT = Column(("output",))
REFERENCE = Column(tuple(name for name in ANSWER_NAMES if name not in OUTPUT.names))


def read_answers(path: Path, config: QuestionColumns) -> list[Trajectory]:
    """Each row's `output` as an answer to its prompt, in the file's order. An empty one is an empty answer."""
    compares = config.reference_metric is not None
    reader = QuestionReader(config, None, keep_rows=not compares)
    reader.answer = REFERENCE
    source = Source(SourceConfig(source=str(path.resolve())), [reader.prompt, OUTPUT], "--answers")
    items = []
    outputs = []
    for number, row in enumerate(limited_rows(source), 1):
        if OUTPUT.names[0] not in row.cells:
            raise row.missing(OUTPUT)
        item = reader.item(row, number, needs_answer=compares)
        if item.metric and not item.answers:
            raise row.missing(REFERENCE)
        items.append(item)
        outputs.append(row.text(OUTPUT) or "")
    tasks = [as_task(item, config) for item in with_every_column(items)]
    return [Trajectory.of_answer(task, output) for task, output in zip(tasks, outputs, strict=True)]
