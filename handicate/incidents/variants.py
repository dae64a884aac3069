"""Turn a case into the faults and decoys of one incident."""

from collections.abc import Collection, Sequence

from handicate.errors import InputError
from handicate.incidents.catalog import Catalog, Entry
from handicate.incidents.graph import Graph
from handicate.incidents.kinds import DECOYS, KINDS
from handicate.incidents.noise import Noise
from handicate.incidents.schema import FaultSpec
from handicate.incidents.world import Decoy, Fault, World
from handicate.records import Case

_WARMUP_FAULTS = [FaultSpec(kind=kind, target="") for kind in ("crash", "cpu", "oom", "disk", "delay")]
FALSE_ALARM_SHARE = 0.25
"""The share of warmups that have no fault."""
DECOY_SHARE = 0.3
"""The share of a scenario's variants that get a decoy, if it has none of its own."""
WEAK_SHARE = 0.7
"""The share of an adversarial incident's faults that come from the scenarios that the policy fails."""
_ADVERSARIAL_DRAWS = 12
"""More faults than an incident needs, since some will find their services taken."""


def make_world(catalog: Catalog, case: Case) -> World:
    """Build a case's incident. Held-out seed 0 is a scenario's canonical instance, and any other case a variant."""
    entry = catalog.find(case.scenario)
    noise = Noise(f"{entry.id}|{case.held_out}|{case.seed}")
    if entry.spec and case.held_out and case.seed == 0:
        faults = [_canonical_fault(spec) for spec in entry.faults]
        decoys = [Decoy(spec.kind, spec.target) for spec in entry.spec.decoys]
    else:
        faults = _draw_faults(catalog, entry, case, noise)
        decoys = draw_decoys(entry, entry.graph, faults, noise)
    return World(entry.graph, entry.tier, noise, faults, decoys)


def _canonical_fault(spec: FaultSpec) -> Fault:
    cause = spec.cause or KINDS[spec.kind].causes[0]
    return Fault(spec.kind, spec.target, cause, spec.peers, spec.severity)


def _draw_faults(catalog: Catalog, entry: Entry, case: Case, noise: Noise) -> list[Fault]:
    """The faults of a scenario's variant, of a warmup or of an adversarial incident."""
    if entry.spec:
        faults = _place_faults(catalog, entry, entry.faults, case.held_out, noise)
        if not faults:
            raise InputError(f"{entry.id} has no variant for training. Play it held out.")
        return faults
    if entry.tier == "warmup":
        if noise.between("false alarm") < FALSE_ALARM_SHARE:
            return []
        # With no canonical target of its own, a warmup is placed as in training even when it is held out.
        spec = noise.pick("kind", _WARMUP_FAULTS)
        return _place_faults(catalog, entry, [spec], held_out=False, noise=noise)
    specs = adversarial_specs(catalog, entry, case.weak, noise)
    faults = _place_faults(catalog, entry, specs, case.held_out, noise)
    count = noise.pick("count", (2, 3, 4))
    return faults[:count]


def adversarial_specs(catalog: Catalog, entry: Entry, weak_ids: Collection[str], noise: Noise) -> list[FaultSpec]:
    """Faults drawn from the scenarios on the same graph, and mostly from those that the policy fails."""
    scenarios = catalog.members("training") or catalog.written
    pool = [scenario for scenario in scenarios if scenario.graph is entry.graph]
    if not pool:
        return []
    weak = [scenario for scenario in pool if scenario.id in weak_ids] or pool
    specs = []
    for draw in range(_ADVERSARIAL_DRAWS):
        candidates = weak if noise.between(f"lean|{draw}") < WEAK_SHARE else pool
        scenario = noise.pick(f"from|{draw}", candidates)
        specs.append(noise.pick(f"fault|{draw}", scenario.faults))
    return specs


def _place_faults(
    catalog: Catalog, entry: Entry, specs: Sequence[FaultSpec], held_out: bool, noise: Noise
) -> list[Fault]:
    """Give each fault a service of its own, a cause and a severity. A fault with no service left is dropped."""
    options = [catalog.targets(entry.graph, spec, held_out) for spec in specs]
    order = list(range(len(specs)))
    if entry.spec:
        # The fault with the fewest options chooses first, so that another does not take its only one.
        order.sort(key=lambda index: len(options[index]))
    fault_on: dict[str, Fault] = {}
    for index in order:
        free = [service for service in options[index] if service not in fault_on]
        if not free:
            continue
        spec = specs[index]
        target = noise.pick(f"target|{index}", free)
        callees = noise.shuffled(f"peers|{index}", entry.graph.calls[target]) if spec.peers else []
        fault_on[target] = Fault(
            name=spec.kind,
            target=target,
            cause=noise.pick(f"cause|{index}", spec.causes or KINDS[spec.kind].causes),
            peers=tuple(callees[: len(spec.peers)]),
            severity=noise.between(f"severity|{index}", 0.35, 0.9),
        )
    return list(fault_on.values())


def draw_decoys(entry: Entry, graph: Graph, faults: Sequence[Fault], noise: Noise) -> list[Decoy]:
    """A variant's decoys, on services with no fault if there are any."""
    faulty = {fault.target for fault in faults}
    services = [service for service in graph.services if service not in faulty] or graph.services
    kinds = _decoy_kinds(entry, bool(faults), noise)
    return [Decoy(kind, noise.pick(f"decoy at|{kind}", services)) for kind in kinds]


def _decoy_kinds(entry: Entry, has_faults: bool, noise: Noise) -> list[str]:
    """The kinds of a scenario's own decoys, or else at most one drawn at random."""
    if entry.spec and entry.spec.decoys:
        return [decoy.kind for decoy in entry.spec.decoys]
    if entry.spec:
        has_decoy = noise.between("has decoy") < DECOY_SHARE
    elif entry.tier == "warmup":
        has_decoy = not has_faults
    else:
        has_decoy = True
    return [noise.pick("decoy", list(DECOYS))] if has_decoy else []
