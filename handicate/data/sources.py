"""A source of rows that can be resumed: files on disk or S3, one file on the Hub, or a streamed Hub dataset."""

import json
import re
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path

from handicate import s3
from handicate.config.schema import SourceConfig
from handicate.data.arrow_exit import settle_arrow_at_exit
from handicate.data.files import File, ending, size
from handicate.data.formats.convert import PLAIN
from handicate.data.readers import TABLES, Column, Row, make_row, read_rows
from handicate.errors import HandicateError, InputError, first_line
from handicate.outages import AwayError, Patience, away_in
from handicate.records import Cursor, digest

_BUILDERS = {".jsonl": "json", ".ndjson": "json", ".json": "json", ".csv": "csv", ".tsv": "csv", ".parquet": "parquet"}
HIDDEN = re.compile(r"(?:^|[/\\])\.[^/\\]*")


def is_readable(address: str | None, *, online: bool) -> bool:
    """Whether a check may open a source: a local one always, and a remote one only if `online`."""
    return address is not None and (online or Path(address).is_absolute())


def source_files(config: SourceConfig, setting: str) -> list[File]:
    """The files that a source is read from. None for one on the Hub, or one that is not set."""
    if config.source is None:
        return []
    source = Source(config, (), setting)
    return [] if source.is_hub else source.files


class Source:
    """The rows at an address. `needs` are the columns that they must have, and `setting` names it in messages."""

    def __init__(self, config: SourceConfig, needs: Sequence[Column], setting: str) -> None:
        assert config.source is not None
        self.address = config.source
        self.config = config
        self.needs = needs
        self.setting = setting
        # The config loader has made every local path absolute.
        self.is_local = Path(self.address).is_absolute()
        self.is_hub = not (self.is_local or self.address.startswith(s3.SCHEME))

    @cached_property
    def listed(self) -> list[File]:
        """The file at the address, or all that are under it."""
        found: list[File]
        if self.is_local:
            root = Path(self.address)
            found = [path for path in sorted(root.rglob("*")) if path.is_file()] if root.is_dir() else [root]
            exists = root.exists()
        else:
            found = [*s3.objects(self.address)]
            exists = bool(found)
        if not exists:
            hint = " `handicate draft-eval` proposes one from a corpus." if self.setting == "eval.source" else ""
            raise InputError(f"{self.address}: no such file or folder. Create it, or change {self.setting}.{hint}")
        return found

    @property
    def is_one_file(self) -> bool:
        return len(self.listed) == 1 and str(self.listed[0]) == self.address

    def name_of(self, file: File) -> str:
        """The file's path within the folder. It is empty if the source is that one file."""
        return str(file).removeprefix(self.address).lstrip("/\\")

    @cached_property
    def files(self) -> list[File]:
        """The file at the address, or the readable ones under it that are not hidden."""
        if self.is_one_file:
            return self.listed
        endings = (*TABLES, *PLAIN)
        files = [file for file in self.listed if ending(file) in endings and not HIDDEN.search(self.name_of(file))]
        if not files:
            raise InputError(f"{self.address}: holds no {', '.join(endings)} file. Add some, or change {self.setting}.")
        return files

    def fingerprint(self) -> str:
        """Tells whether a cursor still points to the same place."""
        if self.is_hub:
            return digest(self.address, self.config.config, self.config.split)[:16]
        return digest([(Path(str(file)).name, size(file)) for file in self.files])[:16]

    def resume(self, cursor: Cursor | None) -> Cursor:
        """`cursor` if it points into this source as it is now, and otherwise the start."""
        fingerprint = self.fingerprint()
        return cursor if cursor and cursor.source == fingerprint else Cursor(source=fingerprint)

    def read(self, cursor: Cursor | None = None) -> Generator[tuple[Cursor, Row]]:
        """Each row, with the cursor that would read it again."""
        start = self.resume(cursor)
        if self.is_hub:
            yield from self._stream_patiently(start)
            return
        # The state is the file to go on with and the rows before it, so that the files before are not opened again.
        first, number = json.loads(start.state or "[0, 0]")
        for index, file in enumerate(self.files[first:], first):
            state = json.dumps([index, number]) if index else None
            for row in self._rows_of(file):
                if number >= start.row:
                    yield Cursor(source=start.source, row=number, state=state), row
                number += 1

    def _rows_of(self, file: File) -> Iterator[Row]:
        return read_rows(file, self.needs)

    def rows(self) -> Iterator[Row]:
        with closing(self.read()) as read:
            yield from (row for _, row in read)

    def _stream_patiently(self, start: Cursor) -> Iterator[tuple[Cursor, Row]]:
        """After an outage, the stream is opened again at the last row that it gave."""
        patience = Patience.with_storage(f"{self.setting}: the Hub")
        last: Cursor | None = None
        while True:
            try:
                with closing(self._stream(last or start)) as rows:
                    for cursor, row in rows:
                        if last is None or cursor.row > last.row:
                            last = cursor
                            patience.answered()
                            yield cursor, row
                return
            except AwayError as away:
                time.sleep(patience.pause(str(away), away.asked))

    def _stream(self, start: Cursor) -> Generator[tuple[Cursor, Row]]:
        from datasets import load_dataset

        settle_arrow_at_exit()
        name = self.address.removeprefix("hf://").removeprefix("datasets/")
        suffix = Path(name).suffix.lower()
        number = start.row
        opened = False
        try:
            if name.count("/") > 1 and suffix in _BUILDERS:
                options = {"dtype": str, "keep_default_na": False} if _BUILDERS[suffix] == "csv" else {}
                options |= {"sep": "\t"} if suffix == ".tsv" else {}
                files = f"hf://datasets/{name}"
                stream = load_dataset(_BUILDERS[suffix], data_files=files, split="train", streaming=True, **options)
            else:
                stream = load_dataset(name, self.config.config, split=self.config.split, streaming=True)
            opened = True
            if start.state:
                stream.load_state_dict(json.loads(start.state))
            state = start.state
            with closing(iter(stream)) as records:
                for record in records:
                    yield (
                        Cursor(source=start.source, row=number, state=state),
                        make_row(f"{name}, row {number + 1}", record),
                    )
                    number += 1
                    state = json.dumps(stream.state_dict())
        except Exception as error:  # datasets passes on its backends' errors, which share no base class
            away = away_in(error)
            if away:
                raise away from None
            if opened:  # this is not the end of the data
                raise HandicateError(f"{name}: the stream broke ({first_line(error)}). Run again to resume.") from None
            raise InputError(
                f"{self.setting}: {self.address} is not a local path, nor a Hub dataset that can be opened "
                f"({first_line(error)}). Check its name, config and split, the network and HF_TOKEN."
            ) from None
