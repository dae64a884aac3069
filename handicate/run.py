"""A whole run: its config, its store and its resources. Only the entry points of commands and steps see this."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from handicate.agents.loading import eval_cases
from handicate.config import Config
from handicate.config.load import fitted_to_no_answers, may_fit_to_data
from handicate.data.contamination import EvalGuard
from handicate.data.evals import read_eval, with_rows_from
from handicate.data.prompts import read_prompts
from handicate.errors import InputError
from handicate.evaluation.sealed import Parts, split
from handicate.records import Adapter, EvalItem, Seeds, derive_seed
from handicate.resources import Resources
from handicate.store.store import Store
from handicate.store.writer import Writer
from handicate.tasks.kinds import TaskKinds

NodeRunner = Callable[[list[str], Callable[[], bool]], None]
"""Runs the training workers on several nodes with these arguments, until the test says that they have reported."""


class Run:
    """Everything that a step's entry point hands out to the code that does the work."""

    writer: Writer
    """Set while the store's lease is held."""

    def __init__(self, config: Config, nodes: NodeRunner | None = None) -> None:
        self.config = _fitted_to_data(config)
        self.nodes = nodes
        self.store = Store(config.store)
        self.resources = Resources(self.config, self.store.ledger)

    def seeds(self, number: int) -> Seeds:
        """A round's seeds. They depend on nothing that ran before, so a resumed round repeats an unbroken one."""
        return partial(derive_seed, self.config.seed, number)

    def champion(self) -> Adapter | None:
        ledger = self.store.ledger()
        return self.store.round_adapter(ledger, ledger.champion)

    @cached_property
    def kinds(self) -> TaskKinds:
        return TaskKinds(self.resources, self.guard)

    @cached_property
    def guard(self) -> EvalGuard:
        return EvalGuard([item for item in self.eval_items if not item.case])

    @cached_property
    def eval_items(self) -> list[EvalItem]:
        """The store's frozen copy, or before the first round what the config names."""
        frozen = self.store.eval_items(self.store.ledger())
        if frozen and self.config.eval.reference_metric:
            return frozen
        configured = self.configured_eval()
        return with_rows_from(configured, frozen) if frozen else configured

    @property
    def eval_parts(self) -> Parts:
        """The items that the gate decides on, and the sealed ones."""
        frozen = self.store.ledger().eval
        return frozen.split(self.eval_items) if frozen else split(self.eval_items, self.config.eval.sealed)

    def configured_eval(self) -> list[EvalItem]:
        """The eval file's items and the environment's cases, as they are now."""
        config = self.config
        items = read_eval(config.eval, config.reward.function) if config.eval.source else []
        cases = eval_cases(self.resources.environment, config.environment) if config.environment.name else []
        clashes = {item.id for item in items} & {item.id for item in cases}
        if clashes:
            raise InputError(f"{config.eval.source}: the id {min(clashes)!r} is one of the environment's. Change it.")
        return items + cases


def _fitted_to_data(config: Config) -> Config:
    """Fit the preset to GRPO if the prompts have no answers. Only local ones are read to find out."""
    if not may_fit_to_data(config) or not Path(config.prompts.source or "").is_absolute():
        return config
    has_answers = any(task.references for task in read_prompts(config.prompts))
    return config if has_answers else fitted_to_no_answers(config)
