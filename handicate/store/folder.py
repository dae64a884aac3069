"""Files in a local folder, by relative name. Every write is atomic and durable."""

import errno
import os
import shutil
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from handicate.errors import HandicateError

PARTIAL = ".partial"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class NoRoomError(HandicateError):
    """The disk or the quota is full."""


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def read(self, name: str) -> bytes | None:
        try:
            return (self.root / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, name: str, data: bytes) -> None:
        path = self.root / name
        partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}{PARTIAL}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        except OSError as error:
            is_full = error.errno in _NO_ROOM
            cure = "Make room" if is_full else "Mend that"
            raise (NoRoomError if is_full else HandicateError)(
                f"{path}: cannot be written ({error.strerror}). What was saved before is whole. "
                f"{cure}, then run the command again."
            ) from None
        finally:
            with suppress(OSError):
                partial.unlink()
        if os.name == "posix":  # the rename itself must survive a power cut
            directory = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(directory)
            finally:
                os.close(directory)

    def swap(self, name: str, expected: bytes | None, data: bytes) -> bool:
        """Write only if the file still holds `expected`."""
        from filelock import FileLock  # it imports asyncio, which readers need not wait for

        with FileLock(self.root / ".swap.lock"):
            if self.read(name) != expected:
                return False
            self.write(name, data)
            return True

    def names(self, folder: str) -> list[str]:
        path = self.root / folder
        return sorted(child.name for child in path.iterdir()) if path.is_dir() else []

    def walk(self, folder: str = "") -> list[str]:
        """The full name of every file under a folder."""
        found = (Path(parent, name) for parent, _, names in os.walk(self.root / folder) for name in names)
        return sorted(path.relative_to(self.root).as_posix() for path in found)

    def delete(self, name: str) -> None:
        path = self.root / name
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

    @contextmanager
    def presence(self) -> Iterator[str | None]:
        """The machine's name, if this is its only writer. The kernel ends the claim when a process dies."""
        self.root.mkdir(parents=True, exist_ok=True)
        with sole_holder(self.root / ".writer.lock") as alone:
            yield socket.gethostname() if alone else None


@contextmanager
def sole_holder(path: Path) -> Iterator[bool]:
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()
