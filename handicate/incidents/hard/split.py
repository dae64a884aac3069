"""Which combinations of fault, target and cause belong to the eval, and which to training. None is in both."""

from typing import NamedTuple

from handicate.incidents.catalog import Catalog
from handicate.incidents.graph import Graph
from handicate.incidents.hard.causes import CAUSES_OF
from handicate.incidents.kinds import KINDS
from handicate.incidents.noise import Noise
from handicate.incidents.schema import FaultSpec

_NOISE = Noise("split")


class Combination(NamedTuple):
    kind: str
    role: str
    """The target's name as it is written, whatever a seed calls it."""
    cause: str


def canonical(spec: FaultSpec) -> Combination:
    return Combination(spec.kind, spec.target, spec.cause or KINDS[spec.kind].causes[0])


class Split:
    """The eval has each canonical instance's combination, and one cause of every kind of fault on every service."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._canonical = {canonical(spec) for entry in catalog.written for spec in entry.faults}
        self._known: dict[tuple[Graph, FaultSpec, bool], list[Combination]] = {}
        self._left_to_training: set[Combination] = set()
        for entry in catalog.members("training"):
            for spec in entry.faults:
                options = self._all_options(entry.graph, spec, held_out=False)
                if all(map(self.is_held_out, options)):  # a scenario with few targets and one cause
                    self._left_to_training.add(options[0])

    def is_held_out(self, combination: Combination) -> bool:
        if combination in self._left_to_training:
            return False
        kind, role, cause = combination
        return combination in self._canonical or cause == _NOISE.pick(f"{kind}|{role}", CAUSES_OF[kind])

    def options(self, graph: Graph, spec: FaultSpec, *, held_out: bool) -> list[Combination]:
        """What a variant may make of a fault."""
        key = (graph, spec, held_out)
        if key not in self._known:
            options = self._all_options(graph, spec, held_out=held_out)
            self._known[key] = [option for option in options if self.is_held_out(option) == held_out]
        return self._known[key]

    def _all_options(self, graph: Graph, spec: FaultSpec, *, held_out: bool) -> list[Combination]:
        roles = [role for role in self._catalog.targets(graph, spec, held_out) if role in graph.calls]
        options = [
            Combination(spec.kind, role, cause) for role in roles for cause in spec.causes or CAUSES_OF[spec.kind]
        ]
        if held_out and spec.target and canonical(spec) not in options:
            options.append(canonical(spec))
        return options
