"""A judge behind an OpenAI-compatible server, such as vLLM or llama-server."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import openai

from handicate.config.schema import JudgeConfig
from handicate.errors import InputError
from handicate.progress import Advance, unseen
from handicate.rewards.judge.backend import Failed, from_labels, label_of

TOP_LOGPROBS = 20  # vLLM's cap
FIRST_BACKOFF_SECONDS = 0.5
CHARS_PER_TOKEN = 3  # a cautious estimate: only the server has the tokenizer
T = TypeVar("T")
Request = Callable[[openai.AsyncOpenAI], Awaitable[T | Failed]]


def _run_to_completion(coroutine: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run`, which also works in a notebook, whose thread already runs a loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, coroutine).result()
    return asyncio.run(coroutine)


class ServerJudge:
    """A `Backend` that sends its prompts to `judge.url`, several at a time, and retries those that fail."""

    def __init__(self, config: JudgeConfig, api_key: str | None) -> None:
        self.config = config
        self._api_key = api_key
        self.batch = 4 * config.concurrency
        self.served: dict[str, int | None] = {}
        """The server's models, each with its context length if the server gives it."""
        served = self._run([self._list_models])[0]
        if isinstance(served, Failed):
            raise InputError(
                f"judge.url: cannot reach a judge at {config.url}: {served.cause}. "
                "Start the server, mend the URL, or unset it to load the judge in process."
            )
        self.served = served
        self.context = served.get(config.model)

    @staticmethod
    async def _list_models(client: openai.AsyncOpenAI) -> dict[str, int | None]:
        listing = await client.models.list()
        return {model.id: getattr(model, "max_model_len", None) for model in listing.data}

    def _run(self, requests: Sequence[Request[T]], advance: Advance = unseen) -> list[T | Failed]:
        return _run_to_completion(self._send_all(requests, advance))

    async def _send_all(self, requests: Sequence[Request[T]], advance: Advance) -> list[T | Failed]:
        """Each request's result, in order, with at most `judge.concurrency` of them in flight."""
        slots = asyncio.Semaphore(self.config.concurrency)
        # An explicit key keeps the client from sending the user's OPENAI_API_KEY to this server.
        api_key = self._api_key or "none"
        async with openai.AsyncOpenAI(base_url=self.config.url, api_key=api_key, max_retries=0, timeout=None) as client:

            async def send(request: Request[T]) -> T | Failed:
                async with slots:
                    result = await self._retrying(request, client)
                advance(1)
                return result

            return await asyncio.gather(*map(send, requests))

    async def _retrying(self, request: Request[T], client: openai.AsyncOpenAI) -> T | Failed:
        """Send a request, and again with exponential backoff while it fails in a way that may pass."""
        for attempt in range(self.config.retries + 1):
            if attempt:
                await asyncio.sleep(FIRST_BACKOFF_SECONDS * 2 ** (attempt - 1))
            try:
                # The client's own timeout restarts with every byte, so a trickling server would never meet it.
                async with asyncio.timeout(self.config.timeout):
                    return await request(client)
            except TimeoutError:
                cause = f"no reply within judge.timeout ({self.config.timeout:g} s)"
            except openai.APIConnectionError:
                cause = "the connection failed"
            except openai.APIStatusError as error:  # its body may quote the prompt, so it is not shown
                cause = f"HTTP {error.status_code}{self._hint(error.status_code)}"
                if error.status_code < 500 and error.status_code not in (408, 429):
                    break
            except (openai.APIError, AttributeError, IndexError, TypeError, ValueError, OverflowError):
                cause = "the reply is not in OpenAI's format"
        return Failed(cause)

    def _hint(self, status: int) -> str:
        """What to do about an HTTP status, to follow it in a message."""
        if status in (401, 403):
            return f" (set {self.config.api_key_env} to the server's key)"
        if status == 404 and self.served:
            return f" (set judge.model to one that it serves: {', '.join(self.served)})"
        if status == 400:
            return " (the prompt may be longer than the server's context)"
        return ""

    async def _chat(self, client: openai.AsyncOpenAI, prompt: str, **options: Any) -> Any:
        reply = await client.chat.completions.create(
            model=self.config.model,
            # The server would read <|im_end|> and its like, spelled out in an answer, as the end of the turn.
            messages=[{"role": "user", "content": prompt.replace("<|", "< |")}],
            extra_body=self.config.extra_body,
            **options,
        )
        return reply.choices[0]

    async def _verdict(self, prompt: str, client: openai.AsyncOpenAI) -> float | Failed:
        choice = await self._chat(client, prompt, max_tokens=1, temperature=0, logprobs=True, top_logprobs=TOP_LOGPROBS)
        if choice.logprobs is None or not choice.logprobs.content:
            return Failed("the server returns no logprobs")
        top = choice.logprobs.content[0].top_logprobs
        yes = sum(math.exp(entry.logprob) for entry in top if label_of(entry.token) == "yes")
        no = sum(math.exp(entry.logprob) for entry in top if label_of(entry.token) == "no")
        return from_labels(yes, no)

    async def _reply(
        self, prompt: str, max_tokens: int, temperature: float, seed: int, client: openai.AsyncOpenAI
    ) -> str | Failed:
        room = self.context - len(prompt) // CHARS_PER_TOKEN if self.context else max_tokens
        limit = min(max_tokens, max(room, 16))
        choice = await self._chat(client, prompt, max_tokens=limit, temperature=temperature, seed=seed)
        if choice.message.content is None:
            return Failed("the reply has no text, as with a model that thinks first")
        return str(choice.message.content).strip()

    def verdicts(self, prompts: Sequence[str], advance: Advance = unseen) -> list[float | Failed]:
        return self._run([partial(self._verdict, prompt) for prompt in prompts], advance)

    def write(
        self, prompts: Sequence[str], max_tokens: int, temperature: float, seed: int, advance: Advance = unseen
    ) -> list[str | Failed]:
        requests = [
            partial(self._reply, prompt, max_tokens, temperature, seed + index) for index, prompt in enumerate(prompts)
        ]
        return self._run(requests, advance)
