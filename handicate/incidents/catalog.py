"""The scenarios that are built in, and a user's, with the sets that they belong to."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from handicate.errors import InputError
from handicate.incidents.files import build_graph, can_have, check_scenario, one_of, read_file, scenario_files
from handicate.incidents.graph import Graph
from handicate.incidents.schema import FaultSpec, FileSpec, ScenarioSpec

SETS = ("training", "eval", "leaderboard", "frozen", "unseen")
GENERATED = ("warmup", "adversarial")
_FILES = ("shop", "single_fault", "cascade", "multi_fault", "named_replays")


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    graph: Graph
    spec: ScenarioSpec | None = None
    """None for a generated tier."""

    @property
    def tier(self) -> str:
        return self.id.partition("/")[0]

    @property
    def sets(self) -> list[str]:
        return [name for name in SETS if name in (*self.spec.sets, "frozen")] if self.spec else []

    @property
    def faults(self) -> list[FaultSpec]:
        return self.spec.faults if self.spec else []


class Catalog:
    def __init__(self, path: str | None = None) -> None:
        written = list(_builtin())
        if path is not None:
            files = {file: read_file(file) for file in scenario_files(Path(path))}
            own = _entries(files, written[0].graph)
            if not own:
                raise InputError(f"{path}: no scenarios. List them under `scenarios:`, as docs/incidents.md shows.")
            written = written + own if all(file.builtin for file in files.values()) else own
        self.written = written
        self._by_name: dict[str, Entry] = {}
        for entry in (*written, *(Entry(f"{tier}/generated", written[0].graph) for tier in GENERATED)):
            short = entry.id.partition("/")[2] if entry.spec else entry.tier
            if short in self._by_name:
                raise InputError(f"{path}: two scenarios are named {short}. Rename one.")
            self._by_name |= {short: entry, entry.id: entry}
        self._canonical = {(fault.kind, fault.target) for entry in written for fault in entry.faults}
        for entry in self.members("training"):
            if stuck := [fault for fault in entry.faults if not self.targets(entry.graph, fault, held_out=False)]:
                raise InputError(
                    f"{path}, scenario {entry.id!r}: training has nowhere to put `{stuck[0].kind}`, since it never "
                    "gets the fault and target of a canonical instance. Widen `targets`, or set `sets: [eval]`."
                )

    def members(self, name: str) -> list[Entry]:
        if name in GENERATED:
            return [self.find(name)]
        one_of(name, SETS + GENERATED, "set", "--set")
        return [entry for entry in self.written if name in entry.sets]

    def find(self, name: str) -> Entry:
        """By its id, by the part after the tier, or by the name of a generated tier."""
        one_of(name, self._by_name, "scenario", "incidents")
        return self._by_name[name]

    def targets(self, graph: Graph, fault: FaultSpec, held_out: bool) -> list[str]:
        """Where a variant may put a fault."""
        names = graph.groups[fault.targets] if isinstance(fault.targets, str) else fault.targets
        if held_out:
            names = tuple(dict.fromkeys((*names, fault.target)))
        return [
            name
            for name in names
            if can_have(graph, fault.kind, name) and (held_out or (fault.kind, name) not in self._canonical)
        ]


@cache
def _builtin() -> tuple[Entry, ...]:
    paths = [Path(__file__).with_name("scenarios") / f"{name}.yaml" for name in _FILES]
    return tuple(_entries({path: read_file(path) for path in paths}, None))


def _entries(files: dict[Path, FileSpec], shop: Graph | None) -> list[Entry]:
    """A file with no graph uses the only one in its folder, or else the shop."""
    graphs = {path: build_graph(file.graph, f"{path}, graph") for path, file in files.items() if file.graph}
    shared = next(iter(graphs.values()), shop) if len(graphs) < 2 else None
    entries = []
    for path, file in files.items():
        for spec in file.scenarios:
            if (graph := graphs.get(path, shared)) is None:
                raise InputError(f"{path}: its folder has several graphs. Move these scenarios to the file of theirs.")
            check_scenario(spec, graph, str(path))
            entries.append(Entry(spec.id, graph, spec))
    return entries
