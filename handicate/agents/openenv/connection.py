"""Talking to an OpenEnv server. Each WebSocket has an environment of its own there."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx2
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import connect

from handicate.errors import HandicateError, InputError, first_line
from handicate.outages import AwayError, may_pass

TIMEOUT_SECONDS = 120
MAX_MESSAGE_BYTES = 16 << 20
_NO_SESSION = ("FACTORY_ERROR", "SESSION_ERROR")


class RefusedError(HandicateError):
    """The server would not take a message, and the connection goes on."""


def action_schema(url: str) -> dict[str, Any]:
    """The JSON schema of the server's actions. Raises AwayError while it is down."""
    try:
        response = httpx2.get(f"{url}/schema", timeout=TIMEOUT_SECONDS)
    except httpx2.TransportError as error:
        raise AwayError(first_line(error)) from None
    if may_pass(response.status_code):
        raise AwayError(f"HTTP {response.status_code}")
    try:
        return dict(response.json()["action"])
    except (ValueError, LookupError, TypeError):
        raise InputError(f"environment.url: {url}/schema has no `action`. Is this an OpenEnv server?") from None


class Connection:
    """One session. Every method raises AwayError if the server is down or full."""

    def __init__(self, url: str) -> None:
        self._place = f"environment.url: {url}"
        address = f"ws{url.removeprefix('http')}/ws"
        try:
            self._socket = connect(address, open_timeout=TIMEOUT_SECONDS, max_size=MAX_MESSAGE_BYTES, ping_timeout=None)
        except InvalidStatus as error:
            if may_pass(error.response.status_code):
                raise AwayError(first_line(error)) from None
            raise InputError(f"{self._place} refuses a WebSocket at /ws ({first_line(error)}).") from None
        except (OSError, WebSocketException) as error:
            raise AwayError(first_line(error)) from None

    def ask(self, kind: str, data: Mapping[str, Any]) -> dict[str, Any]:
        """Send a `reset` or a `step`, and return the observation's data."""
        try:
            with suppress(WebSocketException):  # a full server says so and hangs up, so read first
                self._socket.send(json.dumps({"type": kind, "data": dict(data)}))
            reply = json.loads(self._socket.recv(TIMEOUT_SECONDS))
            reply_kind, answer = reply["type"], dict(reply["data"])
        except (OSError, WebSocketException) as error:
            raise AwayError(first_line(error)) from None
        except (ValueError, LookupError, TypeError):
            raise HandicateError(f"{self._place} sent something that is not an OpenEnv message.") from None
        if reply_kind != "error":
            return answer
        if answer.get("code") == "CAPACITY_REACHED":
            raise AwayError("it has no free connection. Is `connections` above its limit?")
        if answer.get("code") in _NO_SESSION:
            raise HandicateError(f"{self._place} cannot start an environment: {str(answer.get('message'))[:200]}")
        raise RefusedError(_refusal(answer))

    def close(self) -> None:
        """End the session. The server hangs up once it has freed its place, so wait for that."""
        with suppress(OSError, WebSocketException):
            self._socket.send(json.dumps({"type": "close"}))
            self._socket.recv(TIMEOUT_SECONDS)
        self._socket.close()


def _refusal(answer: Mapping[str, Any]) -> str:
    details = [
        f"{'.'.join(map(str, error.get('loc', ())))}: {error.get('msg')}"
        for error in answer.get("errors") or ()
        if isinstance(error, dict)
    ]
    return "; ".join(details) or str(answer.get("message"))
