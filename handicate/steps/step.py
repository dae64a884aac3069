"""The interface of a step, and the stamp that says whether its saved output is still good."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version

from handicate.config import Config
from handicate.inputs import Inputs
from handicate.records import digest
from handicate.run import Run
from handicate.steps.outputs import Output
from handicate.tasks.kinds import TaskKinds


@dataclass(frozen=True)
class Step:
    """One part of a round that leaves an output for the next."""

    output: type[Output]
    follows: type[Output] | None
    """The output of the step before it."""
    inputs: Callable[[Config, TaskKinds], Inputs]
    """The settings and files that its result depends on."""
    run: Callable[[Run, int], Output | None]
    """The entry point, given the round's number. None means that the corpus has run out."""

    @property
    def name(self) -> str:
        return self.output.step

    def stamp(self, run: Run, number: int) -> str:
        """A hash of all that the step starts from: its inputs, the champion, the eval and the step before it."""
        ledger = run.store.ledger()
        before = self.follows.read(run.store, number) if self.follows else b""
        return digest(
            version("handicate"),
            run.config.seed,
            ledger.champion,
            ledger.eval_version,
            hashlib.sha256(before).hexdigest(),
            self.inputs(run.config, run.kinds).digest(run.config),
        )
