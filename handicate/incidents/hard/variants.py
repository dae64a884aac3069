"""Turn a case into one hard incident."""

from collections.abc import Mapping, Sequence

from handicate.errors import InputError
from handicate.incidents.catalog import Catalog, Entry, shop_graph
from handicate.incidents.graph import Graph
from handicate.incidents.hard.shop import vary
from handicate.incidents.hard.split import Combination, Split, canonical
from handicate.incidents.hard.world import HardWorld
from handicate.incidents.noise import Noise
from handicate.incidents.schema import FaultSpec
from handicate.incidents.variants import adversarial_specs, draw_decoys
from handicate.incidents.world import Decoy, Fault
from handicate.records import Case

FALSE_ALARM_SHARE = 0.1
_WARMUP_FAULTS = [FaultSpec(kind=kind, target="") for kind in ("cpu", "disk", "delay", "clock", "corrupt")]
Placed = list[tuple[FaultSpec, Combination]]


class Generator:
    """Makes the incidents of a catalog's scenarios."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.split = Split(catalog)

    def world(self, case: Case) -> HardWorld:
        """Held-out seed 0 is a scenario's canonical instance, with the graph and the names as they are written."""
        entry = self._catalog.find(case.scenario)
        noise = Noise(f"hard|{entry.id}|{case.held_out}|{case.seed}")
        if entry.spec and case.held_out and case.seed == 0:
            faults = [
                Fault(spec.kind, spec.target, canonical(spec).cause, spec.peers, spec.severity) for spec in entry.faults
            ]
            decoys = [Decoy(spec.kind, spec.target) for spec in entry.spec.decoys]
            return HardWorld(entry.graph, entry.tier, noise, faults, decoys)
        graph, names = _graph(entry, noise)
        faults = [
            _fault(spec, combination.cause, names[combination.role], graph, noise)
            for spec, combination in self._draw(entry, case, noise)
        ]
        return HardWorld(graph, entry.tier, noise, faults, draw_decoys(entry, graph, faults, noise))

    def _draw(self, entry: Entry, case: Case, noise: Noise) -> Placed:
        if entry.spec:
            placed = self._place(entry, entry.faults, case, noise)
            if not placed:
                raise InputError(f"{entry.id} has no variant for training. Play it held out.")
            return placed
        if entry.tier == "warmup":
            is_false_alarm = noise.between("false alarm") < FALSE_ALARM_SHARE
            return [] if is_false_alarm else self._place(entry, [noise.pick("kind", _WARMUP_FAULTS)], case, noise)
        specs = adversarial_specs(self._catalog, entry, case.weak, noise)
        return self._place(entry, specs, case, noise)[: noise.pick("count", (2, 3, 4))]

    def _place(self, entry: Entry, specs: Sequence[FaultSpec], case: Case, noise: Noise) -> Placed:
        """Give each fault a service of its own, and a cause. A fault with no service left is dropped."""
        choices = [(spec, self.split.options(entry.graph, spec, held_out=case.held_out)) for spec in specs]
        if entry.spec:  # the fault with the fewest options chooses first
            choices.sort(key=lambda choice: len(choice[1]))
        placed: Placed = []
        for index, (spec, options) in enumerate(choices):
            taken = {combination.role for _, combination in placed}
            free = [option for option in options if option.role not in taken]
            if len(specs) > 1:  # a provider's fault lasts until the report, and could hide the others until then
                free = [option for option in free if option.cause != "vendor"]
            if free:
                placed.append((spec, noise.pick(f"combination|{index}", free)))
        return placed


def _graph(entry: Entry, noise: Noise) -> tuple[Graph, Mapping[str, str]]:
    """A variant's graph, and each role's name in it. A user's own graph stays as it is written."""
    if entry.graph is shop_graph():
        return vary(entry.graph, noise)
    return entry.graph, {name: name for name in entry.graph.calls}


def _fault(spec: FaultSpec, cause: str, target: str, graph: Graph, noise: Noise) -> Fault:
    callees = noise.shuffled(f"peers|{target}", graph.calls[target]) if spec.peers else []
    severity = noise.between(f"severity|{target}", 0.35, 0.9)
    return Fault(spec.kind, target, cause, tuple(callees[: len(spec.peers)]), severity)
