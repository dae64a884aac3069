"""The scenarios that are built in, and a user's, with the sets that they belong to."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from handicate.errors import InputError
from handicate.incidents.checks import build_graph, can_have, check_known, check_scenario
from handicate.incidents.files import read_file, scenario_files
from handicate.incidents.graph import Graph
from handicate.incidents.schema import FaultSpec, FileSpec, ScenarioSpec, tier_of

SETS = ("training", "eval", "leaderboard", "frozen", "unseen")
GENERATED = ("warmup", "adversarial")
_BUILTIN_FILES = ("shop", "single_fault", "cascade", "multi_fault", "named_replays")


@dataclass(frozen=True, slots=True)
class Entry:
    """A written scenario or a generated tier, with the graph that it plays on."""

    id: str
    graph: Graph
    spec: ScenarioSpec | None = None
    """None for a generated tier."""

    @property
    def tier(self) -> str:
        return tier_of(self.id)

    @property
    def short_name(self) -> str:
        """The part of the id after the tier, or the name of a generated tier."""
        return self.id.partition("/")[2] if self.spec else self.tier

    @property
    def sets(self) -> list[str]:
        """The sets that it is in. Every written scenario is in `frozen`."""
        if self.spec is None:
            return []
        return [name for name in SETS if name in self.spec.sets or name == "frozen"]

    @property
    def faults(self) -> list[FaultSpec]:
        return self.spec.faults if self.spec else []


class Catalog:
    """Every scenario that can be played. `path` is a file or folder of the user's own."""

    def __init__(self, path: str | None = None) -> None:
        self.written = list(_builtin_entries()) if path is None else _load(path)
        """The scenarios that come from files, unlike the generated tiers."""
        generated = [Entry(f"{tier}/generated", self.written[0].graph) for tier in GENERATED]
        self._by_name: dict[str, Entry] = {}
        for entry in self.written + generated:
            if entry.short_name in self._by_name:
                raise InputError(f"{path}: two scenarios are named {entry.short_name}. Rename one.")
            self._by_name[entry.short_name] = entry
            self._by_name[entry.id] = entry
        self._canonical_pairs = {(fault.kind, fault.target) for entry in self.written for fault in entry.faults}
        for entry in self.members("training"):
            self._check_trainable(entry, f"{path}, scenario {entry.id!r}")

    def _check_trainable(self, entry: Entry, place: str) -> None:
        for fault in entry.faults:
            if not self.targets(entry.graph, fault, held_out=False):
                raise InputError(
                    f"{place}: training has nowhere to put `{fault.kind}`, since it never "
                    "gets the fault and target of a canonical instance. Widen `targets`, or set `sets: [eval]`."
                )

    def members(self, name: str) -> list[Entry]:
        """The scenarios in a set. A generated tier is a set with one member."""
        if name in GENERATED:
            return [self.find(name)]
        check_known(name, SETS + GENERATED, "set", "--set")
        return [entry for entry in self.written if name in entry.sets]

    def find(self, name: str) -> Entry:
        """The scenario with this id or short name."""
        check_known(name, self._by_name, "scenario", "incidents")
        return self._by_name[name]

    def targets(self, graph: Graph, fault: FaultSpec, held_out: bool) -> list[str]:
        """Where a variant may put a fault. Training never gets the fault and target of a canonical instance."""
        services = graph.groups[fault.targets] if isinstance(fault.targets, str) else fault.targets
        if held_out:
            candidates = list(dict.fromkeys((*services, fault.target)))
        else:
            candidates = [service for service in services if (fault.kind, service) not in self._canonical_pairs]
        return [service for service in candidates if can_have(graph, fault.kind, service)]


def shop_graph() -> Graph:
    return _builtin_entries()[0].graph


@cache
def _builtin_entries() -> tuple[Entry, ...]:
    folder = Path(__file__).with_name("scenarios")
    paths = [folder / f"{name}.yaml" for name in _BUILTIN_FILES]
    files = {path: read_file(path) for path in paths}
    return tuple(_entries(files, default_graph=None))


def _load(path: str) -> list[Entry]:
    """A user's scenarios, after the built-in ones unless a file leaves those out."""
    builtin = _builtin_entries()
    files = {file: read_file(file) for file in scenario_files(Path(path))}
    own = _entries(files, default_graph=shop_graph())
    if not own:
        raise InputError(f"{path}: no scenarios. List them under `scenarios:`, as docs/incidents.md shows.")
    if all(file.builtin for file in files.values()):
        return [*builtin, *own]
    return own


def _entries(files: dict[Path, FileSpec], default_graph: Graph | None) -> list[Entry]:
    """The checked scenarios of some files. A file with no graph uses the only one among them, or else the default."""
    graphs = {path: build_graph(file.graph, f"{path}, graph") for path, file in files.items() if file.graph}
    shared_graph = None
    if len(graphs) <= 1:
        shared_graph = next(iter(graphs.values()), default_graph)
    entries = []
    for path, file in files.items():
        graph = graphs.get(path, shared_graph)
        for spec in file.scenarios:
            if graph is None:
                raise InputError(f"{path}: its folder has several graphs. Move these scenarios to the file of theirs.")
            check_scenario(spec, graph, str(path))
            entries.append(Entry(spec.id, graph, spec))
    return entries
