"""Deciding whether vLLM generates, and reaching or starting its server."""

import os
from contextlib import ExitStack
from importlib.util import find_spec

import torch

from handicate.config.schema import PolicyConfig
from handicate.errors import HandicateError, InputError
from handicate.models.engines.vllm import process
from handicate.models.engines.vllm.client import KEY_VARIABLE, Client
from handicate.models.engines.vllm.engine import LocalModel, VllmEngine
from handicate.models.hardware import Hardware
from handicate.progress import log


def wanted(config: PolicyConfig, hardware: Hardware) -> bool:
    """Whether vLLM will be tried. It loads no model."""
    if config.engine == "transformers" or not config.fast_paths:
        return False
    if config.engine == "vllm" or config.url is not None:
        return True
    return _obstacle(hardware) is None and hardware.room_for_vllm


def client_for(config: PolicyConfig) -> Client:
    """The client of the server at policy.url."""
    assert config.url is not None
    place = f"policy.url: the server at {config.url}"
    return Client(place, config.url, os.environ.get(KEY_VARIABLE), patience=config.patience)


def connect(config: PolicyConfig, hardware: Hardware, local: LocalModel) -> VllmEngine | None:
    """Connect to the server at policy.url, or else start one on this GPU. None if this process is to generate."""
    if not wanted(config, hardware):
        return None
    if config.url:
        # torchrun's processes have the same weights. With an adapter each, the server would serve them in turn.
        team = os.environ.get("TORCHELASTIC_RUN_ID")
        engine = VllmEngine(client_for(config), local, config.url, config.adapter_dir, team)
        fault = engine.fault()
        if fault is None:
            return engine
        problem = f"the server at {config.url} {_disagreement(local, fault)}"
    else:
        try:
            return _start_on_this_gpu(hardware, local)
        except HandicateError as error:
            problem = str(error).rstrip(".")
    if config.engine == "vllm":
        raise InputError(f"policy.engine: cannot use vLLM: {problem}. Mend that, or set it to auto.")
    log.warning("Generating with transformers, as vLLM cannot be used: %s.", problem)
    return None


def _disagreement(local: LocalModel, fault: str) -> str:
    return f"does not answer as {local.ref.name} does ({fault}). It must serve the same weights, and apply adapters"


def _obstacle(hardware: Hardware) -> str | None:
    """What keeps vLLM from running on this machine. None if nothing does."""
    if find_spec("vllm") is None:
        return "vLLM is not installed (pip install '.[vllm]')"
    if not hardware.device.startswith("cuda") or hardware.dtype != torch.bfloat16:
        return "vLLM needs a GPU with bf16"
    if hardware.is_4bit:
        return "the policy has 4-bit weights, and vLLM would serve the whole ones"
    return None


def _gpu() -> tuple[int, int, int]:
    """This process's GPU, and its free and total bytes."""
    torch.cuda.empty_cache()
    return torch.cuda.current_device(), *torch.cuda.mem_get_info()


def _start_on_this_gpu(hardware: Hardware, local: LocalModel) -> VllmEngine:
    obstacle = _obstacle(hardware)
    if obstacle:
        raise HandicateError(obstacle)
    gpu, free, total = _gpu()
    share = process.memory_share(local.model.get_memory_footprint(), free, total)
    flags = process.arguments(local.ref, local.highest_rank, share, experts=local.adapts_experts)
    log.info("Starting vLLM on %.0f%% of the GPU. That takes a minute or more.", 100 * share)
    with ExitStack() as starting:
        client = starting.enter_context(process.serve(flags, gpu))
        engine = VllmEngine(client, local)
        fault = engine.fault()
        if fault:
            raise HandicateError(f"it {_disagreement(local, fault)}")
        engine.resources.push(starting.pop_all())
    return engine
