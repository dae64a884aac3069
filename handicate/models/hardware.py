"""Settings that follow the machine."""

import ctypes
import platform
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Hardware:
    device: str
    dtype: torch.dtype
    checkpointing: bool
    """For a model on the slower path. The others recompute activations only when memory is short."""
    decode_tokens: int
    """Rows times their full length, in one generation batch."""
    train_tokens: int
    """Tokens in one forward and backward pass."""

    @property
    def name(self) -> str:
        return f"{self.device}/{str(self.dtype).removeprefix('torch.')}"


def detect() -> Hardware:
    if torch.cuda.is_available():
        # fp16 would need loss scaling, so a GPU without bf16 takes fp32.
        dtype = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
        return Hardware("cuda", dtype, checkpointing=True, decode_tokens=65_536, train_tokens=4096)
    _keep_freed_memory()
    # On a CPU, bf16 and checkpointing each cost several times the speed.
    return Hardware("cpu", torch.float32, checkpointing=False, decode_tokens=8192, train_tokens=384)


def _keep_freed_memory() -> None:
    """glibc returns each large tensor to the kernel, and the page faults of getting it back dominate a CPU step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        trim_threshold, mmap_threshold = -1, -3
        libc.mallopt(trim_threshold, 512 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)
