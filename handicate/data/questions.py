"""Rows that pose a question: the eval's, and the user's task prompts."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, cast, get_args
from unicodedata import normalize

from handicate.config.schema import QuestionColumns
from handicate.data import layouts
from handicate.data.readers import Column, Row, is_whole_number
from handicate.data.sources import Source
from handicate.errors import InputError
from handicate.evaluation.metrics import reference_problem
from handicate.records import EvalItem, Metric, Task, Turn

MAX_ROWS = 100_000
MAX_CHARS = 100_000
MAX_CHARS_WITH_COLUMNS = 1_000_000
CONVERSATION_NAMES = ("messages", "conversations", "conversation")
PROMPT_NAMES = ("prompt", "messages", "question", "instruction", "input", "conversations", "conversation", "problem")
ANSWER_NAMES = (
    *("answer", "answers", "reference", "references", "target", "output"),
    *("ground_truth", "reward_model", "answerkey", "answer_index", "completion", "response"),
)
ID = Column(("id",))
GROUP = Column(("group",))
SLICE = Column(("slice",))
METRIC = Column(("metric",))
REVIEWED = Column(("reviewed",))
_NOT_REVIEWED = frozenset(
    "false no n 0 0.0 falsch faux falso onwaar falskt usann epätosi fałsz nepravda hamis ложь".split()
)
"""A spreadsheet saves `false` in its own language."""


class QuestionReader:
    """Reads a row's prompt and answers, whichever of the usual layouts it has."""

    def __init__(self, config: QuestionColumns, section: str | None, *, keep_rows: bool = False) -> None:
        """With `keep_rows`, each item carries its whole row, for a scorer that may read any column."""
        self.default_metric = config.reference_metric
        self.keep_rows = keep_rows
        self.prompt = Column(PROMPT_NAMES, section and f"{section}.prompt_column").renamed(config.prompt_column)
        self.answer = Column(ANSWER_NAMES, section and f"{section}.answer_column").renamed(config.answer_column)

    def item(self, row: Row, number: int, *, needs_answer: bool) -> EvalItem:
        prompt = self._prompt(row)
        turns = layouts.turns_of(row, prompt) if isinstance(prompt, list) else (Turn(role="user", content=prompt),)
        answers = self._answers(row)
        if turns[-1].role == "assistant":
            if turns[-1].content and not answers:
                answers = (turns[-1].content,)
            turns = turns[:-1]
        if not turns or turns[-1].role != "user":
            raise InputError(f"{row.place}: `messages` must end with the user's turn.")
        if needs_answer and not answers:
            raise row.missing(self.answer)
        metric = self._metric(row)
        # TRL gives a function's policy the `prompt` column as it is, whatever lies beside it.
        if not (self.keep_rows and "prompt" in row.used):
            turns = layouts.with_earlier_turns(row, turns)
            options = layouts.options_of(row, answers)
            if options:
                turns = (*turns[:-1], Turn(role="user", content=options.added_to(turns[-1].content)))
                answers, metric = self._as_choice(row, options, answers, metric)
        kept_row = _as_trl_row(row, turns, isinstance(prompt, list) or len(turns) > 1) if self.keep_rows else None
        if sum(len(turn.content) for turn in turns) + sum(map(len, answers)) > MAX_CHARS:
            raise InputError(f"{row.place}: over {MAX_CHARS:,} characters. Shorten the row.")
        _check_references(row, answers, metric or self.default_metric)
        return EvalItem(
            id=self._label(row, ID) or f"#{number}",
            turns=turns,
            answers=answers,
            metric=metric,
            group=self._label(row, GROUP),
            slice=self._label(row, SLICE),
            row=kept_row,
            unreviewed=str(row.get(REVIEWED)).strip().lower() in _NOT_REVIEWED,
        )

    def _prompt(self, row: Row) -> str | list[Any]:
        """The prompt's text, or its list of messages."""
        value = row.get(self.prompt)
        if value is None:
            raise row.missing(self.prompt)
        if any(value is row.cells.get(name) for name in CONVERSATION_NAMES):
            value = layouts.as_list(row, value, "messages")
        if isinstance(value, list):
            return value
        parts: list[str | None] = [row.as_text(value, "prompt")]
        if self.prompt.names == PROMPT_NAMES:
            if value is row.cells.get("instruction"):  # in Alpaca's layout, `input` is what it is about
                parts.append(row.text(Column(("input",))))
            if value is not row.cells.get("prompt"):  # in SQuAD's, `context` is the passage
                parts.insert(0, row.text(Column(("context",))))
        return "\n\n".join(filter(None, parts))

    def _answers(self, row: Row) -> tuple[str, ...]:
        value = row.get(self.answer)
        if isinstance(value, dict) and "text" in value:  # SQuAD's layout
            value = value["text"]
        elif isinstance(value, dict) and "ground_truth" in value:  # verl's
            value = value["ground_truth"]
        elif layouts.is_conversation(value):  # TRL's
            value = layouts.last_reply(row, value)
        answers = [answer for answer in (value if isinstance(value, list) else [value]) if answer is not None]
        if self.keep_rows and any(isinstance(answer, dict | list) for answer in answers):
            return ()  # it is data for the scorer, not a reply
        texts = [row.as_text(answer, "answer") for answer in answers]
        return tuple(filter(None, texts))

    def _as_choice(
        self, row: Row, options: layouts.Options, answers: tuple[str, ...], metric: Metric | None
    ) -> tuple[tuple[str, ...], Metric | None]:
        """A multiple-choice row's answers and metric. An index becomes a letter, which F1 would score poorly."""
        value = row.get(self.answer)
        given = [value] if is_whole_number(value) else answers
        letters = [options.letter_for(answer) for answer in given]
        is_text = all(answer in options.texts for answer in answers) and not is_whole_number(value)
        chosen = metric or self.default_metric
        if chosen != "choice" and (is_text or not all(letters)):
            return answers, metric
        if not all(letters):
            raise InputError(
                f"{row.place}: the answer {answers[0]!r:.60} is none of the {len(options.texts)} options. "
                "Give its letter, its text, or its index from 0."
            )
        return tuple(filter(None, letters)), "choice" if metric is None and chosen == "f1" else metric

    def _metric(self, row: Row) -> Metric | None:
        """The row's own metric. It can only be a built-in one, so that no data file can make code run."""
        named = (self._label(row, METRIC) or "").lower()
        if named in get_args(Metric):
            return cast(Metric, named)
        if named and not self.keep_rows:  # otherwise it is one more column for the scorer
            raise InputError(f"{row.place}: unknown metric {named!r}. Use one of {', '.join(get_args(Metric))}.")
        return None

    def _label(self, row: Row, column: Column) -> str | None:
        if not self.keep_rows:
            return row.text(column)
        with suppress(InputError):  # a list under one of our names is the scorer's business
            return row.text(column)
        return None


def _as_trl_row(row: Row, turns: Sequence[Turn], is_conversation: bool) -> dict[str, Any]:
    """The row's columns, with `prompt` in the form that the file has it in: messages, or plain text."""
    messages = [{"role": turn.role, "content": turn.content} for turn in turns]
    columns = row.columns()
    if len(json.dumps(columns, ensure_ascii=False)) > MAX_CHARS_WITH_COLUMNS:
        raise InputError(
            f"{row.place}: over {MAX_CHARS_WITH_COLUMNS:,} characters with all of its columns. "
            "Move large data to a file that the function reads."
        )
    return columns | {"prompt": messages if is_conversation else turns[-1].content}


def _check_references(row: Row, answers: Sequence[str], metric: Metric | None) -> None:
    for answer in answers:
        problem = reference_problem(metric, answer) if metric else None
        if problem:
            raise InputError(f"{row.place}: answer {answer!r:.60}: {problem}.")


def limited_rows(source: Source) -> Iterator[Row]:
    """A source's rows, up to the limit. They come one at a time, so that a bad row is refused at once."""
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


def with_every_column(items: Sequence[EvalItem]) -> list[EvalItem]:
    """Fill in None where a row lacks a column that another has, as `datasets` does."""
    blank = dict.fromkeys(name for item in items for name in item.row or ())
    return [item.model_copy(update={"row": blank | item.row}) if item.row else item for item in items]


def content_of(item: EvalItem) -> tuple[list[tuple[str, str]], list[str]]:
    """An item's prompt and answers, in one form however they were saved."""
    # macOS can save an accent as a character of its own.
    turns: list[tuple[str, str]] = [(turn.role, normalize("NFC", turn.content)) for turn in item.turns]
    return turns, sorted(normalize("NFC", answer) for answer in item.answers)


def as_task(item: EvalItem, config: QuestionColumns) -> Task:
    """The task that an item poses. Its own metric outranks the config's."""
    if item.case:
        return Task.for_case(item.case)
    metric = item.metric or config.reference_metric
    return Task(
        id=item.id,
        scorer="reference" if metric else config.metric,
        turns=item.turns,
        question=item.turns[-1].content,
        references=item.answers,
        metric=metric or "f1",
        row=item.row,
    )
