"""The policy's generation through vLLM, with the LoRA unmerged.

TRL's own vLLM modes add the LoRA into bf16 weights, which rounds a small update away, and serve only GRPO.
"""

import os
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from handicate.config.schema import PolicyConfig
from handicate.errors import HandicateError, InputError
from handicate.models import vllm_process
from handicate.models.decoding import Sampling
from handicate.models.hardware import Hardware
from handicate.models.vllm_client import KEY_VARIABLE, Client
from handicate.progress import Advance, log, unseen
from handicate.records import derive_seed

if TYPE_CHECKING:
    from handicate.models.policy import Policy

SEQUENCES_IN_FLIGHT = 256
CHECKED_ANSWERS, CHECKED_TOKENS = 8, 32
LOGIT_SLACK = 1.0  # several times what bf16's rounding moves a logit


def _obstacle(hardware: Hardware) -> str | None:
    if find_spec("vllm") is None:
        return "vLLM is not installed (pip install '.[vllm]')"
    if not hardware.device.startswith("cuda") or hardware.dtype != torch.bfloat16:
        return "vLLM needs a GPU with bf16"
    return None


def wanted(config: PolicyConfig, hardware: Hardware) -> bool:
    """Whether vLLM will be tried. It loads no model."""
    if config.engine == "transformers":
        return False
    return config.engine == "vllm" or config.url is not None or _obstacle(hardware) is None


def connect(policy: "Policy") -> "Vllm | None":
    """The server at policy.url, or else one started on this GPU. None if transformers is to generate."""
    config = policy.config
    if not wanted(config, policy.hardware):
        return None
    if config.url:
        client = Client(f"policy.url: the server at {config.url}", config.url, os.environ.get(KEY_VARIABLE))
        return Vllm(policy, client)
    try:
        return _beside(policy)
    except HandicateError as error:
        if config.engine == "vllm":
            raise InputError(f"policy.engine: cannot use vLLM: {error}. Mend that, or set it to auto.") from None
        log.warning("Generating with transformers, as vLLM cannot be used: %s.", error)
        return None


def _gpu() -> tuple[int, int, int]:
    """This process's GPU, and its free and total bytes."""
    torch.cuda.empty_cache()
    return torch.cuda.current_device(), *torch.cuda.mem_get_info()


def _beside(policy: "Policy") -> "Vllm":
    if obstacle := _obstacle(policy.hardware):
        raise HandicateError(obstacle)
    gpu, free, total = _gpu()
    share = vllm_process.memory_share(policy.model.get_memory_footprint(), free, total)
    flags = vllm_process.arguments(policy.ref, policy.model.peft_config["default"].r, share)
    log.info("Starting vLLM on %.0f%% of the GPU. That takes a minute or more.", 100 * share)
    with ExitStack() as starting:
        server = Vllm(policy, starting.enter_context(vllm_process.serve(flags, gpu)))
        server.load_adapter()  # a model whose LoRA vLLM cannot serve must fail while there is still a way back
        server.resources.push(starting.pop_all())
    return server


class Vllm:
    name: str
    """What a saved score is keyed by."""

    def __init__(self, policy: "Policy", client: Client) -> None:
        self.policy, self.client = policy, client
        version, served = client.describe()
        if policy.ref.name not in served:
            raise InputError(
                f"{client.place} serves {', '.join(sorted(served)) or 'no model'}, not {policy.ref.name}. "
                "Start it with policy.model."
            )
        self.name = f"vllm {version} at {policy.config.url or 'this GPU'}"
        self._adapter, self._checked = "", False
        self._sent: torch.Tensor | None = None
        self._loaded, self.resources = ExitStack(), ExitStack()
        self.resources.push(self._loaded)
        self.close = weakref.finalize(self, self.resources.close)

    def load_adapter(self) -> None:
        """Give the server the policy's present weights, unless it has them."""
        lora = [tensor.detach().flatten() for name, tensor in self.policy.model.named_parameters() if "lora_" in name]
        weights = torch.cat(lora)
        if self._sent is not None and torch.equal(weights, self._sent):
            return
        self._sent = None
        self._loaded.close()
        # vLLM keys its prefix cache by an adapter's name and path, so neither is ever used again.
        name, adapter = f"handicate-{uuid.uuid4().hex}", self.policy.adapter()
        shared = self.policy.config.adapter_dir if self.policy.config.url else None
        folder = Path(shared or tempfile.gettempdir()).absolute() / name
        self._loaded.callback(shutil.rmtree, folder, ignore_errors=True)
        try:
            folder.mkdir(mode=0o777 if shared else 0o700, parents=True)
            (folder / "adapter_config.json").write_bytes(adapter.settings)
            (folder / "adapter_model.safetensors").write_bytes(adapter.weights)
        except OSError as error:
            raise HandicateError(
                f"policy.adapter_dir: cannot write in {folder.parent} ({error.strerror}). Mend that, and run again."
            ) from None
        self.client.load(name, folder)
        self._loaded.callback(_unload, self.client, name)
        self._adapter, self._sent, self._checked = name, weights, False

    def generate(self, prompts: Sequence[list[int]], how: Sampling, advance: Advance = unseen) -> list[list[list[int]]]:
        """As `decode`: `how.samples` completions for each prompt."""
        self.load_adapter()

        def complete(index: int) -> list[list[int]]:
            # vLLM gives a request's samples the seeds s, s + 1 and so on, so neighbours need seeds far apart.
            seed = derive_seed(how.seed, index)
            return self.client.complete(self._adapter, prompts[index], how, seed, self.policy.codec.stops)

        groups, pool = [], ThreadPoolExecutor(max(1, SEQUENCES_IN_FLIGHT // how.samples))
        try:
            for group in pool.map(complete, range(len(prompts))):
                groups.append(group)
                advance(1)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if groups and not how.temperature and not self._checked:
            self._check(prompts[:CHECKED_ANSWERS], [group[0] for group in groups[:CHECKED_ANSWERS]])
        return groups

    @torch.no_grad()
    def _check(self, prompts: Sequence[list[int]], answers: Sequence[list[int]]) -> None:
        """Greedy answers must be this model's. Otherwise the gate would pass one model on another's scores."""
        model, strays = self.policy.model, 0
        for prompt, answer in zip(prompts, answers, strict=True):
            chosen = answer[:CHECKED_TOKENS]
            ids = torch.tensor([prompt + chosen], device=model.device)
            output = model(input_ids=ids[:, :-1], logits_to_keep=len(chosen), use_cache=False)
            logits = output.logits[0, -len(chosen) :].float()
            gaps = logits.max(dim=-1).values - logits.gather(1, ids[0, -len(chosen) :, None])[:, 0]
            strays += bool((gaps > LOGIT_SLACK).any())
        if strays > len(prompts) / 2:
            raise HandicateError(
                f"{self.client.place} does not answer as {self.policy.ref.name} with this adapter does. "
                "Serve the same revision, unquantised, or generate with policy.engine: transformers."
            )
        self._checked = True


def _unload(client: Client, name: str) -> None:
    with suppress(HandicateError):  # a server that is gone holds nothing
        client.unload(name)
