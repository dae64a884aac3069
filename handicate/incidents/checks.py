"""Check that a file's graph and scenarios make sense. Each error starts with the `place` that it is given."""

import difflib
import re
from collections.abc import Collection
from graphlib import CycleError

from handicate.errors import InputError
from handicate.incidents.contract import TIERS
from handicate.incidents.graph import DNS, Graph
from handicate.incidents.kinds import DECOYS, KINDS
from handicate.incidents.schema import FaultSpec, GraphSpec, ScenarioSpec, ServiceSpec, tier_of


def check_known(name: str, known: Collection[str], what: str, place: str) -> None:
    """Raise InputError unless a name is known. The message suggests the nearest one, or else lists them."""
    if name not in known:
        near = difflib.get_close_matches(name[:100], known, n=1)
        cure = f"Did you mean `{near[0]}`?" if near else f"Use one of {', '.join(known)[:400]}."
        raise InputError(f"{place}: unknown {what} {name[:60]!r}. {cure}")


def build_graph(spec: GraphSpec, place: str) -> Graph:
    """The graph that a file describes. It must have no cycle, and its entry must reach every service."""
    if DNS in spec.services:
        raise InputError(f"{place}: every graph has `{DNS}` already, and every call depends on it. Leave it out.")
    check_known(spec.entry, spec.services, "entry service", place)
    calls = {}
    optional = {}
    for name, service in spec.services.items():
        service = service or ServiceSpec()
        calls[name] = list(dict.fromkeys(service.calls + service.optional))
        optional[name] = service.optional
        for callee in calls[name]:
            check_known(callee, spec.services, "service", f"{place}, calls of {name}")
    try:
        graph = Graph(spec.entry, calls, optional)
    except CycleError as error:
        raise InputError(f"{place}: calls go in a circle ({' < '.join(error.args[1])}). Remove one.") from None
    reachable = graph.paths[spec.entry]
    for name in graph.services:
        if name not in reachable:
            raise InputError(f"{place}: no chain of calls leads from {spec.entry} to {name}. Add a call, or remove it.")
    return graph


def can_have(graph: Graph, kind: str, target: str) -> bool:
    """Whether a service can have a kind of fault. One that breaks calls needs calls to break."""
    if target == DNS:
        return kind in ("dns", "lookup", "isolation") and bool(graph.groups["callers"])
    return KINDS[kind].hits != "outbound" or bool(graph.calls[target])


def check_scenario(spec: ScenarioSpec, graph: Graph, place: str) -> None:
    """Raise InputError unless a scenario's id, sets, faults and decoys are valid on its graph."""
    place = f"{place}, scenario {spec.id!r}"
    if not re.fullmatch(r"\w+/\w[\w.-]*", spec.id, re.ASCII) or spec.id.endswith("/generated"):
        raise InputError(f"{place}: an id is a tier and a name (not `generated`), such as single_fault/db-full.")
    check_known(tier_of(spec.id), TIERS, "tier", place)
    if {"training", "unseen"} <= set(spec.sets):
        raise InputError(f"{place}: it cannot be in both `training` and `unseen`. Remove one from its sets.")
    for fault in spec.faults:
        _check_fault(fault, graph, place)
    if len({fault.target for fault in spec.faults}) < len(spec.faults):
        raise InputError(f"{place}: two faults have the same target. Give each its own service.")
    for decoy in spec.decoys:
        check_known(decoy.kind, DECOYS, "kind of decoy", place)
        check_known(decoy.target, graph.services, "service", place)


def _check_fault(fault: FaultSpec, graph: Graph, place: str) -> None:
    check_known(fault.kind, KINDS, "kind of fault", place)
    _check_causes(fault, place)
    _check_targets(fault, graph, place)
    _check_peers(fault, graph, place)


def _check_causes(fault: FaultSpec, place: str) -> None:
    causes = list(fault.causes)
    if fault.cause:
        causes.append(fault.cause)
    for cause in causes:
        check_known(cause, KINDS[fault.kind].causes, f"cause of `{fault.kind}`:", place)


def _check_targets(fault: FaultSpec, graph: Graph, place: str) -> None:
    targets = [fault.target]
    if isinstance(fault.targets, str):
        check_known(fault.targets, graph.groups, "group of targets", place)
    else:
        targets += fault.targets
    for target in targets:
        check_known(target, graph.calls, "service", place)
        if not can_have(graph, fault.kind, target):
            reason = "it can have dns, lookup or isolation" if target == DNS else "it calls no other service"
            raise InputError(f"{place}: {target} cannot have the fault `{fault.kind}`: {reason}.")


def _check_peers(fault: FaultSpec, graph: Graph, place: str) -> None:
    if fault.peers and KINDS[fault.kind].hits != "outbound":
        raise InputError(f"{place}: only partition, dns and lookup have peers. Remove them from `{fault.kind}`.")
    for peer in fault.peers:
        if peer not in graph.calls[fault.target]:
            raise InputError(f"{place}: {fault.target} does not call {peer[:60]!r}. Remove it from the peers.")
