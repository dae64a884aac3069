"""Files under an s3:// address, with the same methods as a folder's."""

import os
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from handicate import s3
from handicate.errors import InputError
from handicate.progress import log
from handicate.records import digest
from handicate.store.folder import sole_holder

if TYPE_CHECKING:
    from obstore import PutMode

PROBE = ".conditional-writes"
T = TypeVar("T")


class Bucket:
    def __init__(self, address: str, reread: str | None = None) -> None:
        """`reread` names a file that is read all the time. It is downloaded only when it has changed."""
        bucket, prefix = s3.split(address)
        self.root = f"{s3.SCHEME}{bucket}/{prefix}".rstrip("/")
        self._client = s3.connect(self.root, prefix)
        self._patience = s3.patience_with(self.root)
        self._reread = reread
        self._remembered: dict[str, tuple[bytes, str]] = {}

    def _request(self, name: str, call: Callable[[], T]) -> T:
        return s3.request(f"{self.root}/{name}", call, self._patience)

    def _get(self, name: str) -> tuple[bytes | None, str | None]:
        """A file's contents and ETag."""
        from obstore.exceptions import NotModifiedError

        known = self._remembered.get(name)

        def get() -> tuple[bytes | None, str | None]:
            try:
                reply = self._client.get(name, options={"if_none_match": known[1]} if known else {})
            except NotModifiedError:
                assert known
                return known
            except FileNotFoundError as error:
                if s3.is_absent(error):
                    return None, None
                raise
            tag = reply.meta["e_tag"]
            data = bytes(reply.bytes())
            if tag and name == self._reread:
                self._remembered[name] = (data, tag)
            return data, tag

        return self._request(name, get)

    def _put_if(self, name: str, data: bytes, condition: "PutMode") -> bool:
        from obstore.exceptions import AlreadyExistsError, GenericError, PreconditionError

        def put() -> bool:
            with suppress(AlreadyExistsError, PreconditionError):
                # obstore sends no conditional write again on a broken connection. MinIO breaks one after each refusal.
                for _ in range(2):
                    with suppress(GenericError):
                        return bool(self._client.put(name, data, mode=condition))
                return bool(self._client.put(name, data, mode=condition))
            return False

        return self._request(name, put)

    def read(self, name: str) -> bytes | None:
        return self._get(name)[0]

    def write(self, name: str, data: bytes) -> None:
        self._request(name, lambda: self._client.put(name, data))

    def swap(self, name: str, expected: bytes | None, data: bytes) -> bool:
        """Write only if the file still holds `expected`."""
        current, tag = self._get(name)  # MinIO lets If-Match pass on a missing key, so that alone would not do
        if current != expected:
            return False
        # When a write lands and its reply is lost, the second try is refused.
        return self._put_if(name, data, "create" if current is None else {"e_tag": tag}) or self.read(name) == data

    def names(self, folder: str) -> list[str]:
        found = self._request(folder, lambda: self._client.list_with_delimiter(folder or None))
        paths = {*found["common_prefixes"], *(one["path"] for one in found["objects"])} - {folder}
        return sorted(path.rpartition("/")[2] for path in paths)

    def walk(self, folder: str = "") -> list[str]:
        """The full name of every file under a folder."""
        found = self._request(folder, lambda: self._client.list(folder or None).collect())
        return sorted(entry["path"] for entry in found if entry["path"] != folder)

    def delete(self, name: str) -> None:
        inside = self.walk(name)
        self._request(name, lambda: self._client.delete([*inside, name]))

    @contextmanager
    def presence(self) -> Iterator[str | None]:
        """The machine's name, if this is its only writer. The kernel ends the claim when a process dies."""
        self._check_conditions()
        temp = Path(tempfile.gettempdir())
        lock = temp / f"handicate-{digest(s3.endpoint(), self.root, os.environ.get('HOME'))[:16]}.lock"
        # Containers can share a host name and not this lock. They must not take each other for dead.
        reach = digest(str(lock), temp.stat().st_dev, temp.stat().st_ino)[:8]
        with sole_holder(lock) as alone:
            yield f"{socket.gethostname()}/{reach}" if alone else None

    def _check_conditions(self) -> None:
        """Some servers accept a conditional write and ignore its condition. Two writers would then both win."""
        versioned = self._request("", lambda: self._client.put(PROBE, b""))["version"] not in (None, "null")
        if self._put_if(PROBE, b"", "create") or self._put_if(PROBE, b"", {"e_tag": f'"{"0" * 32}"'}):
            raise InputError(f"{self.root}: this server ignores conditional writes. Upgrade it, or use a folder.")
        if versioned:
            log.warning("%s: the bucket keeps versions, so deleted raw data stays until they expire", self.root)
