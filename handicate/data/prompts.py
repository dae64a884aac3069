"""Reading the user's own task prompts."""

from itertools import chain

from handicate.config.schema import PromptsConfig
from handicate.data.questions import QuestionReader, as_task, content_of, limited_rows, with_every_column
from handicate.data.sources import Source
from handicate.records import EvalItem, Task, digest


def read_prompts(config: PromptsConfig, *, keep_rows: bool = False) -> list[Task]:
    """A task for each distinct row. `keep_rows` is for a reward function, which may read any column."""
    reader = QuestionReader(config, "prompts", keep_rows=keep_rows or config.reference_metric is None)
    needs = [reader.prompt, reader.answer] if config.answer_column else [reader.prompt]
    rows = limited_rows(Source(config, needs, "prompts.source"))
    first = next(rows)
    items = [reader.item(row, number, needs_answer=False) for number, row in enumerate(chain([first], rows), 1)]
    if config.answer_column and not any(item.answers for item in items):
        raise first.missing(reader.answer)
    distinct = {_task_id(item): item for item in with_every_column(items)}
    return [as_task(item, config).model_copy(update={"id": name}) for name, item in distinct.items()]


def _task_id(item: EvalItem) -> str:
    """The curriculum knows a prompt by this, so it does not depend on the row's place in the file."""
    if item.row is None:
        return digest(content_of(item))[:16]
    filled = {name: value for name, value in item.row.items() if value is not None}
    return digest(content_of(item), filled)[:16]
