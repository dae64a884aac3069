"""A corpus as texts. A file in its folder that cannot be read is skipped, and the reason is kept."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from handicate import s3
from handicate.config.schema import CorpusConfig
from handicate.data.files import File, ending
from handicate.data.readers import READERS, Column, Row, read_rows
from handicate.data.sources import HIDDEN, Source
from handicate.errors import InputError
from handicate.records import Cursor

TEXT = Column(("text", "content", "document", "body"), "corpus.text_column")
TITLE = Column(("title",))
MOST_NAMED = 3
_SAVE_AS = {
    ".docx": ".doc .odt .rtf .pages",
    ".pdf": ".ppt .pptx .odp .key .epub",
    "CSV UTF-8, with a `text` column": ".xls .xlsx .ods .numbers",
}
_ARCHIVES = ".zip .tar .tgz .7z .rar .bz2 .xz .zst".split()


class Text(NamedTuple):
    """A document, or a row of a file."""

    text: str
    title: str
    source: str
    """Its file's name within the corpus."""
    cursor: Cursor
    """Where it would be read again."""


class Texts(Source):
    """The texts of `corpus.source`."""

    def __init__(self, config: CorpusConfig, setting: str = "corpus.source") -> None:
        self._column = TEXT.renamed(config.text_column)
        super().__init__(config, [self._column], setting)
        self.skipped: dict[str, str] = {}
        """Each file that has been passed over so far, with the reason."""
        self._reading = ""

    @cached_property
    def readable(self) -> list[File]:
        """The files whose kind is read."""
        if self.is_one_file:
            return self.listed
        files = []
        for file in self.listed:
            name = self.name_of(file)
            hidden = HIDDEN.search(name)
            if hidden:
                self.skipped[name[: hidden.end()]] = "hidden."
            elif ending(file) in READERS:
                files.append(file)
            else:
                self.skipped[name] = _why_not_read(ending(file))
        return files

    @cached_property
    def files(self) -> list[File]:
        if not self.readable:
            skipped = self.some_skipped()
            raise InputError(f"{self.address}: holds no document. {skipped}Add some, or change {self.setting}.")
        return self.readable

    def shown_name(self, name: str) -> str:
        """What to call a file, also where the corpus is that one file."""
        return name or PurePath(self.address).name

    def some_skipped(self) -> str:
        """The first few files that were skipped, for a message."""
        return "".join(f"Skipped {name}: {reason} " for name, reason in islice(self.skipped.items(), MOST_NAMED))

    def texts(self, start: Cursor | None = None) -> Generator[Text]:
        with closing(self.read(start)) as rows:
            for cursor, row in rows:
                self._check_column(row)
                title = row.get(TITLE)
                is_title = isinstance(title, str) and title.isprintable()
                yield Text(row.text(self._column) or "", title.strip() if is_title else "", self._reading, cursor)

    def _check_column(self, row: Row) -> None:
        if not any(name in row.cells for name in self._column.names):
            raise row.missing(self._column)

    def _rows_of(self, file: File) -> Iterator[Row]:
        """A fault before the first row means that the file is not for us. One further on means that it is damaged."""
        self._reading = self.name_of(file)
        rows = read_rows(file, self.needs)
        try:
            first = next(rows, None)
            if first is not None:
                self._check_column(first)
        except InputError as error:
            if self.is_one_file or isinstance(error, s3.AccessError):
                raise
            self.skipped[self._reading] = str(error).removeprefix(str(file)).lstrip(":, ")
            return
        if first is not None:
            yield first
            yield from rows


def _why_not_read(kind: str) -> str:
    if kind in _ARCHIVES:
        return "an archive. Unpack it."
    cure = next((f" Save it as {other}." for other, kinds in _SAVE_AS.items() if kind in kinds.split()), "")
    return f"{kind} files are not read.{cure}" if kind else "its name has no ending. Add .txt if it is text."
