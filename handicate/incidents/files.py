"""Read and check scenario files."""

import difflib
import re
from collections.abc import Collection
from graphlib import CycleError
from pathlib import Path

from pydantic import ValidationError

from handicate.config.load import read_yaml
from handicate.errors import InputError
from handicate.incidents.contract import TIERS
from handicate.incidents.graph import DNS, Graph
from handicate.incidents.kinds import DECOYS, KINDS
from handicate.incidents.schema import FaultSpec, FileSpec, GraphSpec, ScenarioSpec

MAX_BYTES = 1 << 20
MAX_FILES = 100
SUFFIXES = (".yaml", ".yml", ".json")


def scenario_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such scenario file or folder.")
    files = sorted(
        one for one in path.iterdir() if one.suffix.lower() in SUFFIXES and one.is_file() and one.name[0] != "."
    )
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(f"{path}: expected 1 to {MAX_FILES} scenario files ({', '.join(SUFFIXES)}), not {len(files)}.")
    return files


def read_file(path: Path) -> FileSpec:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a scenario file may be 1 MiB at most. Split it, and give the folder.")
    document = read_yaml(path.read_bytes(), str(path))
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected `scenarios:` with a list below it. docs/incidents.md has an example.")
    try:
        return FileSpec.model_validate(document)
    except ValidationError as error:
        problem = error.errors(include_url=False, include_input=False)[0]
        where = ", ".join(f"item {part + 1}" if isinstance(part, int) else part[:40] for part in problem["loc"])
        advice = {
            "extra_forbidden": "unknown key. docs/incidents.md lists the keys",
            "string_pattern_mismatch": "a name starts with a lower-case letter, and goes on with those, digits, - or _",
            "tuple_type": "expected a list, such as [a, b]",
            "model_type": "expected `key: value` pairs",
        }
        raise InputError(f"{path}: {where}: {advice.get(problem['type'], problem['msg'])}.") from None


def one_of(name: str, known: Collection[str], what: str, place: str) -> None:
    if name not in known:
        near = difflib.get_close_matches(name[:100], known, n=1)
        cure = f"Did you mean `{near[0]}`?" if near else f"Use one of {', '.join(known)[:400]}."
        raise InputError(f"{place}: unknown {what} {name[:60]!r}. {cure}")


def build_graph(spec: GraphSpec, place: str) -> Graph:
    if DNS in spec.services:
        raise InputError(f"{place}: every graph has `{DNS}` already, and every call depends on it. Leave it out.")
    one_of(spec.entry, spec.services, "entry service", place)
    calls = {name: list(dict.fromkeys(one.calls + one.optional)) if one else [] for name, one in spec.services.items()}
    for name, callees in calls.items():
        for callee in callees:
            one_of(callee, spec.services, "service", f"{place}, calls of {name}")
    try:
        graph = Graph(spec.entry, calls, {name: one.optional for name, one in spec.services.items() if one})
    except CycleError as error:
        raise InputError(f"{place}: calls go in a circle ({' < '.join(error.args[1])}). Remove one.") from None
    if stray := [name for name in graph.services if name not in graph.paths[spec.entry]]:
        raise InputError(f"{place}: no chain of calls leads from {spec.entry} to {stray[0]}. Add a call, or remove it.")
    return graph


def can_have(graph: Graph, kind: str, target: str) -> bool:
    if target == DNS:
        return kind in ("dns", "lookup", "isolation") and bool(graph.groups["callers"])
    return KINDS[kind].hits != "outbound" or bool(graph.calls[target])


def check_scenario(spec: ScenarioSpec, graph: Graph, place: str) -> None:
    place = f"{place}, scenario {spec.id!r}"
    if not re.fullmatch(r"\w+/\w[\w.-]*", spec.id, re.ASCII) or spec.id.endswith("/generated"):
        raise InputError(f"{place}: an id is a tier and a name (not `generated`), such as single_fault/db-full.")
    one_of(spec.id.partition("/")[0], TIERS, "tier", place)
    if {"training", "unseen"} <= set(spec.sets):
        raise InputError(f"{place}: it cannot be in both `training` and `unseen`. Remove one from its sets.")
    for fault in spec.faults:
        _check_fault(fault, graph, place)
    if len({fault.target for fault in spec.faults}) < len(spec.faults):
        raise InputError(f"{place}: two faults have the same target. Give each its own service.")
    for decoy in spec.decoys:
        one_of(decoy.kind, DECOYS, "kind of decoy", place)
        one_of(decoy.target, graph.services, "service", place)


def _check_fault(fault: FaultSpec, graph: Graph, place: str) -> None:
    one_of(fault.kind, KINDS, "kind of fault", place)
    kind = KINDS[fault.kind]
    for cause in (*fault.causes, *filter(None, [fault.cause])):
        one_of(cause, kind.causes, f"cause of `{fault.kind}`:", place)
    if isinstance(fault.targets, str):
        one_of(fault.targets, graph.groups, "group of targets", place)
    for target in (fault.target, *(() if isinstance(fault.targets, str) else fault.targets)):
        one_of(target, graph.calls, "service", place)
        if not can_have(graph, fault.kind, target):
            reason = "it can have dns, lookup or isolation" if target == DNS else "it calls no other service"
            raise InputError(f"{place}: {target} cannot have the fault `{fault.kind}`: {reason}.")
    if fault.peers and kind.hits != "outbound":
        raise InputError(f"{place}: only partition, dns and lookup have peers. Remove them from `{fault.kind}`.")
    for peer in fault.peers:
        if peer not in graph.calls[fault.target]:
            raise InputError(f"{place}: {fault.target} does not call {peer[:60]!r}. Remove it from the peers.")
