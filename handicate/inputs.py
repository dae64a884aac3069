"""What a piece of work depends on, and the hash that changes when any of it does."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from handicate import s3
from handicate.config import Config
from handicate.records import digest

File = Path | s3.Object


@dataclass(frozen=True)
class Inputs:
    """The settings and files that a result depends on. Join them with `|`."""

    settings: frozenset[str] = frozenset()
    """Dotted keys, such as `train.steps`. The name of a section stands for all of its keys."""
    files: tuple[File, ...] = ()
    values: tuple[object, ...] = ()
    """Anything else, as JSON values."""

    @classmethod
    def of(cls, *settings: str, files: Iterable[File] = (), values: Iterable[object] = ()) -> "Inputs":
        return cls(frozenset(settings), tuple(files), tuple(values))

    @classmethod
    def joined(cls, parts: Iterable["Inputs"]) -> "Inputs":
        whole = cls()
        for part in parts:
            whole |= part
        return whole

    def __or__(self, other: "Inputs") -> "Inputs":
        return Inputs(self.settings | other.settings, self.files + other.files, self.values + other.values)

    def digest(self, config: Config) -> str:
        """Hash the settings' values and the files' contents."""
        everything = config.model_dump(mode="json")
        settings = {}
        for key in self.settings:
            section, _, name = key.partition(".")
            settings[key] = everything[section][name] if name else everything[section]
        return digest(settings, [_content_digest(file) for file in self.files], self.values)


def files_at(path: str | None) -> list[Path]:
    """A local file, or those directly inside a local folder. None for a name on the Hub."""
    if path is None or not Path(path).is_absolute():
        return []
    return [file for file in (Path(path), *sorted(Path(path).glob("[!.]*"))) if file.is_file()]


def _content_digest(file: File) -> str | None:
    if isinstance(file, s3.Object):
        return file.etag
    status = file.stat()
    return _hash_file(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=100_000)
def _hash_file(file: Path, *version: int) -> str:
    """Read a file once for each `version`, so that a large corpus is not read through in every round."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
