"""The HTTP server before vLLM. It turns the stable name into the champion's, and hides the rest of vLLM's API."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from aiohttp import web

from handicate.errors import HandicateError
from handicate.progress import log
from handicate.serving.follower import Follower, Served

MAX_REQUEST_BYTES = 16 << 20
DRAIN_SECONDS = 60
TURN_SECONDS = 0.02


def for_champion(body: dict[str, Any], served: Served, *, adds_system_prompt: bool) -> dict[str, Any]:
    """A request as vLLM is to get it. A chat with no system prompt gets the one that the champion was gated with."""
    changed = body | {"model": served.model}
    messages = body.get("messages")
    if adds_system_prompt and served.system_prompt and isinstance(messages, list):
        roles = [message.get("role") for message in messages if isinstance(message, dict)]
        if "system" not in roles and "developer" not in roles:
            changed["messages"] = [{"role": "system", "content": served.system_prompt}, *messages]
    return changed


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message, "code": status}}, status=status)


class Proxy:
    _session: aiohttp.ClientSession

    def __init__(self, follower: Follower, vllm_url: str, poll_seconds: float, *, adds_system_prompt: bool) -> None:
        self._follower = follower
        self._url = vllm_url.rstrip("/").removesuffix("/v1")
        self._poll_seconds = poll_seconds
        self._adds_system_prompt = adds_system_prompt

    def run(self, host: str, port: int) -> None:
        """Serve until SIGTERM or SIGINT, and then let the open requests end."""
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.cleanup_ctx.append(self._lifetime)
        app.add_routes(
            [
                web.post("/v1/chat/completions", self._complete),
                web.post("/v1/completions", self._complete),
                web.get("/v1/models", self._models),
                web.get("/ready", self._ready),
                web.get("/health", self._forward),
                web.get("/metrics", self._forward),
            ]
        )
        # With handler_cancellation, a client that hangs up also ends its generation.
        options: dict[str, Any] = {"shutdown_timeout": DRAIN_SECONDS, "handler_cancellation": True}
        web.run_app(app, host=host or None, port=port, access_log=None, print=None, **options)

    async def _lifetime(self, _: web.Application) -> AsyncIterator[None]:
        # A kept connection can be closed by vLLM just as it is used again, which would fail a request.
        connector = aiohttp.TCPConnector(limit=0, force_close=True)
        timeout = aiohttp.ClientTimeout(total=None, connect=30)
        async with aiohttp.ClientSession(connector=connector, timeout=timeout) as self._session:
            following = asyncio.create_task(self._follow())
            yield
            following.cancel()

    async def _follow(self) -> None:
        last_trouble = None
        while True:
            trouble = None
            try:
                await asyncio.to_thread(self._follower.catch_up)
            except (HandicateError, OSError) as error:
                trouble = str(error)
            except Exception:  # the next look may go better, and requests go on meanwhile
                log.exception("Following the champion failed")
            if trouble and trouble != last_trouble:
                log.warning("%s This is tried again every %g s.", trouble, self._poll_seconds)
            last_trouble = trouble
            await asyncio.sleep(self._poll_seconds)

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        try:
            body = json.loads(await request.read())
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            return _error(400, "The request must be a JSON object.")
        name = self._follower.name
        if body.get("model") not in (name, None):
            return _error(404, f"This server has one model: {name}.")
        while True:
            with self._follower.champion() as served:
                if served is None:
                    return _error(503, "The champion is not loaded yet.")
                if not self._follower.would_mix(served):
                    changed = for_champion(body, served, adds_system_prompt=self._adds_system_prompt)
                    return await self._forward(request, changed)
            await asyncio.sleep(TURN_SECONDS)

    async def _forward(self, request: web.Request, body: dict[str, Any] | None = None) -> web.StreamResponse:
        try:
            reply = await self._ask(request, request.path, body)
        except aiohttp.ClientError:
            return _error(502, "vLLM does not answer.")
        async with reply:
            response = web.StreamResponse(status=reply.status)
            response.content_type = reply.content_type
            await response.prepare(request)
            async for chunk in reply.content.iter_any():
                await response.write(chunk)
            await response.write_eof()
        return response

    async def _ask(self, request: web.Request, path: str, body: Any = None) -> aiohttp.ClientResponse:
        """vLLM checks the caller's key, so this server needs no check of its own."""
        headers = {name: request.headers[name] for name in ("Authorization",) if name in request.headers}
        return await self._session.request(
            "GET" if body is None else "POST", self._url + path, json=body, headers=headers
        )

    async def _status_of(self, request: web.Request, path: str) -> int:
        try:
            async with await self._ask(request, path) as reply:
                return reply.status
        except aiohttp.ClientError:
            return 502

    async def _models(self, request: web.Request) -> web.Response:
        status = await self._status_of(request, "/v1/models")
        if status != 200:
            return _error(status, "vLLM refuses the key." if status == 401 else "vLLM does not answer.")
        card = {"id": self._follower.name, "object": "model", "created": 0, "owned_by": "handicate"}
        return web.json_response({"object": "list", "data": [card]})

    async def _ready(self, request: web.Request) -> web.Response:
        served = self._follower.current
        if served is None or await self._status_of(request, "/health") != 200:
            return _error(503, "The champion is not loaded.")
        return web.json_response({"round": served.round, "adapter": served.adapter})
