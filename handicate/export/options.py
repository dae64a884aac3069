"""What can be asked of an export."""

from dataclasses import dataclass
from pathlib import Path

from handicate.errors import InputError

PRECISIONS = {"adapter": (), "merged": ("f32", "f16", "bf16"), "gguf": ("f32", "f16", "bf16", "q8_0")}
GGUF_FILE = "model.gguf"


@dataclass(frozen=True)
class Options:
    """What the user asked for. None means the default."""

    format: str = "adapter"
    number: int | None = None
    precision: str | None = None
    converter: Path | None = None
    """llama.cpp's `convert_hf_to_gguf.py`."""
    score: bool = True
    trust_code: bool = False

    def __post_init__(self) -> None:
        if self.format not in PRECISIONS:
            raise InputError(f"--format must be one of {', '.join(PRECISIONS)}.")
        allowed = PRECISIONS[self.format]
        if self.precision and not allowed:
            raise InputError("An adapter is exported as the gate scored it. --precision is for merged and gguf.")
        if self.precision and self.precision not in allowed:
            raise InputError(f"With --format {self.format}, --precision must be one of {', '.join(allowed)}.")
        if self.converter and self.format != "gguf":
            raise InputError("--converter is for --format gguf.")
        if self.converter and not self.converter.is_file():
            raise InputError(f"--converter: {self.converter} is no file. Give llama.cpp's convert_hf_to_gguf.py.")
