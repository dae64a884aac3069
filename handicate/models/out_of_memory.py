"""Telling that a device has run out of memory, and saying what to change."""

CURE = (
    "Lower policy.max_prompt_tokens, policy.max_new_tokens or environment.max_tokens, set judge.quantize or "
    "policy.quantize to 4bit, or move the judge to a server with judge.url."
)
_SIGNS = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED")
"""How CUDA and MPS, the CPU on Linux and on Windows, and cuBLAS say it."""


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in _SIGNS)
