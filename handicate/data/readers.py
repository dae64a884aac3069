"""Rows from a file: JSONL, JSON, CSV, TSV or Parquet. A document is one row."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from pydantic_core import to_jsonable_python

from handicate.data.cells import unmarked
from handicate.data.delimited import Records
from handicate.data.files import File, ending, is_packed, open_bytes, open_text, refuse_nul, whole_text
from handicate.data.formats.convert import DOCUMENTS, markdown_of
from handicate.errors import InputError, first_line

MAX_ROW_CHARS = 32 << 20
MAX_JSON_BYTES = 100 << 20
MAX_WRAPPED_VALUES = 2_000_000
MAX_TITLE_LINES = 20
_USE_JSONL = "Split it, or use JSONL: one object a line"
_SPACE = re.compile(r"\s*")
_WRAPPERS = ("data", "rows", "items", "examples", "records")


class _Number(str):
    """A JSON number as it was written, so that an answer of 1.10 does not become 1.1."""


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=lambda _: None)


@dataclass(frozen=True)
class Column:
    """A field, by the names that files give it, in order of preference."""

    names: tuple[str, ...]
    setting: str | None = None

    def renamed(self, name: str | None) -> "Column":
        return Column((column_name(name),), self.setting) if name else self


@dataclass(frozen=True)
class Row:
    """One record of a file."""

    place: str
    """Where it stands, for messages."""
    cells: Mapping[str, Any]
    """By `column_name`, so that letter case makes no difference."""
    as_written: Mapping[Any, Any]
    """The same under the file's own names."""
    used: set[str] = field(default_factory=set, compare=False)
    """The names that `get` has found a value under."""

    def columns(self) -> dict[str, Any]:
        """The row for a user's function: JSON values under the file's own names, with numbers as numbers."""
        try:
            named = {str(name).strip(): _with_numbers(value) for name, value in self.as_written.items()}
            columns: dict[str, Any] = to_jsonable_python(named, bytes_mode="base64", inf_nan_mode="null")
            json.dumps(columns, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.place}: a column is not plain data ({first_line(error)}). Remove it.") from None
        return {name: value for name, value in columns.items() if name}

    def get(self, column: Column) -> Any:
        """The value under the first of the column's names that has one."""
        for name in column.names:
            if _is_filled(self.cells.get(name)):
                self.used.add(name)
                return self.cells[name]
        return None

    @property
    def filled_names(self) -> list[str]:
        return [name for name, value in self.cells.items() if _is_filled(value)]

    @property
    def is_blank(self) -> bool:
        return not any(map(_is_filled, self.cells.values()))

    def text(self, column: Column) -> str | None:
        value = self.get(column)
        return None if value is None else self.as_text(value, column.names[0])

    def as_text(self, value: object, name: str) -> str:
        if isinstance(value, dict | list | bytes):
            raise InputError(f"{self.place}: `{name}` must be text, not a {type(value).__name__}.")
        text = str(value).lower() if isinstance(value, bool) else str(value)
        try:
            text.encode()
        except UnicodeEncodeError:
            raise InputError(f"{self.place}: `{name}` has half of a surrogate pair. Mend its \\u escapes.") from None
        return text.replace("\r\n", "\n").strip()

    def missing(self, column: Column) -> InputError:
        if any(name in self.cells for name in column.names):
            return InputError(f"{self.place}: the {column.names[0]} is empty. Fill it in, or delete the row.")
        return _no_column(self.place, column, self.cells)


def is_whole_number(value: object) -> bool:
    """Whether the file has it as an integer, and not as text."""
    return type(value) is int or (isinstance(value, _Number) and value.isdecimal())


def _with_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_numbers(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_with_numbers(inner) for inner in value]
    return json.loads(value) if isinstance(value, _Number) else value


def _is_filled(value: object) -> bool:
    if isinstance(value, float):
        return not math.isnan(value)  # how some dataframes write an empty cell to Parquet
    return bool(value.strip()) if isinstance(value, str) else value not in (None, [])


def _no_column(place: str, column: Column, found: Iterable[str]) -> InputError:
    cure = f"Set {column.setting}." if column.setting else f"Add a `{column.names[0]}` column."
    return InputError(f"{place}: no {column.names[0]}. Columns found: {', '.join(found)[:200]}. {cure}")


def column_name(name: object) -> str:
    return str(name).strip().casefold()


def make_row(place: str, record: object) -> Row:
    if not isinstance(record, dict):
        raise InputError(f'{place}: expected an object with named fields, such as {{"text": "..."}}.')
    return Row(place, {column_name(name): value for name, value in record.items()}, record)


def read_rows(path: File, needs: Sequence[Column]) -> Iterator[Row]:
    """Stream a file's rows. `needs` are the columns by which a CSV file's header is found."""
    if isinstance(path, Path) and not path.is_file():
        raise InputError(f"{path}: {'this is a folder, not a file' if path.is_dir() else 'no such file'}.")
    reader = READERS.get(ending(path))
    if reader is None:
        raise InputError(f"{path}: unknown file type. Use one of {', '.join(TABLES)}, or for text, a document.")
    try:
        yield from reader(path, needs)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8 (in Excel, as 'CSV UTF-8').") from None
    except MemoryError:
        raise InputError(f"{path}: too large to read in this much memory. Split it.") from None


def _lines(file: TextIO, path: File) -> Iterator[str]:
    # Unlike str.splitlines, readline does not cut at a U+2028 inside a string.
    while line := file.readline(MAX_ROW_CHARS + 1):
        if len(line) > MAX_ROW_CHARS:
            raise InputError(f"{path}: a line is over {MAX_ROW_CHARS:,} characters. Split it.")
        refuse_nul(line, path)
        yield line


def _whole(path: File) -> str:
    return whole_text(path, MAX_JSON_BYTES, _USE_JSONL)


@contextmanager
def _json_errors(text: str, place: str) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise InputError(f"{place}: not valid JSON ({error.msg}, {line}column {error.colno}).") from None
    except RecursionError:
        raise InputError(f"{place}: the JSON is nested too deeply.") from None


def parse_json(text: str, place: str) -> Any:
    """Parse JSON, with its numbers as text."""
    with _json_errors(text, place):
        return _DECODER.decode(text)


def _items(text: str, place: str) -> Iterator[Any]:
    """The items of a JSON list, one at a time. All together they take ten times the memory of the text."""

    def past_space(position: int) -> int:
        found = _SPACE.match(text, position)
        return found.end() if found else position

    with _json_errors(text, place):
        position = past_space(text.index("[") + 1)
        has_more = not text.startswith("]", position)
        while has_more:
            item, end = _DECODER.raw_decode(text, position)
            yield item
            position = past_space(end)
            has_more = text.startswith(",", position)
            position = past_space(position + 1) if has_more else position
        if not text.startswith("]", position):
            raise json.JSONDecodeError("Expecting ',' delimiter", text, position)
        if past_space(position + 1) < len(text):
            raise json.JSONDecodeError("Extra data", text, past_space(position + 1))


def _json(path: File, needs: Sequence[Column]) -> Iterator[Row]:
    """A list of objects, or one object a line. Tools write either under both endings."""
    with open_text(path) as file:
        is_list = file.read(4096).lstrip().startswith("[")
    if is_list:
        yield from _listed(path, _items(_whole(path), str(path)))
        return
    with open_text(path) as file:
        for number, line in enumerate(_lines(file, path), 1):
            line = line.lstrip("\ufeff").strip()  # files joined with `cat` keep their byte-order marks
            if not line:
                continue
            place = f"{path}, line {number}"
            if line == "{":
                yield from _listed(path, _wrapped_file(path, needs, place))
                return
            record = parse_json(line, place)
            wrapped = _wrapped(record, needs)
            yield from _listed(path, wrapped) if wrapped else [make_row(place, record)]


def _listed(path: File, records: Iterable[Any]) -> Iterator[Row]:
    for number, record in enumerate(records, 1):
        yield make_row(f"{path}, item {number}", record)


def _wrapped(document: object, needs: Sequence[Column]) -> list[Any] | None:
    """The rows of an object like `{"data": [...]}`. None if it is a row itself."""
    if not isinstance(document, dict):
        return None
    lists = [document[name] for name in _WRAPPERS if isinstance(document.get(name), list)]
    if len(lists) != 1 or set(map(column_name, document)) & set(needs[0].names):
        return None
    rows: list[Any] = lists[0]
    return rows


def _wrapped_file(path: File, needs: Sequence[Column], place: str) -> list[Any]:
    text = _whole(path)
    if text.count(",") > MAX_WRAPPED_VALUES:
        raise InputError(f"{path}: one JSON object with over {MAX_WRAPPED_VALUES:,} values. {_USE_JSONL}.")
    with suppress(json.JSONDecodeError, RecursionError):
        rows = _wrapped(_DECODER.decode(text), needs)
        if rows is not None:
            return rows
    raise InputError(f"{place}: expected a JSON list of rows, or one whole object on each line.")


def _header(lines: Iterator[str], path: File, needs: Sequence[Column]) -> tuple[int, str, list[str]] | None:
    """The first line that names the needed columns: its number, its delimiter and its cells."""
    csv.field_size_limit(max(MAX_ROW_CHARS, csv.field_size_limit()))
    delimiters = "\t,;" if ending(path) == ".tsv" else ",;\t"
    nearest: tuple[int, list[str]] | None = None
    for number, line in zip(range(1, MAX_TITLE_LINES + 2), lines, strict=False):
        if not line.strip():
            continue
        splits = {mark: next(csv.reader([line], delimiter=mark)) for mark in delimiters}
        delimiter = max(splits, key=lambda mark: len(splits[mark]))
        names = [column_name(cell) for cell in splits[delimiter]]
        found = sum(bool(set(column.names) & set(names)) for column in needs)
        if found == len(needs):
            return number, delimiter, splits[delimiter]
        if nearest is None or found > nearest[0]:
            nearest = found, names
    if nearest is None:
        return None
    absent = next(column for column in needs if not set(column.names) & set(nearest[1]))
    raise _no_column(str(path), absent, nearest[1])


def _csv(path: File, needs: Sequence[Column]) -> Iterator[Row]:
    with open_text(path, newline="") as file:
        lines = _lines(file, path)
        header = _header(lines, path, needs)
        if header is None:
            return
        offset, delimiter, titles = header
        names = [column_name(title) for title in titles]
        twice = [name for name in names if name and names.count(name) > 1]
        if twice:
            raise InputError(f"{path}: two columns are named `{twice[0]}`. Rename one.")
        reader = Records(lines, delimiter, len(names))
        place = f"{path}, line {offset + 1}"
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells[len(names) :]):
                    raise InputError(f"{place}: more cells than the header has. Quote text that holds {delimiter!r}.")
                if any(cell.strip() for cell in cells) and list(map(column_name, cells)) != names:
                    cells = list(map(unmarked, cells)) if "reviewed" in names else cells  # as `draft-eval` wrote them
                    yield make_row(place, dict.fromkeys(titles, "") | dict(zip(titles, cells, strict=False)))
                place = f"{path}, line {offset + reader.lines_read + 1}"
        except csv.Error as error:
            raise InputError(f"{place}: broken quoting ({error}). Double each quote in a quoted cell.") from None


def _parquet(path: File, needs: Sequence[Column]) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    if is_packed(path):
        raise InputError(f"{path}: a Parquet file cannot be read through gzip. Unpack it.")
    try:
        with open_bytes(path) as data, pyarrow.parquet.ParquetFile(data, pre_buffer=False) as file:
            batches = file.iter_batches(batch_size=256, use_threads=False)
            for number, record in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                yield make_row(f"{path}, row {number}", record)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({first_line(error)}).") from None


def _document(path: File, needs: Sequence[Column]) -> Iterator[Row]:
    if "text" not in needs[0].names and needs[0].setting != "corpus.text_column":
        raise InputError(f"{path}: a document has no columns. Use JSONL, JSON, CSV, TSV or Parquet here.")
    yield make_row(str(path), {needs[0].names[0]: markdown_of(path)})


Reader = Callable[[File, Sequence[Column]], Iterator[Row]]
TABLES: dict[str, Reader] = {
    ".jsonl": _json,
    ".ndjson": _json,
    ".json": _json,
    ".csv": _csv,
    ".tsv": _csv,
    ".parquet": _parquet,
}
READERS: dict[str, Reader] = TABLES | dict.fromkeys(DOCUMENTS, _document)
