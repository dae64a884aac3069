"""Settings that follow the machine."""

import ctypes
import platform
from dataclasses import dataclass

import torch

M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3


@dataclass(frozen=True)
class Hardware:
    """The device that models run on, and the precision and batch sizes that suit it."""

    device: str
    dtype: torch.dtype
    checkpointing: bool
    """Whether a model on the slower path recomputes activations. The others do so only when memory is short."""
    decode_tokens: int
    """Rows times their full length, in one generation batch."""
    train_tokens: int
    """Tokens in one forward and backward pass."""

    @property
    def name(self) -> str:
        return f"{self.device}/{str(self.dtype).removeprefix('torch.')}"


def detect() -> Hardware:
    """Choose the GPU if there is one. Otherwise choose the CPU, and tune this process's allocator for it."""
    if torch.cuda.is_available():
        # fp16 would need loss scaling, so a GPU without bf16 takes fp32.
        dtype = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
        return Hardware("cuda", dtype, checkpointing=True, decode_tokens=65_536, train_tokens=4096)
    _keep_freed_memory()
    # On a CPU, bf16 and checkpointing each cost several times the speed.
    return Hardware("cpu", torch.float32, checkpointing=False, decode_tokens=8192, train_tokens=384)


def _keep_freed_memory() -> None:
    """Make glibc keep the memory of freed tensors.

    It would return each large one to the kernel, and the page faults of getting it back dominate a CPU step.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, 512 << 20)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
