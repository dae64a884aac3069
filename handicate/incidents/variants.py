"""Turn a case into the faults and decoys of one incident."""

from collections.abc import Sequence

from handicate.errors import InputError
from handicate.incidents.catalog import Catalog, Entry
from handicate.incidents.kinds import DECOYS, KINDS
from handicate.incidents.noise import Noise
from handicate.incidents.schema import FaultSpec
from handicate.incidents.world import Decoy, Fault, World
from handicate.records import Case

_PLAIN = [FaultSpec(kind=kind, target="") for kind in ("crash", "cpu", "oom", "disk", "delay")]
FALSE_ALARMS = 0.25
LEAN = 0.7
"""The share of an adversarial incident's faults that come from the scenarios that the policy fails."""


def make_world(catalog: Catalog, case: Case) -> World:
    """Seed 0 of the held-out cases is the canonical instance."""
    entry = catalog.find(case.scenario)
    noise = Noise(f"{entry.id}|{case.held_out}|{case.seed}")
    if entry.spec and case.held_out and case.seed == 0:
        faults = [
            Fault(one.kind, one.target, one.cause or KINDS[one.kind].causes[0], one.peers, one.severity)
            for one in entry.faults
        ]
        return World(entry.graph, entry.tier, noise, faults, [Decoy(one.kind, one.target) for one in entry.spec.decoys])

    decoys = list(DECOYS)
    if entry.spec:
        faults = _place(catalog, entry, entry.faults, case, noise)
        if not faults:
            raise InputError(f"{entry.id} has no variant for training. Play it held out.")
        extra = [noise.pick("decoy", decoys)] if noise.between("has decoy") < 0.3 else []
        decoys = [decoy.kind for decoy in entry.spec.decoys] or extra
    elif entry.tier == "warmup":
        plain = [] if noise.between("false alarm") < FALSE_ALARMS else [noise.pick("kind", _PLAIN)]
        faults = _place(catalog, entry, plain, case, noise)
        decoys = [] if faults else [noise.pick("decoy", decoys)]
    else:
        faults = _place(catalog, entry, _hard_faults(catalog, entry, case, noise), case, noise)
        faults, decoys = faults[: noise.pick("count", (2, 3, 4))], [noise.pick("decoy", decoys)]
    taken = {fault.target for fault in faults}
    innocent = [name for name in entry.graph.services if name not in taken] or entry.graph.services
    placed = [Decoy(kind, noise.pick(f"decoy at|{kind}", innocent)) for kind in decoys]
    return World(entry.graph, entry.tier, noise, faults, placed)


def _hard_faults(catalog: Catalog, entry: Entry, case: Case, noise: Noise) -> list[FaultSpec]:
    """More than are needed, since some will find their services taken."""
    pool = [one for one in catalog.members("training") or catalog.written if one.graph is entry.graph]
    weak = [one for one in pool if one.id in case.weak] or pool
    sources = [noise.pick(f"from|{n}", weak if noise.between(f"lean|{n}") < LEAN else pool) for n in range(12) if pool]
    return [noise.pick(f"fault|{n}", source.faults) for n, source in enumerate(sources)]


def _place(catalog: Catalog, entry: Entry, specs: Sequence[FaultSpec], case: Case, noise: Noise) -> list[Fault]:
    options = [catalog.targets(entry.graph, spec, case.held_out and bool(spec.target)) for spec in specs]
    # In a written scenario the fault with the fewest places chooses first, so that another does not take its only one.
    order = sorted(range(len(specs)), key=lambda n: len(options[n]) if entry.spec else 0)
    faults: dict[str, Fault] = {}
    for n in order:
        spec, kind = specs[n], KINDS[specs[n].kind]
        if free := [name for name in options[n] if name not in faults]:
            target = noise.pick(f"target|{n}", free)
            peers = noise.shuffled(f"peers|{n}", entry.graph.calls[target])[: len(spec.peers)] if spec.peers else ()
            cause = noise.pick(f"cause|{n}", spec.causes or kind.causes)
            faults[target] = Fault(spec.kind, target, cause, tuple(peers), noise.between(f"severity|{n}", 0.35, 0.9))
    return list(faults.values())
