"""A live incident as an environment with one case, so that any agent can play it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from handicate.environment import Call, Case, Malformed, Result, Scenario, Tool
from handicate.incidents.console.console import Console
from handicate.incidents.console.layout import Detail
from handicate.incidents.console.tools import INSTRUCTIONS, TOOLS
from handicate.incidents.live.cluster import LiveCluster
from handicate.incidents.live.verdict import Verdict, settled_verdict
from handicate.incidents.tools import MUTATING_NAMES, Arguments, ToolError, checked_arguments

CASE = Case(scenario="live", held_out=True)
Record = Callable[[Mapping[str, Any]], None]
"""Writes an entry to the log of calls."""
_READING = ("kubectl_logs", "kubectl_describe", "kubectl_get", "report")
_CHANGING = ("kubectl_rollout", "kubectl_scale", "kubectl_delete_policy", "kubectl_reset_dns", "kubectl_expand_volume")


def offered_tools(cluster: LiveCluster) -> dict[str, Tool]:
    """Those whose backend is there. Nodes, Argo CD and the cloud's monitoring lie outside the namespace."""
    groups = (
        (cluster.api, _READING),
        (cluster.prometheus, ("promql_query", "promql_query_range")),
        (cluster.alertmanager, ("alertmanager_list_alerts", "wait")),
        (cluster.jaeger, ("jaeger_search", "jaeger_get_trace")),
        (cluster.approve, _CHANGING),
        (cluster.approve and cluster.alertmanager, ("alertmanager_silence",)),
    )
    names = {name for backend, group in groups if backend for name in group}
    tools = {name: tool for name, tool in TOOLS.items() if name in names}
    listing = tools["kubectl_get"]
    return tools | {listing.name: replace(listing, description=listing.description.replace(" nodes,", ""))}


class LiveIncident:
    """Both the `Environment` and its one `Episode`, since a live cluster cannot start again."""

    instructions = INSTRUCTIONS

    def __init__(
        self, cluster: LiveCluster, detail: Detail, page: str, record: Record, max_turns: int, settle_seconds: float
    ) -> None:
        self._cluster = cluster
        self._console = Console(cluster, detail)
        self._tools = offered_tools(cluster)
        self._record = record
        self._max_turns = max_turns
        self._settle_seconds = settle_seconds
        self._at_start = cluster.deployments()
        self.tools = tuple(self._tools.values())
        self.weights = {"default": 1.0}
        self.prompt = page
        self.turns = 0
        self.changes: list[str] = []
        """What each change that was made answered."""
        self.report: Arguments | None = None

    def scenarios(self) -> Sequence[Scenario]:
        return []

    def eval_cases(self, variants: int) -> Sequence[tuple[Scenario, Case]]:
        return [(Scenario(CASE.scenario), CASE)]

    def demonstrate(self, case: Case, max_turns: int) -> Sequence[Call]:
        return []

    def start(self, case: Case, max_turns: int) -> "LiveIncident":
        return self

    @property
    def done(self) -> bool:
        return self.report is not None or self.turns >= self._max_turns

    def step(self, call: Call | Malformed) -> str:
        """A call is logged before it is made, so that none is lost if this process is killed."""
        if self.done:
            return "error: the incident is closed"
        self.turns += 1
        if isinstance(call, Malformed):
            self._record({"event": "call", "turn": self.turns, "malformed": call.problem})
            output = f"error: {call.problem}"
        else:
            self._record({"event": "call", "turn": self.turns, "tool": call.name, "arguments": call.arguments})
            output = self._carry_out(call)
        self._record({"event": "output", "turn": self.turns, "output": output})
        return output

    def _carry_out(self, call: Call) -> str:
        try:
            arguments = checked_arguments(call, self._tools, keep_case=True)
            if call.name == "report":
                self.report = arguments
                return "report filed"
            output = self._console.run(call.name, arguments)
        except ToolError as error:
            return f"error: {error}"
        if call.name in MUTATING_NAMES:
            self.changes.append(output)
        return output

    @cached_property
    def verdict(self) -> Verdict:
        return settled_verdict(self._cluster, self._at_start, self._settle_seconds if self.changes else 0)

    def result(self) -> Result:
        is_resolved = bool(self.verdict.resolved)
        return Result(float(is_resolved), float(is_resolved), solved=is_resolved)
