"""A model behind an OpenAI-compatible server, playing through the server's own tool calling."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import openai
from pydantic import ValidationError

from handicate.agents.transcript import ONE_CALL, Transcript
from handicate.config.schema import EnvironmentConfig, PolicyConfig
from handicate.environment import Call, Environment, Episode, Malformed
from handicate.errors import HandicateError, InputError, first_line
from handicate.progress import track
from handicate.records import Case, Task

CONCURRENCY = 8
TIMEOUT_SECONDS = 120


def play_served(url: str, environment: Environment, cases: Sequence[Case], config: EnvironmentConfig) -> list[Episode]:
    """Have the model at `url` play each case.

    The model is named after a `#`, and is otherwise the first that the server lists.
    """
    address, _, model = url.partition("#")
    root = _base_url(address)
    # An explicit key keeps the client from sending the user's OPENAI_API_KEY to this server.
    key = os.environ.get("HANDICATE_POLICY_API_KEY") or "none"
    with openai.OpenAI(base_url=root, api_key=key, timeout=TIMEOUT_SECONDS) as client:
        try:
            model = model or client.models.list().data[0].id
        except (openai.OpenAIError, IndexError, TypeError, AttributeError) as error:
            raise InputError(f"--agent: no model answers at {root} ({first_line(error)}). Check the URL.") from None
        with ThreadPoolExecutor(CONCURRENCY) as pool, track("playing", len(cases)) as advance:
            episodes = []
            for episode in pool.map(lambda case: _play(client, model, environment, case, config), cases):
                episodes.append(episode)
                advance(1)
            return episodes


def _base_url(address: str) -> str | None:
    """The address, checked and normalised as `policy.url` is."""
    try:
        return PolicyConfig(url=address).url
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"--agent: the URL {problem}.") from None


def _play(
    client: openai.OpenAI, model: str, environment: Environment, case: Case, config: EnvironmentConfig
) -> Episode:
    """Play one episode, until it is over or out of turns or tokens."""
    transcript = Transcript.start(environment, Task.for_case(case), config.max_turns)
    tools = [tool.schema() for tool in environment.tools]
    messages: list[Any] = [
        {"role": "system", "content": environment.instructions},
        {"role": "user", "content": transcript.episode.prompt},
    ]
    for _ in range(config.max_turns):
        try:
            reply = client.chat.completions.create(
                model=model, messages=messages, tools=tools, temperature=0, max_tokens=config.turn_tokens
            )
        except openai.OpenAIError as error:  # a failed call must not pass for a failed episode
            raise HandicateError(
                f"--agent: {client.base_url} failed on {case.id} ({first_line(error)}). Is its tool calling on?"
            ) from None
        message = reply.choices[0].message
        calls: list[Any] = list(message.tool_calls or ())
        call = _read(calls[0].function) if len(calls) == 1 else ONE_CALL
        observation = transcript.step(call)
        if isinstance(call, Call):
            tool_call = calls[0].model_dump(exclude_none=True)
            messages.append({"role": "assistant", "content": "", "tool_calls": [tool_call]})
            messages.append({"role": "tool", "tool_call_id": calls[0].id, "content": observation})
        else:
            messages.append({"role": "assistant", "content": message.content or ""})
            messages.append({"role": "user", "content": observation})
        if transcript.over:
            break
        if reply.usage and reply.usage.total_tokens + config.turn_tokens > config.max_tokens:
            break
    return transcript.episode


def _read(function: Any) -> Call | Malformed:
    """The call in the `function` of an OpenAI tool call."""
    try:
        arguments = json.loads(function.arguments or "{}")
    except ValueError:
        arguments = None
    return Call(function.name, arguments) if isinstance(arguments, dict) else Malformed("Give the arguments as JSON.")
