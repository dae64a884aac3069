"""The engine that generates through a vLLM server, with the LoRA unmerged.

TRL's own vLLM modes add the LoRA into bf16 weights, which rounds a small update away, and serve only GRPO.
"""

import shutil
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from handicate.errors import HandicateError
from handicate.models.engines.engine import Engine
from handicate.models.engines.self_check import lasting_fault, trial_prompts
from handicate.models.engines.vllm.agreement import greedy_fault, logprob_fault
from handicate.models.engines.vllm.client import AdapterLostError, Client
from handicate.models.hub import ModelRef
from handicate.models.loading import Codec
from handicate.models.sampling import Sampling
from handicate.progress import Advance, log, unseen
from handicate.records import Adapter, derive_seed, digest

SEQUENCES_IN_FLIGHT = 256
MAX_RELOADS = 2
CHECKED_ANSWERS = 8
TRIAL_TOKENS = 8


@dataclass(frozen=True)
class LocalModel:
    """The model in this process, which the server must answer as."""

    ref: ModelRef
    model: Any
    codec: Codec
    adapter: Callable[[], Adapter]
    """Gives the LoRA's present weights, as PEFT's files."""

    @property
    def highest_rank(self) -> int:
        """PEFT gives the experts of a mixture a higher rank than it is asked for."""
        lora = self.model.peft_config["default"]
        return int(max([lora.r, *lora.rank_pattern.values()]))

    @property
    def adapts_experts(self) -> bool:
        return bool(self.model.peft_config["default"].target_parameters)


class VllmEngine(Engine):
    """Keeps a server's adapter in step with the local model's, and sends it the prompts.

    `url` and `adapter_dir` are for the user's own server, and None for one on this GPU. Engines of one `team` train in
    step, and share one adapter on the server. `close()` releases `resources`, as do garbage collection and the end of
    the process.
    """

    def __init__(
        self,
        client: Client,
        local: LocalModel,
        url: str | None = None,
        adapter_dir: str | None = None,
        team: str | None = None,
    ) -> None:
        version = client.check_serves(local.ref.name)
        self.client = client
        self.local = local
        self._name = f"vllm {version} at {url or 'this GPU'}"
        self._adapter_dir = adapter_dir
        self._team = team
        self._adapter_name = ""
        self._sent_weights: torch.Tensor | None = None
        self._checked = False
        self._adapter_resources = ExitStack()
        self.resources = ExitStack()
        self.resources.push(self._adapter_resources)
        self.close = weakref.finalize(self, self.resources.close)

    @property
    def name(self) -> str:
        return self._name

    def fault(self) -> str | None:
        """How the server disagrees with the local model under trial LoRAs. None if it does not."""
        return lasting_fault(self.local.model, self._disagreement)

    def _disagreement(self) -> str | None:
        local = self.local
        prompts = trial_prompts(local.codec)
        self.load_adapter(alone=True)
        greedy = [group[0] for group in self._complete(prompts, Sampling(TRIAL_TOKENS), start=0)]
        samples = [self.client.sample_with_logprobs(self._adapter_name, ids, TRIAL_TOKENS) for ids in prompts]
        self._sent_weights = None
        self._adapter_resources.close()
        return logprob_fault(local.model, prompts, samples) or greedy_fault(local.model, prompts, greedy)

    def generate(
        self, prompts: Sequence[list[int]], sampling: Sampling, advance: Advance = unseen
    ) -> list[list[list[int]]]:
        groups: list[list[list[int]]] = []
        for reloads_left in reversed(range(MAX_RELOADS + 1)):
            self.load_adapter()
            try:
                for group in self._complete(prompts, sampling, start=len(groups)):
                    groups.append(group)
                    advance(1)
                break
            except AdapterLostError:
                if not reloads_left:
                    raise
                log.warning("%s has lost the adapter, so it is loaded again.", self.client.place)
                self._sent_weights = None
        if groups and not sampling.temperature and not self._checked:
            answers = [group[0] for group in groups[:CHECKED_ANSWERS]]
            self._check(prompts[:CHECKED_ANSWERS], answers)
        return groups

    def _complete(self, prompts: Sequence[list[int]], sampling: Sampling, start: int) -> Iterator[list[list[int]]]:
        """The completions of each prompt from `start` on, in order."""
        adapter = self._adapter_name
        abandoned = threading.Event()

        def complete(index: int) -> list[list[int]]:
            # vLLM gives a request's samples the seeds s, s + 1 and so on, so neighbours need seeds far apart.
            seed = derive_seed(sampling.seed, index) if isinstance(sampling.seed, int) else sampling.seed[index]
            return self.client.complete(adapter, prompts[index], sampling, seed, self.local.codec.stops, abandoned)

        pool = ThreadPoolExecutor(max(1, SEQUENCES_IN_FLIGHT // sampling.samples))
        try:
            yield from pool.map(complete, range(start, len(prompts)))
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def load_adapter(self, *, alone: bool = False) -> None:
        """Give the server the LoRA's present weights, unless it has them. With `alone`, the team does not share it."""
        lora = [tensor.detach().flatten() for name, tensor in self.local.model.named_parameters() if "lora_" in name]
        weights = torch.cat(lora)
        if self._sent_weights is not None and torch.equal(weights, self._sent_weights):
            return
        self._sent_weights = None
        self._adapter_resources.close()
        adapter = self.local.adapter()
        # vLLM keys its prefix cache by an adapter's name and path, so neither is ever used for other weights.
        own_name = f"handicate-{uuid.uuid4().hex}"
        name = f"handicate-{digest(self._team, adapter.digest)[:32]}" if self._team and not alone else own_name
        self.client.load(name, self._write_adapter(adapter, own_name), experts=self.local.adapts_experts)
        self._adapter_resources.callback(_unload, self.client, name)
        self._adapter_name = name
        self._sent_weights = weights
        self._checked = False

    def _write_adapter(self, adapter: Adapter, name: str) -> Path:
        """Write the adapter's files in a new folder that the server can read, and return that folder."""
        folder = Path(self._adapter_dir or tempfile.gettempdir()).absolute() / name
        self._adapter_resources.callback(shutil.rmtree, folder, ignore_errors=True)
        try:
            folder.mkdir(mode=0o777 if self._adapter_dir else 0o700, parents=True)
            for file, data in adapter.files.items():
                (folder / file).write_bytes(data)
        except OSError as error:
            raise HandicateError(
                f"policy.adapter_dir: cannot write in {folder.parent} ({error.strerror}). Mend that, and run again."
            ) from None
        return folder

    def _check(self, prompts: Sequence[list[int]], answers: Sequence[list[int]]) -> None:
        """Raise unless the server's greedy answers are the local model's.

        Otherwise the gate would pass one model on another's scores.
        """
        if greedy_fault(self.local.model, prompts, answers):
            raise HandicateError(
                f"{self.client.place} does not answer as {self.local.ref.name} with this adapter does. "
                "Serve the same revision, unquantised, or generate with policy.engine: transformers."
            )
        self._checked = True


def _unload(client: Client, name: str) -> None:
    with suppress(HandicateError):  # a server that is gone holds nothing
        client.unload(name)
