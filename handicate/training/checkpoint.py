"""How far a round's training has come, saved often enough that a killed run loses little."""

import hashlib
import io
import time
from collections.abc import Callable
from typing import Any

import torch

from handicate.models.policy import Policy
from handicate.progress import log
from handicate.records import Adapter, Curves
from handicate.stopping import Terminated
from handicate.training.team import Team


class Progress:
    """The curves are the position: a stage has done as many steps as its curve has points."""

    def __init__(
        self,
        policy: Policy,
        team: Team | None = None,
        save: Callable[[bytes], None] | None = None,
        seconds: float = 0.0,
    ) -> None:
        self.policy, self.team, self._save, self._seconds = policy, team or Team(), save, seconds
        self.curves: Curves = {}
        self.stopped: str | None = None
        """Why training must not go on."""
        self.distilled: str | None = None
        """The hash of the adapter as it was before GRPO, where that is kept."""
        self._optimizers: dict[str, Any] = {}
        self._saved_at, self.terminating = time.monotonic(), False

    def resume(self, checkpoint: bytes | None) -> None:
        if checkpoint is None:
            return
        if hashlib.sha256(checkpoint[32:]).digest() != checkpoint[:32]:
            log.warning("The training checkpoint is damaged, so this round's training starts again.")
            return
        state = torch.load(io.BytesIO(checkpoint[32:]), map_location="cpu", weights_only=True)
        self.policy.use(Adapter(b"", state["weights"].numpy().tobytes()))
        self.curves, self._optimizers = state["curves"], state["optimizers"]
        self.stopped, self.distilled = state["stopped"], state["distilled"]
        log.info(
            "  resuming after %d distillation and %d GRPO step(s)", self.steps("distill_loss"), self.steps("reward")
        )

    def steps(self, curve: str) -> int:
        return len(self.curves.get(curve, ()))

    def restore(self, stage: str, optimizer: Any) -> None:
        if stage in self._optimizers:
            optimizer.load_state_dict(self._optimizers.pop(stage))

    def terminate(self) -> None:
        self.terminating = True

    def step_done(self, stage: str, optimizer: Any) -> None:
        """Save if it is time, or if SIGTERM has come, and then obey it."""
        terminating = any(self.team.gather(self.terminating))
        if self._save and (terminating or time.monotonic() - self._saved_at >= self._seconds):
            state = {
                "weights": torch.frombuffer(bytearray(self.policy.adapter().weights), dtype=torch.uint8),
                "optimizers": {stage: optimizer.state_dict()},
                "curves": self.curves,
                "stopped": self.stopped,
                "distilled": self.distilled,
            }
            torch.save(state, buffer := io.BytesIO())
            self._save(hashlib.sha256(buffer.getvalue()).digest() + buffer.getvalue())
            self._saved_at = time.monotonic()
        if terminating:
            self.team.gather(None)  # torchrun ends the others once one has gone, so wait for the checkpoint
            raise Terminated
