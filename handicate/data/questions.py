"""Rows that pose a question: the eval's, and the user's task prompts."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import cast, get_args
from unicodedata import normalize

from pydantic import ValidationError

from handicate.config.schema import EvalConfig, PromptsConfig, QuestionColumns, SourceConfig
from handicate.data.readers import Column, Row, parse_json
from handicate.data.sources import Source
from handicate.errors import InputError
from handicate.evaluation.metrics import reference_problem
from handicate.records import EvalItem, Metric, Task, Turn, digest

MAX_ROWS = 100_000
MAX_CHARS = 100_000
PROMPT_NAMES = ("prompt", "messages", "question", "instruction", "input")
ANSWER_NAMES = ("answer", "answers", "reference", "references", "target", "output")
ID, GROUP, SLICE, METRIC = (Column((name,)) for name in ("id", "group", "slice", "metric"))


class QuestionReader:
    def __init__(self, config: QuestionColumns, section: str | None) -> None:
        self.default_metric = config.metric
        self.prompt = Column(PROMPT_NAMES, section and f"{section}.prompt_column").renamed(config.prompt_column)
        self.answer = Column(ANSWER_NAMES, section and f"{section}.answer_column").renamed(config.answer_column)

    def item(self, row: Row, number: int, *, needs_answer: bool) -> EvalItem:
        turns, answers = self._turns(row), self._answers(row)
        if turns[-1].role == "assistant":
            turns, answers = turns[:-1], answers or tuple(filter(None, [turns[-1].content]))
        if not turns or turns[-1].role != "user":
            raise InputError(f"{row.place}: `messages` must end with the user's turn.")
        if needs_answer and not answers:
            raise row.missing(self.answer)
        if sum(len(turn.content) for turn in turns) + sum(map(len, answers)) > MAX_CHARS:
            raise InputError(f"{row.place}: over {MAX_CHARS:,} characters. Shorten the row.")
        named = (row.text(METRIC) or "").lower() or None
        if named not in (None, *get_args(Metric)):
            raise InputError(f"{row.place}: unknown metric {named!r}. Use one of {', '.join(get_args(Metric))}.")
        metric = cast(Metric | None, named)
        for answer in answers:
            if problem := reference_problem(metric or self.default_metric, answer):
                raise InputError(f"{row.place}: answer {answer!r:.60}: {problem}.")
        name = row.text(ID) or f"#{number}"
        return EvalItem(
            id=name, turns=turns, answers=answers, metric=metric, group=row.text(GROUP), slice=row.text(SLICE)
        )

    def _turns(self, row: Row) -> tuple[Turn, ...]:
        value = row.get(self.prompt)
        if value is None:
            raise row.missing(self.prompt)
        if value is row.cells.get("messages") and isinstance(value, str):  # a CSV cell holds them as JSON
            value = parse_json(value, f"{row.place}, messages")
        if not isinstance(value, list):
            text = row.as_text(value, "prompt")
            # In the Alpaca layout, `input` is what the instruction is about.
            if self.prompt.names == PROMPT_NAMES and value is row.cells.get("instruction"):
                text = "\n\n".join(filter(None, [text, row.text(Column(("input",)))]))
            # In SQuAD's, `context` is the passage.
            if self.prompt.names == PROMPT_NAMES and value is not row.cells.get("prompt"):
                text = "\n\n".join(filter(None, [row.text(Column(("context",))), text]))
            return (Turn(role="user", content=text),)
        try:
            turns = tuple(Turn(role=m["role"], content=row.as_text(m["content"] or "", "content")) for m in value)
        except (KeyError, TypeError, ValidationError):
            turns = ()
        if not turns:
            raise InputError(f"{row.place}: each message needs a `role` (system, user or assistant) and `content`.")
        return turns

    def _answers(self, row: Row) -> tuple[str, ...]:
        value = row.get(self.answer)
        if isinstance(value, dict) and "text" in value:  # SQuAD's layout
            value = value["text"]
        texts = [
            row.as_text(one, "answer") for one in (value if isinstance(value, list) else [value]) if one is not None
        ]
        return tuple(filter(None, texts))


def limited_rows(source: Source) -> Iterator[Row]:
    """One at a time, so that a row that is too large is refused before the rest are read."""
    count = 0
    rows: Iterator[Row] = islice((row for row in source.rows() if not row.is_blank), MAX_ROWS + 1)
    if source.is_hub:  # a stream that an error leaves open can hang the process at exit
        rows = iter(list(rows))
    for count, row in enumerate(rows, 1):
        if count > MAX_ROWS:
            if source.is_hub and source.setting != "eval.source":
                return
            raise InputError(f"{source.address}: over {MAX_ROWS:,} rows. Use a sample of them.")
        yield row
    if not count:
        raise InputError(f"{source.address}: has no rows. Add some, or change {source.setting}.")


def read_eval(config: EvalConfig) -> list[EvalItem]:
    reader = QuestionReader(config, "eval")
    source = Source(SourceConfig(source=config.source), [reader.prompt, reader.answer], "eval.source")
    items: dict[str, EvalItem] = {}
    for number, row in enumerate(limited_rows(source), 1):
        item = reader.item(row, number, needs_answer=True)
        if items.setdefault(item.id, item) is not item:
            raise InputError(f"{row.place}: the id {item.id!r} is used twice. Give each row its own, or none.")
    return list(items.values())


def _content(item: EvalItem) -> tuple[list[tuple[str, str]], list[str]]:
    composed = partial(normalize, "NFC")  # macOS can save an accent as a character of its own
    return [(turn.role, composed(turn.content)) for turn in item.turns], sorted(map(composed, item.answers))


def eval_digest(items: Sequence[EvalItem]) -> str:
    """Of the prompts and answers alone, whatever their file format and order."""
    return digest(sorted(map(_content, items)))


def same_eval(one: Sequence[EvalItem], other: Sequence[EvalItem]) -> bool:
    """Whether the two would decide every round alike."""

    def rows(items: Sequence[EvalItem]) -> list[str]:
        return sorted(digest(_content(item), item.metric, item.group, item.slice) for item in items)

    return rows(one) == rows(other)


def read_prompts(config: PromptsConfig) -> list[Task]:
    reader = QuestionReader(config, "prompts")
    needs = [reader.prompt, reader.answer] if config.answer_column else [reader.prompt]
    rows = limited_rows(Source(config, needs, "prompts.source"))
    first = next(rows)
    items = [reader.item(row, number, needs_answer=False) for number, row in enumerate(chain([first], rows), 1)]
    if config.answer_column and not any(item.answers for item in items):
        raise first.missing(reader.answer)
    tasks = [
        Task(
            id=digest(_content(item))[:16],
            turns=item.turns,
            question=item.turns[-1].content,
            references=item.answers,
            metric=item.metric or config.metric,
        )
        for item in items
    ]
    return list({task.id: task for task in tasks}.values())
