"""Opening a file, on disk or on S3, packed with gzip or not."""

import gzip
import io
import zlib
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, TextIO

from handicate import s3
from handicate.errors import InputError, first_line

MAX_TEXT_BYTES = 256 << 20
MAX_UNPACKING = 100
"""How many times its own size a gzip file may unpack to. Text seldom passes 10."""
ALWAYS_UNPACKED = 8 << 20
"""So many bytes are unpacked whatever the file's size."""
File = Path | s3.Object


def is_packed(path: File) -> bool:
    return str(path).lower().endswith(".gz")


def ending(path: File) -> str:
    """The ending that says what a file holds: `.jsonl` for `part.jsonl.gz` too."""
    return PurePosixPath(str(path).lower().removesuffix(".gz")).suffix


def size(path: File) -> int:
    return path.stat().st_size if isinstance(path, Path) else path.size


class _Unpacked(io.RawIOBase):
    """The content of a gzip file, up to its limit."""

    def __init__(self, path: File, packed: BinaryIO) -> None:
        self._path = path
        self._packed = packed
        self._content = gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._content.readinto(buffer)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self._path}: not a whole gzip file ({first_line(error)}). Pack it again.") from None
        if self._content.tell() > max(ALWAYS_UNPACKED, MAX_UNPACKING * self._packed.tell()):
            raise InputError(f"{self._path}: unpacks to over {MAX_UNPACKING} times its size. Unpack it yourself.")
        return count

    def close(self) -> None:
        self._packed.close()
        super().close()


def open_bytes(path: File) -> BinaryIO:
    stream = path.open("rb") if isinstance(path, Path) else path.open()
    return io.BufferedReader(_Unpacked(path, stream)) if is_packed(path) else stream


def open_text(path: File, newline: str | None = None) -> TextIO:
    return io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", newline=newline)


def whole_bytes(path: File, limit: int, cure: str = "Split it") -> bytes:
    if size(path) <= limit:
        with open_bytes(path) as stream:
            data = stream.read((limit if is_packed(path) else size(path)) + 1)
        if len(data) <= limit:
            return data
    raise InputError(f"{path}: over {limit >> 20} MiB. {cure}.")


def whole_text(path: File, limit: int = MAX_TEXT_BYTES, cure: str = "Split it") -> str:
    """The file's text, with its line ends as on Unix."""
    data = io.BytesIO(whole_bytes(path, limit, cure))
    text = io.TextIOWrapper(data, encoding="utf-8-sig").read()
    refuse_nul(text, path)
    return text


def refuse_nul(text: str, path: File) -> None:
    if "\0" in text:
        raise InputError(f"{path}: has NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
