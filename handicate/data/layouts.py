"""The shapes in which other trainers and benchmarks keep conversations and multiple-choice questions."""

import string
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from pydantic import ValidationError

from handicate.data.readers import Column, Row, is_whole_number, parse_json
from handicate.errors import InputError
from handicate.records import Turn

SYSTEM = Column(("system", "system_prompt"))
HISTORY = Column(("history",))
OPTIONS = Column(("choices", "options"))
_ROLES = {"human": "user", "gpt": "assistant", "bot": "assistant", "model": "assistant", "developer": "system"}
_LETTERS = string.ascii_uppercase


def as_list(row: Row, value: object, name: str) -> Any:
    """A cell that should hold a list. A CSV file has it as JSON."""
    return parse_json(value, f"{row.place}, {name}") if isinstance(value, str) else value


def is_conversation(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(_is_message(entry) for entry in value)


def _is_message(entry: object) -> bool:
    return isinstance(entry, dict) and ("role" in entry or "from" in entry)


def turns_of(row: Row, messages: list[Any]) -> tuple[Turn, ...]:
    """Messages in OpenAI's form (`role`, `content`) or ShareGPT's (`from`, `value`)."""
    try:
        turns = tuple(_turn(row, message) for message in messages)
    except (KeyError, TypeError, ValidationError):
        turns = ()
    if not turns:
        raise InputError(f"{row.place}: each message needs a `role` (system, user or assistant) and `content`.")
    return turns


def _turn(row: Row, message: Any) -> Turn:
    role_key, content_key = ("role", "content") if "role" in message else ("from", "value")
    role: Any = str(message[role_key]).lower()
    content = message[content_key] or ""
    if isinstance(content, list):
        content = "\n".join(_text_part(row, part) for part in content)
    return Turn(role=_ROLES.get(role, role), content=row.as_text(content, "content"))


def _text_part(row: Row, part: Any) -> str:
    if isinstance(part, str):
        return part
    if not isinstance(part, dict) or not isinstance(part.get("text"), str):
        raise InputError(f"{row.place}: a message has a part that is not text, such as an image. Remove the row.")
    return str(part["text"])


def last_reply(row: Row, messages: list[Any]) -> str | None:
    replies = [turn.content for turn in turns_of(row, messages) if turn.role == "assistant"]
    return replies[-1] if replies else None


def with_earlier_turns(row: Row, turns: tuple[Turn, ...]) -> tuple[Turn, ...]:
    """The turns, behind the row's `system` and `history` columns as Alpaca's layout has them."""
    has_system = turns[0].role == "system"
    system = None if has_system else row.text(SYSTEM)
    opening = [Turn(role="system", content=system)] if system else turns[:has_system]
    return (*opening, *_history(row), *turns[has_system:])


def _history(row: Row) -> tuple[Turn, ...]:
    history = as_list(row, row.get(HISTORY), "history")
    if not history:
        return ()
    if is_conversation(history):
        return turns_of(row, history)
    if not isinstance(history, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in history):
        raise InputError(f'{row.place}: `history` must be a list of ["question", "reply"] pairs. Mend or rename it.')
    roles = ("user", "assistant")
    messages = [{"role": role, "content": text} for pair in history for role, text in zip(roles, pair, strict=True)]
    return turns_of(row, messages)


class Options(NamedTuple):
    """The options of a multiple-choice question. They are shown as A, B, C, whatever the file calls them."""

    labels: list[str]
    texts: list[str]

    def added_to(self, question: str) -> str:
        """The question with its options, unless it lists them already."""
        lines = [f"{letter}. {text}" for letter, text in zip(_LETTERS, self.texts, strict=False)]
        is_listed = all(
            any(f"{letter}{mark} {text}" in question for mark in ".):")
            for letter, text in zip(_LETTERS, self.texts, strict=False)
        )
        return question if is_listed else "\n".join([question, *lines])

    def letter_for(self, answer: object) -> str | None:
        """The letter of an answer that is an index from 0, a label, or an option's text, in that order."""
        text = str(answer).strip()
        label = text.strip("().").upper()
        index = int(text) if text.isdecimal() and len(text) < 3 else len(self.texts)
        if label in self.labels:
            return _LETTERS[self.labels.index(label)]
        if text in self.texts and not (is_whole_number(answer) and index < len(self.texts)):
            return _LETTERS[self.texts.index(text)]
        return _LETTERS[index] if index < len(self.texts) else None


def options_of(row: Row, answers: Sequence[str]) -> Options | None:
    """The row's options: a list (MMLU), labels beside texts (ARC), a mapping, or columns named A, B, C."""
    value = row.get(OPTIONS)
    if isinstance(value, str):
        if not value.lstrip().startswith(("[", "{")):
            raise InputError(f'{row.place}: the options must be a list, such as ["Iron", "Mercury"].')
        value = as_list(row, value, "options")
    labelled = _labelled(_lettered_columns(row, answers) if value is None else value)
    if len(labelled) < 2:
        return None
    if len(labelled) > len(_LETTERS):
        raise InputError(f"{row.place}: over {len(_LETTERS)} options, which is more than there are letters.")
    return Options([str(label).upper() for label, _ in labelled], [row.as_text(text, "option") for _, text in labelled])


def _lettered_columns(row: Row, answers: Sequence[str]) -> list[Any]:
    """The cells under A, B, C. In lower case those may be a sum's operands, unless the answer names one."""
    names = list(takewhile(row.cells.__contains__, string.ascii_lowercase))
    if "A" not in row.as_written and not any(answer.lower() in names for answer in answers):
        return []
    cells = [row.get(Column((name,))) for name in names]
    while cells and cells[-1] is None:
        cells.pop()
    if None in cells:
        raise InputError(f"{row.place}: option {_LETTERS[cells.index(None)]} is empty, but a later one is not.")
    return cells


def _labelled(value: Any) -> list[tuple[Any, Any]]:
    """Each option's label and text. None of them, if the value has another shape."""
    if isinstance(value, dict) and all(isinstance(value.get(key), list) for key in ("label", "text")):
        return list(zip(value["label"], value["text"], strict=False))
    if isinstance(value, dict) and all(len(key) == 1 for key in value):
        return [(label, text) for label, text in value.items() if text is not None]
    if not isinstance(value, list):
        return []
    if all(isinstance(entry, dict) and {"label", "text"} <= entry.keys() for entry in value):
        return [(entry["label"], entry["text"]) for entry in value]
    return [(chr(ord("A") + index), text) for index, text in enumerate(value)]
