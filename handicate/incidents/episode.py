"""One incident being worked: turns, the clock, the call log and the score."""

from collections.abc import Collection
from typing import Any

from handicate.environment import Call, Malformed, Result
from handicate.incidents import contract, dense, grades
from handicate.incidents.cluster import SimulatedCluster
from handicate.incidents.kinds import CAUSES
from handicate.incidents.report import Reading, read_report
from handicate.incidents.tools import MUTATING_NAMES, Arguments, Cluster, ToolError, checked_arguments
from handicate.incidents.world import World

TURN_SECONDS = 10
CHANGE_SECONDS = 20
"""How long a turn takes if it calls a mutating tool."""
MAX_OUTPUT_CHARS = 600
_VERIFYING_TOOLS = ("wait", "alertmanager_list_alerts")
"""The tools that show whether a fix worked."""


class IncidentEpisode:
    """An `Episode` of one incident. It runs each call against the cluster, and judges it as a step."""

    def __init__(self, world: World, max_turns: int, cluster: Cluster, paged: Collection[str], max_chars: int) -> None:
        self._world = world
        self._max_turns = max_turns
        self._cluster = cluster
        self._paged_services = paged
        self._max_chars = max_chars
        self._steps: list[dense.Step] = []
        self._report: Arguments | None = None
        self._calls_since_fix: set[tuple[object, ...]] = set()
        self._changes_made: set[tuple[object, ...]] = set()
        self._fix_unverified = False
        self.prompt = self._cluster.page()

    @property
    def done(self) -> bool:
        return self._report is not None or len(self._steps) >= self._max_turns

    def step(self, call: Call | Malformed) -> str:
        """Take a turn, and return what the agent sees. A bad call uses its turn, and gets an error message."""
        if self.done:
            return "error: the incident is closed"
        tool = call.name if isinstance(call, Call) and isinstance(call.name, str) else ""
        self._world.pass_time(CHANGE_SECONDS if tool in MUTATING_NAMES else TURN_SECONDS)
        try:
            output = self._carry_out(call)
        except ToolError as error:
            output = f"error: {error}"
            self._record_failure(tool, output)
        return output[: self._max_chars]

    def _carry_out(self, call: Call | Malformed) -> str:
        """Check a call, and then file the report or run the tool. Raises ToolError."""
        if isinstance(call, Malformed):
            raise ToolError(call.problem)
        arguments = self._arguments(call)
        if call.name == "report":
            self._file(arguments)
            return "report filed"
        return self._run_tool(call.name, arguments)

    def _arguments(self, call: Call) -> Arguments:
        return checked_arguments(call)

    def _file(self, report: Arguments) -> None:
        self._report = report

    def _reading(self) -> Reading:
        return read_report(self._world, self._report or {})

    def _run_tool(self, tool: str, arguments: Arguments) -> str:
        """Run a tool, and record as a step what it achieved."""
        world = self._world
        progress_before = grades.progress(world)
        harm_before = world.harm
        removed_before = self._causes_removed()

        output = self._cluster.run(tool, arguments)

        verifies_fix = self._fix_unverified and tool in _VERIFYING_TOOLS
        if self._causes_removed() > removed_before:
            self._calls_since_fix.clear()  # the same question may now have a new answer
            self._fix_unverified = True
        elif verifies_fix:
            self._fix_unverified = False

        progress = grades.progress(world)
        mutating = tool in MUTATING_NAMES
        repeat = _seen_before(self._calls_since_fix, (tool, *arguments.items()))
        rollback = mutating and _seen_before(self._changes_made, (tool, *_resource(arguments)))
        step = dense.Step(
            tool,
            progress,
            mutating=mutating,
            useful=progress > progress_before or verifies_fix,
            harmful=world.harm > harm_before,
            repeat=repeat,
            rollback=rollback,
        )
        self._steps.append(step)
        return output

    def _record_failure(self, tool: str, message: str) -> None:
        """Record a failed call as a step. It is a repeat if the tool has already failed with this message."""
        progress = grades.progress(self._world)
        repeat = _seen_before(self._calls_since_fix, (tool, message))
        self._steps.append(dense.Step(tool, progress, failed=True, mutating=tool in MUTATING_NAMES, repeat=repeat))

    def _causes_removed(self) -> int:
        return sum(fault.removed for fault in self._world.causes)

    def facts(self) -> contract.Facts:
        """The contract's inputs, for the episode as it stands."""
        return grades.facts(self._world, self._steps, self._reading(), self._paged_services)

    def result(self) -> Result:
        facts = self.facts()
        reward = contract.score(facts)
        return Result(
            reward=dense.blend(reward.unclamped, self._steps),
            score=reward.total,
            solved=facts.resolved,
            feedback=grades.feedback(self._hints(), self._steps, facts),
            harmful=bool(self._world.harm),
        )

    def _hints(self) -> list[str]:
        """What the agent should have found of each fault that is left."""
        return [
            f'{fault.target} logs "{fault.kind.sign}", and the cause is: {CAUSES[fault.cause].label}.'
            for fault in self._world.active()
            if not fault.inflicted
        ]

    def summary(self) -> dict[str, Any]:
        """The contract's parts, and the dense reward's."""
        facts = self.facts()
        return {"resolved": facts.resolved} | contract.score(facts).as_json() | dense.summarise(self._steps)


def standard_episode(world: World, max_turns: int) -> IncidentEpisode:
    cluster = SimulatedCluster(world)
    return IncidentEpisode(world, max_turns, cluster, [alert.service for alert in cluster.paged], MAX_OUTPUT_CHARS)


def _seen_before(seen: set[tuple[object, ...]], key: tuple[object, ...]) -> bool:
    """Add a key to a set, and say whether it was there already."""
    present = key in seen
    seen.add(key)
    return present


def _resource(arguments: Arguments) -> list[object]:
    """The arguments of a mutating call that say what it changes, and not how."""
    return [value for key, value in arguments.items() if key not in ("action", "replicas", "namespace")]
