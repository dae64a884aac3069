"""What the machine has, and how one model is set up on it."""

import ctypes
import gc
import os
import platform
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch

from handicate.config.schema import Dtype, PolicyConfig
from handicate.errors import InputError

GB = 10**9
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
KERNELS_KEPT = 64
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Machine:
    """The device that models run on."""

    device: str
    has_bf16: bool
    """Whether bf16 is done in hardware. Where it is emulated, it is several times slower than fp32."""
    free: int
    """The bytes that this process may take on the device."""


@dataclass(frozen=True)
class Hardware:
    """One model's device, precision and batch sizes."""

    device: str
    dtype: torch.dtype
    checkpointing: bool
    """Whether a model on the slower path recomputes activations. The others do so only when memory is short."""
    decode_tokens: int
    """Rows times their full length, in one generation batch."""
    train_tokens: int
    """Tokens in one forward and backward pass."""
    strict_packs: bool = False
    """Whether a pass keeps to `train_tokens` even if a long prompt must then be computed again."""
    is_4bit: bool = False
    fast_paths: bool = True
    room_for_vllm: bool = True
    """Whether a vLLM server fits on the same GPU."""

    @property
    def name(self) -> str:
        return f"{self.device}/{str(self.dtype).removeprefix('torch.')}" + ("/4bit" if self.is_4bit else "")


def roomy(machine: Machine, dtype: Dtype) -> Hardware:
    """The setup that is fastest on this kind of device, given enough memory."""
    # fp16 would need loss scaling, so a device without bf16 takes fp32.
    is_bf16 = machine.has_bf16 if dtype == "auto" else dtype == "bf16"
    precision = torch.bfloat16 if is_bf16 else torch.float32
    if machine.device == "cuda":
        return Hardware("cuda", precision, checkpointing=True, decode_tokens=65_536, train_tokens=4096)
    if machine.device == "mps":
        return Hardware("mps", precision, checkpointing=True, decode_tokens=16_384, train_tokens=1024)
    return Hardware("cpu", precision, checkpointing=False, decode_tokens=8192, train_tokens=384)


def detect(dtype: Dtype = "auto") -> Hardware:
    """The roomy setup on this machine."""
    return roomy(this_machine(PolicyConfig()), dtype)


def this_machine(config: PolicyConfig) -> Machine:
    """Find the device that the config asks for, and set up its allocator."""
    cap = config.memory_gb * GB if config.memory_gb else float("inf")
    if config.device == "cuda" or (config.device == "auto" and torch.cuda.is_available()):
        return _cuda(cap)
    if config.device == "mps":
        return _mps(cap)
    _keep_freed_memory()
    _keep_few_kernels()
    return Machine("cpu", _cpu_has_bf16(), int(min(cap, _host_memory())))


def _cuda(cap: float) -> Machine:
    if not torch.cuda.is_available():
        raise InputError("policy.device is cuda, but torch sees no GPU. Check the driver and torch's build.")
    free, total = torch.cuda.mem_get_info()
    if cap < total:
        torch.cuda.set_per_process_memory_fraction(cap / total)
    has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return Machine("cuda", has_bf16, int(min(cap, free + torch.cuda.memory_reserved())))


def _mps(cap: float) -> Machine:
    if not torch.backends.mps.is_available():
        raise InputError("policy.device is mps, which needs a Mac with Apple silicon. Set it to auto.")
    return Machine("mps", has_bf16=False, free=int(min(cap, torch.mps.recommended_max_memory())))


def _cpu_has_bf16() -> bool:
    """Whether the CPU has the instructions, and oneDNN, which does the products, may use them."""
    features = torch.cpu.get_capabilities()
    has_instructions = features.get("avx512_bf16") or features.get("amx_bf16")
    return bool(has_instructions and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def _host_memory() -> int:
    """What this process has and could get, within its container's limit."""
    memory: int = psutil.virtual_memory().available + psutil.Process().memory_info().rss
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    return memory if limit == "max" else min(memory, int(limit))


def free_on_gpu() -> float:
    """The bytes that torch could still allocate, within `policy.memory_gb`."""
    free, total = torch.cuda.mem_get_info()
    allowed = total * torch.cuda.get_per_process_memory_fraction()
    return min(allowed, free + torch.cuda.memory_reserved()) - torch.cuda.memory_allocated()


def return_freed_memory() -> None:
    """Give back what models that are no longer in use took, before others load."""
    gc.collect()
    torch.cuda.empty_cache()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _keep_few_kernels() -> None:
    """Bound the kernels that oneDNN and torch keep, one for each shape of matrix product.

    Nearly every batch has a new number of tokens. A thousand old kernels scattered over the heap double a run's memory.
    """
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, str(KERNELS_KEPT))


def _keep_freed_memory() -> None:
    """Make glibc keep the memory of freed tensors.

    It would return each large one to the kernel, and the page faults of getting it back dominate a CPU step.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, 512 << 20)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
