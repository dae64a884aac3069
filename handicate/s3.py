"""Reaching S3, or a server that speaks it. The endpoint and the credentials come from the AWS_* variables."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

from handicate.errors import HandicateError, InputError, first_line
from handicate.outages import AwayError, Patience, may_pass

if TYPE_CHECKING:
    from obstore.store import S3Store

SCHEME = "s3://"
RETRIES = 3
"""obstore's own, which are quick and silent. Longer outages are for `Patience`."""
T = TypeVar("T")
_ADDRESS = re.compile(r"s3://([\w.-]+)(?:/(.*?))?/*", re.ASCII)
_READ_BYTES = 4 << 20
_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and what the bucket's policy allows them"


class AccessError(InputError):
    """The bucket cannot be reached with these settings. That is no fault of a file in it."""


def split(address: str) -> tuple[str, str]:
    """The bucket, and the key or prefix in it."""
    if not (match := _ADDRESS.fullmatch(address)) or (match[2] and {"", ".", ".."} & set(match[2].split("/"))):
        raise InputError(f"{address.rpartition('@')[2]}: expected an address like s3://bucket/folder.")
    return match[1], match[2] or ""


def endpoint() -> str:
    """Empty for AWS itself."""
    return next(filter(None, map(os.environ.get, ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"))), "")


def connect(address: str, prefix: str = "") -> "S3Store":
    try:
        from obstore.store import S3Store
    except ImportError:
        raise InputError(f"{address}: S3 needs an extra. Run `pip install 'handicate[s3]'`.") from None

    # On these, obstore would panic, or the server would only say that the signature is wrong.
    if endpoint() and not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", endpoint()):
        raise InputError("AWS_ENDPOINT_URL must look like https://host:9000, with no credentials in it.")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        if re.search(r"^ |[^ -~]| $", os.environ.get(name, "")):
            raise InputError(f"{name} has a line break or another stray character. Set it again (`echo -n` adds none).")
    with reporting(address):
        return S3Store(
            split(address)[0],
            prefix=prefix or None,
            client_options={"allow_http": endpoint().startswith("http://"), "timeout": timedelta(minutes=2)},
            retry_config={"max_retries": RETRIES},
        )


@contextmanager
def reporting(place: str) -> Iterator[None]:
    """Turn obstore's errors into ours. A server's reply can quote the request's credentials, so only its code shows."""
    from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError

    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        text = str(error)
        code = re.search(r"<Code>(\w+)</Code>", text)
        status = re.search(r"status code: (\d+)", text)
        cause = code[1] if code else f"HTTP {status[1]}" if status else first_line(error).rpartition(" - ")[2]
        if cause == "NoSuchBucket":
            raise AccessError(f"{place}: no such bucket. Create it, or mend the address.") from None
        if isinstance(error, PermissionDeniedError | UnauthenticatedError) or (status and status[1] in ("401", "403")):
            raise AccessError(f"{place}: S3 refused access ({cause}). {_KEYS}.") from None
        if may_pass(int(status[1])) if status else _is_unanswered(text):
            raise AwayError(cause) from None
        raise HandicateError(
            f"{place}: S3 failed ({cause}). Check the server, AWS_ENDPOINT_URL, AWS_REGION and the credentials, "
            "then run again to resume."
        ) from None


def _is_unanswered(message: str) -> bool:
    return "HTTP error" in message


def patience_with(address: str) -> Patience:
    return Patience.with_storage(f"{address}: S3 at {endpoint() or 'AWS'}")


def request(place: str, call: Callable[[], T], patience: Patience | None = None) -> T:
    """Make a call of obstore's that is safe to repeat, and wait out any outage."""

    def once() -> T:
        with reporting(place):
            return call()

    return (patience or patience_with(place)).wait_out(once)


def is_absent(error: FileNotFoundError) -> bool:
    """obstore raises the same for a missing key as for a missing bucket."""
    return "NoSuchBucket" not in str(error)


@dataclass(frozen=True)
class Object:
    """A file on S3. It is read in ranges, so that no copy of it lands on a disk."""

    client: "S3Store"
    bucket: str
    key: str
    size: int
    etag: str | None
    """It changes whenever the content does."""

    def __str__(self) -> str:
        return f"{SCHEME}{self.bucket}/{self.key}"

    def open(self) -> BinaryIO:
        return io.BufferedReader(_Ranges(self), _READ_BYTES)


def objects(address: str) -> list[Object]:
    """The object at an address, or else those under it."""
    bucket, key = split(address)
    client = connect(address)

    def listing() -> list[Any]:
        if key and not address.endswith("/"):
            with suppress(FileNotFoundError):
                return [client.head(key)]
        return list(client.list(key or None).collect())

    found = request(address, listing)
    return sorted((Object(client, bucket, meta["path"], meta["size"], meta["e_tag"]) for meta in found), key=str)


class _Ranges(io.RawIOBase):
    def __init__(self, file: Object) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        end = min(self._position + len(buffer), self._file.size)
        if end <= self._position:
            return 0
        file = self._file
        data = request(str(file), lambda: file.client.get_range(file.key, start=self._position, end=end))
        buffer[: len(data)] = memoryview(data)
        self._position += len(data)
        return len(data)
