"""Which of a file's columns are read, so that `check` can show one that is passed over."""

from itertools import islice

from handicate.config import Config
from handicate.config.schema import QuestionColumns, SourceConfig
from handicate.data.questions import QuestionReader
from handicate.data.sources import Source, is_readable

ROWS_LOOKED_AT = 200
ColumnUse = dict[str, list[str]]
"""The names under `used`, and those under `ignored`."""


def column_use(config: Config) -> dict[str, ColumnUse]:
    """For the eval and for the prompts, where they are local files. The files must be known to be valid."""
    found = {}
    if is_readable(config.eval.source, online=False):
        found["eval"] = _use("eval", config.eval.source, config.eval, has_function=False)
    if is_readable(config.prompts.source, online=False):
        found["prompts"] = _use("prompts", config.prompts.source, config.prompts, bool(config.reward.function))
    return found


def _use(section: str, address: str | None, columns: QuestionColumns, has_function: bool) -> ColumnUse:
    keep_rows = has_function or columns.reference_metric is None
    reader = QuestionReader(columns, section, keep_rows=keep_rows)
    rows = Source(SourceConfig(source=address), [reader.prompt], f"{section}.source").rows()
    names: dict[str, None] = {}
    used: set[str] = set()
    for row in islice((row for row in rows if not row.is_blank), ROWS_LOOKED_AT):
        reader.item(row, 0, needs_answer=False)
        names |= dict.fromkeys(row.filled_names)
        used |= row.used
    if keep_rows:  # the function gets them all
        used = set(names)
    return {"used": [name for name in names if name in used], "ignored": [name for name in names if name not in used]}
