"""Weights of four bits, through bitsandbytes.

On a CPU with AVX512-BF16, bitsandbytes has a kernel of its own for them. It has no backward pass, so it is never used.
"""

import logging
import sys
from importlib import import_module
from typing import Any

from transformers import BitsAndBytesConfig

from handicate.models.hardware import Hardware


def import_without_download() -> None:
    """Import bitsandbytes before PEFT or TRL does, so that it cannot fetch that kernel from the Hub and run it."""
    downloader = sys.modules.get("kernels")
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    sys.modules["kernels"] = None  # type: ignore[assignment]
    try:
        import_module("bitsandbytes")
    finally:
        del sys.modules["kernels"]
        if downloader:
            sys.modules["kernels"] = downloader


def qlora_format(hardware: Hardware) -> BitsAndBytesConfig:
    return BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=hardware.dtype,
    )


def keep_trainable(model: Any) -> None:
    """Keep each layer from being repacked for that kernel at its first use."""
    for module in model.modules():
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False
