"""A model behind an OpenAI-compatible server, playing through the server's own tool calling."""

import json
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import openai
from pydantic import ValidationError

from handicate.agents.transcript import ONE_CALL, Transcript
from handicate.config.schema import EnvironmentConfig, PolicyConfig
from handicate.environment import Call, Environment, Malformed
from handicate.errors import HandicateError, InputError, first_line
from handicate.openai_servers import (
    NEWER_TOKEN_LIMIT,
    NO_CONNECTION,
    TOKEN_LIMIT,
    Trouble,
    model_cards,
    wants_newer_token_limit,
)
from handicate.outages import Patience
from handicate.progress import track
from handicate.records import Case, Task

CONCURRENCY = 8
TIMEOUT_SECONDS = 120
CHARS_PER_TOKEN = 2
"""A low guess, for a tool's output that the server has yet to count."""


class _Server:
    """One model's chat completions. It waits out an outage, since a failed call must not pass for a failed episode."""

    def __init__(self, client: openai.OpenAI, model: str) -> None:
        """Without a `model`, it is the first that the server lists."""
        self.client = client
        self.place = f"--agent: {client.base_url}"
        self.abandoned = threading.Event()
        self._patience = Patience(self.place, PolicyConfig().patience, "the patience")
        self._has_answered = False
        self._token_limit = TOKEN_LIMIT
        try:
            self.model = model or next(
                iter(model_cards(self._patiently(lambda: client.get("/models", cast_to=object))))
            )
        except (openai.OpenAIError, StopIteration, LookupError, TypeError) as error:
            raise InputError(f"{self.place} lists no model ({first_line(error)}). Check the URL.") from None

    def _patiently(self, call: Callable[[], Any]) -> Any:
        while True:
            try:
                reply = call()
            except (openai.APIConnectionError, openai.APIStatusError) as error:
                trouble = Trouble.of(error)
                is_wrong_url = trouble is NO_CONNECTION and not self._has_answered
                if is_wrong_url or not trouble.may_pass:
                    raise
                if self.abandoned.wait(self._patience.pause(trouble.cause, trouble.asked_pause)):
                    raise
            else:
                self._has_answered = True
                self._patience.answered()
                return reply

    def _create(self, limit: int, options: dict[str, Any]) -> Any:
        create = partial(self.client.chat.completions.create, model=self.model, temperature=0, **options)
        try:
            return create(**{self._token_limit: limit})
        except openai.APIStatusError as error:
            if not wants_newer_token_limit(error):
                raise
        reply = create(**{NEWER_TOKEN_LIMIT: limit})
        self._token_limit = NEWER_TOKEN_LIMIT
        return reply

    def chat(self, case: Case, limit: int, **options: Any) -> Any:
        """A reply of at most `limit` tokens, which is known to hold a message."""
        try:
            reply = self._patiently(partial(self._create, limit, options))
        except openai.OpenAIError as error:
            raise HandicateError(
                f"{self.place} failed on {case.id} ({first_line(error)}). Is its tool calling on?"
            ) from None
        choices = getattr(reply, "choices", None)
        if not (isinstance(choices, list) and choices and getattr(choices[0], "message", None)):
            cause = first_line(Exception(getattr(reply, "error", None) or "it is not in OpenAI's format"))
            raise HandicateError(f"{self.place} replied to {case.id} with no message ({cause}). Its log may say more.")
        return reply


def play_served(
    url: str, environment: Environment, cases: Sequence[Case], config: EnvironmentConfig
) -> list[Transcript]:
    """Have the model at `url` play each case.

    The model is named after a `#`, and is otherwise the first that the server lists.
    """
    address, _, model = url.partition("#")
    # An explicit key keeps the client from sending the user's OPENAI_API_KEY to this server.
    key = os.environ.get("HANDICATE_POLICY_API_KEY") or "none"
    with openai.OpenAI(base_url=_base_url(address), api_key=key, timeout=TIMEOUT_SECONDS, max_retries=0) as client:
        server = _Server(client, model)
        width = min(CONCURRENCY, getattr(environment, "side_by_side", CONCURRENCY))
        with ThreadPoolExecutor(width) as pool, track("playing", len(cases)) as advance:
            episodes = []
            try:
                for episode in pool.map(lambda case: _play(server, environment, case, config), cases):
                    episodes.append(episode)
                    advance(1)
            finally:
                server.abandoned.set()
            return episodes


def _base_url(address: str) -> str | None:
    """The address, checked and normalised as `policy.url` is."""
    try:
        return PolicyConfig(url=address).url
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"--agent: the URL {problem}.") from None


def _play(server: _Server, environment: Environment, case: Case, config: EnvironmentConfig) -> Transcript:
    """Play one episode, until it is over or out of turns or tokens."""
    transcript = Transcript.start(environment, Task.for_case(case), config.max_turns)
    tools = [tool.schema() for tool in environment.tools]
    messages: list[Any] = [
        {"role": "system", "content": environment.instructions},
        {"role": "user", "content": transcript.episode.prompt},
    ]
    for _ in range(config.max_turns):
        reply = server.chat(case, config.turn_tokens, messages=messages, tools=tools)
        message = reply.choices[0].message
        calls: list[Any] = list(message.tool_calls or ())
        call = _read(calls[0]) if len(calls) == 1 else ONE_CALL
        observation = transcript.step(call)
        if isinstance(call, Call):
            tool_call = calls[0].model_dump(exclude_none=True, exclude={"function"})
            tool_call["function"] = {"name": call.name, "arguments": json.dumps(call.arguments)}
            messages.append({"role": "assistant", "content": "", "tool_calls": [tool_call]})
            messages.append({"role": "tool", "tool_call_id": calls[0].id, "content": observation})
        else:
            messages.append({"role": "assistant", "content": message.content or ""})
            messages.append({"role": "user", "content": observation})
        if transcript.over:
            break
        needed = len(observation) // CHARS_PER_TOKEN + config.turn_tokens
        if reply.usage and reply.usage.total_tokens + needed > config.max_tokens:
            break
    transcript.finish()
    return transcript


def _read(tool_call: Any) -> Call | Malformed:
    """The call in an OpenAI tool call. Its arguments should be JSON text, but some servers give the object."""
    function = getattr(tool_call, "function", None)
    name = getattr(function, "name", None)
    if not isinstance(name, str) or not name:
        return Malformed("Name the tool that you call.")
    arguments = getattr(function, "arguments", None) or {}
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    return Call(name, arguments) if isinstance(arguments, dict) else Malformed("Give the arguments as JSON.")
