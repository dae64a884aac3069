"""An environment behind OpenEnv's WebSocket and its three pages."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from importlib.metadata import version
from typing import Any

from aiohttp import WSMsgType, web

from handicate.agents.openenv.session import Action, Session, error
from handicate.environment import Environment
from handicate.errors import InputError
from handicate.progress import log

MAX_MESSAGE_BYTES = 1 << 20
HEARTBEAT_SECONDS = 600
_TEXT = {"type": "string"}
_SCHEMA = {
    "action": Action.model_json_schema(),
    "observation": {
        "type": "object",
        "properties": {"prompt": _TEXT, "tools": {"type": "array"}, "tool_name": _TEXT, "result": _TEXT},
    },
    "state": {"type": "object", "properties": {"episode_id": _TEXT, "step_count": {"type": "integer"}}},
}


class Server:
    def __init__(self, environment: Environment, name: str, max_turns: int, connections: int) -> None:
        self._environment = environment
        self._name = name
        self._max_turns = max_turns
        self._limit = min(connections, getattr(environment, "side_by_side", connections))
        self._sockets: set[web.WebSocketResponse] = set()

    def run(self, host: str, port: int) -> None:
        """Serve until SIGTERM or SIGINT."""
        about = {"name": self._name, "description": self._environment.instructions, "version": version("handicate")}
        app = web.Application()
        app.add_routes(
            [
                web.get("/ws", self._connect),
                web.get("/health", _page({"status": "healthy"})),
                web.get("/schema", _page(_SCHEMA)),
                web.get("/metadata", _page(about)),
            ]
        )
        app.on_shutdown.append(self._hang_up)
        try:
            web.run_app(app, host=host or None, port=port, access_log=None, print=self._announce)
        except OSError as failure:
            raise InputError(f"Cannot listen on {host}:{port} ({failure.strerror}). Change --host or --port.") from None

    def _announce(self, banner: str) -> None:
        log.info("%s", banner.splitlines()[0].strip("= "))

    async def _hang_up(self, _: web.Application) -> None:
        await asyncio.gather(*(socket.close() for socket in list(self._sockets)))

    async def _connect(self, request: web.Request) -> web.WebSocketResponse:
        if "Origin" in request.headers:  # any web page can open a WebSocket to loopback
            raise web.HTTPForbidden(text="This server is not for browsers.")
        socket = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES, heartbeat=HEARTBEAT_SECONDS)
        await socket.prepare(request)
        if len(self._sockets) >= self._limit:
            await socket.send_json(error("CAPACITY_REACHED", f"All {self._limit} connections are in use."))
        else:
            self._sockets.add(socket)
            try:
                await self._converse(socket)
            finally:
                self._sockets.discard(socket)
        await socket.close()
        return socket

    async def _converse(self, socket: web.WebSocketResponse) -> None:
        with closing(Session(self._environment, self._max_turns)) as session:
            async for frame in socket:
                reply = session.answer(frame.data if frame.type == WSMsgType.TEXT else "")
                if reply is None:
                    return
                await socket.send_json(reply)


def _page(content: dict[str, Any]) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handle(_: web.Request) -> web.Response:
        return web.json_response(content)

    return handle
