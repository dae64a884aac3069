"""The loop that all stages share: gradient sums, the optimizer, metrics, early stopping and checkpoints."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from handicate.models.policy import Policy
from handicate.progress import log, track
from handicate.records import Adapter
from handicate.stopping import Terminated, on_sigterm
from handicate.training.chat_anchor import ChatAnchor
from handicate.training.checkpoint import Checkpoint, Checkpoints
from handicate.training.distributed import ProcessGroup
from handicate.training.optimizer import Optimizer
from handicate.training.stage import GradientStage, Stage, StageContext
from handicate.training.state import TrainingState

SaveSnapshot = Callable[[Adapter, str], str]
"""Saves an adapter under a name, and returns its hash."""


class TrainingLoop:
    """Continues the policy's adapter through stages."""

    def __init__(
        self,
        policy: Policy,
        processes: ProcessGroup | None = None,
        checkpoints: Checkpoints | None = None,
        save_snapshot: SaveSnapshot | None = None,
        anchor: ChatAnchor | None = None,
    ) -> None:
        self.policy = policy
        self.processes = processes or ProcessGroup()
        self.state = TrainingState()
        self._checkpoints = checkpoints or Checkpoints()
        self._save_snapshot = save_snapshot
        self._anchor = anchor
        self._saved_optimizers: dict[str, Any] = {}
        self._has_sigterm = False

    def resume(self, saved: bytes | None) -> None:
        """Go on from a saved checkpoint, if it is usable."""
        checkpoint = self._checkpoints.load(saved)
        if checkpoint is None:
            return
        self.policy.use(checkpoint.adapter)
        self.state = checkpoint.state
        self._saved_optimizers = checkpoint.optimizers
        done = [f"{self.state.steps_taken(name)} {name} step(s)" for name in self.state.curves]
        log.info("  resuming after %s", " and ".join(done or self.state.finished))

    def run_all(self, stages: Mapping[str, type[Stage]], context: StageContext) -> None:
        """Prepare and run each stage that has not finished. Weights that have diverged end the training."""
        for name, stage_class in stages.items():
            if name in self.state.finished:
                continue
            stage = stage_class.prepare(context)
            if stage:
                self.run(name, stage)
            if self.state.stopped or not self.policy.is_finite():
                return

    def run(self, name: str, stage: Stage) -> None:
        """Run one stage from where it left off."""
        with stage.running():
            if isinstance(stage, GradientStage):
                self._optimise(name, stage)
            self.state.finished[name] = stage.finish(self.state.curves.get(name, {}))
        if stage.snapshot and self._save_snapshot:
            self.state.snapshots[stage.snapshot] = self._save_snapshot(self.policy.adapter(), stage.snapshot)
        # A stage without steps has had no checkpoint yet.
        self._checkpoint({}, now=not isinstance(stage, GradientStage))

    def _optimise(self, name: str, stage: GradientStage) -> None:
        optimizer = Optimizer(self.policy.model, stage.boost)
        if name in self._saved_optimizers:
            optimizer.adam.load_state_dict(self._saved_optimizers.pop(name))
        steps = range(self.state.steps_taken(name), stage.steps)
        with optimizer.training(), track(name, len(steps)) as advance, on_sigterm(self._note_sigterm):
            for step in steps:
                if self.state.stopped:
                    break
                metrics = self._step(stage, step, optimizer)
                if not all(map(math.isfinite, metrics.values())):  # nor are the weights, which the gate rejects
                    break
                self.state.record(name, metrics)
                self.state.stopped = stage.reason_to_stop(self.state.curves[name])
                advance(1)
                self._end_step(name, optimizer)
        if self._has_sigterm:
            raise Terminated

    def _step(self, stage: GradientStage, step: int, optimizer: Optimizer) -> dict[str, float]:
        metrics = stage.backward(step)
        if self._anchor and stage.has_gradient(metrics):
            self._anchor.backward(self.state.steps_in_all(), stage.steps)
        self.processes.sum_gradients(optimizer.weights)
        gradient_norm = optimizer.step(stage.learning_rate(step))
        stage.after_step(step, gradient_norm)
        return metrics

    def _note_sigterm(self) -> None:
        self._has_sigterm = True

    def _end_step(self, name: str, optimizer: Optimizer) -> None:
        """Save a checkpoint if one is due. If any rank has had a SIGTERM, save one and stop."""
        is_terminating = any(self.processes.gather(self._has_sigterm))
        self._checkpoint({name: optimizer.adam.state_dict()}, now=is_terminating)
        if is_terminating:
            self.processes.gather(None)  # torchrun ends the others once one has gone, so wait for the checkpoint
            raise Terminated

    def _checkpoint(self, optimizers: dict[str, Any], *, now: bool) -> None:
        if self._checkpoints.wanted(now=now):
            self._checkpoints.save(Checkpoint(self.policy.adapter(), self.state, optimizers))
