"""The few calls that rollouts make to a vLLM server. Prompts and completions travel as token ids."""

import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any

import httpx2

from handicate.errors import HandicateError, InputError, first_line
from handicate.models.sampling import Sampling
from handicate.outages import Patience, away_by

KEY_VARIABLE = "HANDICATE_POLICY_API_KEY"
DEADLINE_SECONDS = 900
MAX_TEMPERATURE = 2.0
_LORA_FLAGS = "--enable-lora, and a --max-lora-rank of at least train.lora_r, or twice that for a mixture of experts."
CURES = {
    ("/v1/load_lora_adapter", 400): f"Start it with {_LORA_FLAGS}",
    ("/v1/load_lora_adapter", 404): (
        "Start it with VLLM_ALLOW_RUNTIME_LORA_UPDATING=1, and keep adapters in a folder that it sees too "
        "(policy.adapter_dir, or --adapter-dir)."
    ),
    ("/v1/load_lora_adapter", 500): f"It needs {_LORA_FLAGS}",
    ("/v1/completions", 400): "It must be vLLM 0.35. Its log says what it refused.",
    ("/v1/completions", 404): "It keeps losing the adapter, as it would with several replicas. Run only one.",
}
"""What the user can do about a failed call, by its path and HTTP status."""


class AdapterLostError(HandicateError):
    """The server does not know an adapter that it was given, as after a restart."""


class RefusedError(HandicateError):
    """The server answered a call with a failure."""


def request(adapter: str, prompt: list[int], sampling: Sampling, seed: int, stops: Collection[int]) -> dict[str, Any]:
    """The body of a call to /v1/completions."""
    return {
        "model": adapter,
        "prompt": prompt,
        "max_tokens": sampling.max_tokens,
        "n": sampling.samples if sampling.temperature else 1,  # vLLM refuses to repeat a greedy answer
        "seed": seed,
        "temperature": sampling.temperature,
        # What is left out here comes from the model's own defaults, which would make GRPO off-policy.
        "top_k": sampling.top_k or 0,
        "top_p": 1.0,
        "min_p": sampling.min_p,
        "repetition_penalty": 1.0,
        "presence_penalty": 0.0,
        "frequency_penalty": 0.0,
        "ignore_eos": True,  # only `stops` end an answer, as they do with transformers
        "stop_token_ids": sorted(stops),
        "return_token_ids": True,
    }


class Client:
    """The HTTP client of one server, at a URL or on a Unix socket. `place` names the server in errors."""

    def __init__(
        self, place: str, url: str, key: str | None = None, socket: Path | None = None, patience: float = 0
    ) -> None:
        """It waits out an outage of up to `patience` seconds."""
        self.place = place
        self._patience = Patience(place, patience, "policy.patience")
        self._has_answered = False
        self._context: int | None = None
        """The server's --max-model-len, once it has been described."""
        # A kept connection can be closed by the server just as it is used again.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        self._http = httpx2.Client(
            base_url=url.rstrip("/").removesuffix("/v1"),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx2.Timeout(DEADLINE_SECONDS, connect=30),
            limits=limits,
            transport=httpx2.HTTPTransport(uds=str(socket), limits=limits) if socket else None,
        )

    def _send(self, path: str, body: Any, timeout: Any, abandoned: threading.Event) -> httpx2.Response:
        """POST the body, or GET if there is none. While the server is away, wait and send it again."""
        while True:
            waits = self._patience.seconds > 0 and not abandoned.is_set()
            try:
                reply = self._http.request("GET" if body is None else "POST", path, json=body, timeout=timeout)
            except httpx2.HTTPError as error:
                if not (waits and self._has_answered):  # one that has never answered may have the wrong address
                    raise HandicateError(
                        f"{self.place} gave no reply to {path} ({first_line(error)}). See that it is up, and run again."
                    ) from None
                abandoned.wait(self._patience.pause(first_line(error)))
                continue
            self._has_answered = True
            away = away_by(reply)
            if not (waits and away) or (path, reply.status_code) in CURES:
                self._patience.answered()
                return reply
            abandoned.wait(self._patience.pause(str(away), away.asked))

    def _call(
        self,
        path: str,
        body: Any = None,
        timeout: Any = httpx2.USE_CLIENT_DEFAULT,
        abandoned: threading.Event | None = None,
    ) -> httpx2.Response:
        """A successful reply, or an error that names its cure. Setting `abandoned` ends any wait for the server."""
        reply = self._send(path, body, timeout, abandoned or threading.Event())
        if reply.status_code in (401, 403):
            raise InputError(f"{self.place} refuses the key. Set {KEY_VARIABLE} to the server's.")
        if not reply.is_success:  # its body may quote the prompt, so it is not shown
            cure = CURES.get((path, reply.status_code), "It must be vLLM 0.35. Its log may say more.")
            failure = AdapterLostError if (path, reply.status_code) == ("/v1/completions", 404) else RefusedError
            raise failure(f"{self.place} answered {path} with HTTP {reply.status_code}. {cure}")
        return reply

    def _not_vllm(self) -> HandicateError:
        return HandicateError(f"{self.place} does not reply as vLLM 0.35 does. Give the address of such a server.")

    def describe(self) -> tuple[str, set[str]]:
        """The server's version, and the names of its base model."""
        try:
            cards = self._call("/v1/models", timeout=30).json()["data"]
            base_cards = [card for card in cards if not card.get("parent")]
            names = {card[field] for card in base_cards for field in ("id", "root")}
            self._context = base_cards[0].get("max_model_len") if base_cards else None
            version = self._call("/version", timeout=30).json()["version"]
            return str(version), names - {None}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._not_vllm() from None

    def models(self) -> tuple[str, set[str]]:
        """The name that requests give the base model, and those of the loaded adapters."""
        try:
            cards = self._call("/v1/models", timeout=30).json()["data"]
            base_names = [card["id"] for card in cards if not card.get("parent")]
            return base_names[0], {card["id"] for card in cards if card.get("parent")}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._not_vllm() from None

    def check_serves(self, model: str) -> str:
        """See that the server has this model, and return its version."""
        version, served = self.describe()
        if model not in served:
            raise InputError(
                f"{self.place} serves {', '.join(sorted(served)) or 'no model'}, not {model}. "
                "Start it with policy.model."
            )
        return version

    def load(self, name: str, folder: Path, *, experts: bool = False) -> None:
        """Load an adapter, unless another process has loaded one of this name. `experts` are in PEFT's layout."""
        body = {"lora_name": name, "lora_path": str(folder), **({"is_3d_lora_weight": True} if experts else {})}
        try:
            self._call("/v1/load_lora_adapter", body)
        except RefusedError:
            if name not in self._call("/v1/models", timeout=30).text:
                raise

    def unload(self, name: str) -> None:
        not_worth_a_wait = threading.Event()
        not_worth_a_wait.set()
        self._call("/v1/unload_lora_adapter", {"lora_name": name}, timeout=10, abandoned=not_worth_a_wait)

    def complete(
        self,
        adapter: str,
        prompt: list[int],
        sampling: Sampling,
        seed: int,
        stops: Collection[int],
        abandoned: threading.Event | None = None,
    ) -> list[list[int]]:
        """Draw `sampling.samples` completions. One that ended by itself includes its stop token."""
        self._check_possible(len(prompt), sampling)
        body = request(adapter, prompt, sampling, seed, stops)
        try:
            choices = self._call("/v1/completions", body, abandoned=abandoned).json()["choices"]
            group = [list(map(int, choice["token_ids"])) for choice in choices]
        except (ValueError, LookupError, TypeError):
            raise self._not_vllm() from None
        if len(group) != body["n"]:
            raise self._not_vllm()
        if not all(_is_whole(ids, sampling.max_tokens, stops) for ids in group):
            raise HandicateError(
                f"{self.place} broke off an answer, which would have been scored as the model's own. "
                "Start it with --generation-config vllm, which lifts the model's limit on tokens, and run again."
            )
        if sampling.temperature:
            return group
        return [list(group[0]) for _ in range(sampling.samples)]

    def sample_with_logprobs(self, adapter: str, prompt: list[int], tokens: int) -> tuple[list[int], list[float]]:
        """One completion at temperature 1, and each of its tokens' log-probability."""
        body = request(adapter, prompt, Sampling(tokens, temperature=1.0), 0, ()) | {"logprobs": 0}
        try:
            (choice,) = self._call("/v1/completions", body).json()["choices"]
            pairs = list(zip(choice["token_ids"], choice["logprobs"]["token_logprobs"], strict=True))
            return [int(token) for token, _ in pairs], [float(logprob) for _, logprob in pairs]
        except (ValueError, LookupError, TypeError):
            raise self._not_vllm() from None

    def _check_possible(self, prompt_tokens: int, sampling: Sampling) -> None:
        """vLLM's own refusals may quote the prompt, and for want of room it shortens an answer without a word."""
        if sampling.temperature > MAX_TEMPERATURE:
            raise InputError(
                f"{self.place} takes no temperature over {MAX_TEMPERATURE:g}, and this run needs "
                f"{sampling.temperature:g}. Lower train.temperature, or set policy.engine to transformers."
            )
        needed = prompt_tokens + sampling.max_tokens
        if self._context and needed > self._context:
            raise InputError(
                f"{self.place} has room for {self._context} tokens, and a prompt and its answer need {needed}. "
                "Raise its --max-model-len, or lower policy.max_prompt_tokens or policy.max_new_tokens."
            )


def _is_whole(completion: list[int], max_tokens: int, stops: Collection[int]) -> bool:
    """Whether a completion ended at our limit or with a stop token."""
    return len(completion) == max_tokens or (bool(completion) and completion[-1] in stops)
