"""A judge behind an OpenAI-compatible server, such as vLLM or llama-server."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import openai

from handicate.config.schema import JudgeConfig
from handicate.errors import HandicateError, InputError
from handicate.openai_servers import (
    NEWER_TOKEN_LIMIT,
    NO_CONNECTION,
    TOKEN_LIMIT,
    Trouble,
    model_cards,
    wants_newer_token_limit,
)
from handicate.outages import Patience
from handicate.progress import Advance, unseen
from handicate.rewards.judge.backend import CutOff, Failed, from_labels, label_of

TOP_LOGPROBS = 20  # vLLM's cap
FEWER_LOGPROBS = 5  # that of some hosted APIs
FIRST_BACKOFF_SECONDS = 0.5
CHARS_PER_TOKEN = 3  # a cautious estimate: only the server has the tokenizer
MALFORMED = Trouble("the reply is not in OpenAI's format", status=200)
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
    """A `Backend` that sends its prompts to `judge.url`, several at a time, and waits out the server's outages."""

    def __init__(self, config: JudgeConfig, api_key: str | None, *, is_known: bool = False) -> None:
        """`is_known` says that the URL has worked before. Otherwise a refused connection is taken for a wrong one."""
        self.config = config
        self.batch = 4 * config.concurrency
        self.is_chat = True
        self._api_key = api_key
        self._is_known = is_known
        self._patience = Patience(f"judge.url: the judge at {config.url}", config.patience, "judge.patience")
        self._token_limit = TOKEN_LIMIT
        self._top_logprobs: int | None = None
        """How many the server has accepted."""
        self.served: dict[str, int | None] = {}
        """The server's models, each with its context length if the server gives it."""
        served = self._run([self._list_models])[0]
        if isinstance(served, Failed):
            raise (HandicateError if served.may_pass else InputError)(
                f"judge.url: cannot reach a judge at {config.url}: {served.cause}. "
                "Start the server, mend the URL, or unset it to load the judge in process."
            )
        self._is_known = True
        self.served = served
        self.context = served.get(config.model)

    @staticmethod
    async def _list_models(client: openai.AsyncOpenAI) -> dict[str, int | None]:
        cards = model_cards(await client.get("/models", cast_to=object))
        return {name: card.get("max_model_len") for name, card in cards.items()}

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
        """Send a request until it succeeds. Only failures on a server that is up count towards `judge.retries`."""
        failures = 0
        while True:
            result = await self._try(request, client)
            if not isinstance(result, Trouble):
                self._patience.answered()
                return result
            is_wrong_url = result is NO_CONNECTION and not self._is_known
            if not is_wrong_url and await self._is_outage(result, client):
                await asyncio.sleep(self._patience.pause(result.cause, result.asked_pause))
                continue
            self._patience.answered()
            if failures == self.config.retries or not (result.may_pass or result is MALFORMED):
                return Failed(result.cause + self._hint(result.status), result.may_pass and not is_wrong_url)
            await asyncio.sleep(FIRST_BACKOFF_SECONDS * 2**failures)
            failures += 1

    async def _try(self, request: Request[T], client: openai.AsyncOpenAI) -> T | Failed | Trouble:
        try:
            # The client's own timeout restarts with every byte, so a trickling server would never meet it.
            async with asyncio.timeout(self.config.timeout):
                return await request(client)
        except TimeoutError:
            return Trouble(f"no reply within judge.timeout, {self.config.timeout:g} s")
        except (openai.APIConnectionError, openai.APIStatusError) as error:
            return Trouble.of(error)
        except (openai.APIError, AttributeError, LookupError, TypeError, ValueError, OverflowError):
            return MALFORMED

    async def _is_outage(self, trouble: Trouble, client: openai.AsyncOpenAI) -> bool:
        """Whether the server fails even a trivial request. If not, the fault lies with the one that failed."""
        if trouble.asks_to_wait or not trouble.may_pass:
            return trouble.asks_to_wait
        trivial = await self._try(partial(self._chat, prompt="Hello", limit=1), client)
        return isinstance(trivial, Trouble) and trivial.may_pass

    def _hint(self, status: int | None) -> str:
        """What to do about an HTTP status, to follow it in a message."""
        if status in (401, 403):
            mesh = ", or let this client through any service mesh before it" if status == 403 else ""
            return f" (set {self.config.api_key_env} to the server's key{mesh})"
        if status == 404 and self.served:
            return f" (set judge.model to one that it serves: {', '.join(self.served)})"
        if status == 400:
            return " (the prompt may be longer than the server's context)"
        return ""

    async def _chat(self, client: openai.AsyncOpenAI, prompt: str, limit: int, **options: Any) -> Any:
        """The first choice of the server's reply, with at most `limit` tokens."""

        async def create(limit_name: str) -> Any:
            # The server would read <|im_end|> and its like, spelled out in an answer, as the end of the turn.
            messages: Any = [{"role": "user", "content": prompt.replace("<|", "< |")}]
            settings: dict[str, Any] = options | {limit_name: limit, "extra_body": self.config.extra_body}
            reply = await client.chat.completions.create(model=self.config.model, messages=messages, **settings)
            self._token_limit = limit_name
            return reply.choices[0]

        limit_name = self._token_limit
        try:
            return await create(limit_name)
        except openai.APIStatusError as error:
            if limit_name == NEWER_TOKEN_LIMIT or not wants_newer_token_limit(error):
                raise
        return await create(NEWER_TOKEN_LIMIT)

    async def _first_token(self, client: openai.AsyncOpenAI, prompt: str) -> Any:
        """A reply of one token, with as many of its alternatives as the server allows."""

        async def ask(count: int) -> Any:
            choice = await self._chat(client, prompt, 1, temperature=0, logprobs=True, top_logprobs=count)
            self._top_logprobs = count
            return choice

        if self._top_logprobs:
            return await ask(self._top_logprobs)
        try:
            return await ask(TOP_LOGPROBS)
        except (openai.BadRequestError, openai.UnprocessableEntityError):  # no two servers word their cap alike
            return await ask(FEWER_LOGPROBS)

    async def _verdict(self, prompt: str, client: openai.AsyncOpenAI) -> float | Failed:
        choice = await self._first_token(client, prompt)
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
        choice = await self._chat(client, prompt, limit, temperature=temperature, seed=seed)
        if choice.message.content is None:
            return Failed("the reply has no text, as with a model that thinks first")
        text = str(choice.message.content).strip()
        return CutOff(text) if choice.finish_reason == "length" else text

    def verdicts(self, prompts: Sequence[str], advance: Advance = unseen) -> list[float | Failed]:
        return self._run([partial(self._verdict, prompt) for prompt in prompts], advance)

    def write(
        self, prompts: Sequence[str], max_tokens: int, temperature: float, seed: int, advance: Advance = unseen
    ) -> list[str | Failed]:
        requests = [
            partial(self._reply, prompt, max_tokens, temperature, seed + index) for index, prompt in enumerate(prompts)
        ]
        return self._run(requests, advance)
