"""Saving a round's training often enough that a killed run loses little."""

import hashlib
import io
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from handicate.progress import log
from handicate.records import Adapter
from handicate.training.state import TrainingState

_HASH_BYTES = 32


@dataclass(frozen=True)
class Checkpoint:
    """Training as it was after one step."""

    adapter: Adapter
    state: TrainingState
    optimizers: dict[str, Any]
    """The optimizer's state, under the name of the stage that was running."""


class Checkpoints:
    """Decides when to save, and turns checkpoints into bytes and back."""

    def __init__(self, write: Callable[[bytes], None] | None = None, seconds: float = 0.0, stamp: str = "") -> None:
        """`write` is None for a process that never saves. `stamp` is a hash of the inputs of this training."""
        self._write = write
        self._seconds = seconds
        self._stamp = stamp
        self._saved_at = time.monotonic()

    def wanted(self, *, now: bool) -> bool:
        """Whether to save: at once if `now`, and otherwise when the last checkpoint is old enough."""
        return self._write is not None and (now or time.monotonic() - self._saved_at >= self._seconds)

    def save(self, checkpoint: Checkpoint) -> None:
        assert self._write is not None
        contents = {
            "stamp": self._stamp,
            "weights": torch.frombuffer(bytearray(checkpoint.adapter.weights), dtype=torch.uint8),
            "state": checkpoint.state.model_dump_json(),
            "optimizers": checkpoint.optimizers,
        }
        buffer = io.BytesIO()
        torch.save(contents, buffer)
        self._write(hashlib.sha256(buffer.getvalue()).digest() + buffer.getvalue())
        self._saved_at = time.monotonic()

    def load(self, saved: bytes | None) -> Checkpoint | None:
        """The checkpoint in these bytes, unless it is damaged or was made from other inputs."""
        if saved is None:
            return None
        body = saved[_HASH_BYTES:]
        if hashlib.sha256(body).digest() != saved[:_HASH_BYTES]:
            log.warning("The training checkpoint is damaged, so this round's training starts again.")
            return None
        contents = torch.load(io.BytesIO(body), map_location="cpu", weights_only=True)
        if contents.get("stamp") != self._stamp:
            return None
        return Checkpoint(
            adapter=Adapter(b"", contents["weights"].numpy().tobytes()),
            state=TrainingState.model_validate_json(contents["state"]),
            optimizers=contents["optimizers"],
        )
