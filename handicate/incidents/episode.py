"""One incident being worked: turns, the clock, the call log and the score."""

import math
from typing import Any

from handicate.environment import Call, Malformed, Result
from handicate.incidents import contract, dense, grades
from handicate.incidents.cluster import SimulatedCluster
from handicate.incidents.tools import MUTATING_NAMES, Arguments, Cluster, ToolError, checked
from handicate.incidents.world import World

LOOK_SECONDS, CHANGE_SECONDS = 10, 20
MAX_OUTPUT_CHARS = 600
_CHECKS = ("wait", "alertmanager_list_alerts")


class IncidentEpisode:
    def __init__(self, world: World, max_turns: int) -> None:
        simulated = SimulatedCluster(world)
        self._world, self._max_turns = world, max_turns
        self._cluster: Cluster = simulated
        self._paged = [alert.service for alert in simulated.paged]
        self._steps: list[dense.Step] = []
        self._report: Arguments | None = None
        self._seen: set[tuple[object, ...]] = set()
        self._changed: set[tuple[object, ...]] = set()
        self._unchecked = False
        self.prompt = self._cluster.page()

    @property
    def done(self) -> bool:
        return self._report is not None or len(self._steps) >= self._max_turns

    def step(self, call: Call | Malformed) -> str:
        if self.done:
            return "error: the incident is closed"
        tool = call.name if isinstance(call, Call) and isinstance(call.name, str) else ""
        mutating = tool in MUTATING_NAMES
        self._world.now += CHANGE_SECONDS if mutating else LOOK_SECONDS
        try:
            if isinstance(call, Malformed):
                raise ToolError(call.problem)
            arguments = checked(call)
            if tool == "report":
                self._report = arguments
                return "report filed"
            output = self._run(tool, arguments, mutating)
        except ToolError as error:
            output = f"error: {error}"
            progress = grades.progress(self._world)
            repeat = self._is_repeat((tool, output))
            self._steps.append(dense.Step(tool, progress, failed=True, mutating=mutating, repeat=repeat))
        return output[:MAX_OUTPUT_CHARS]

    def _is_repeat(self, key: tuple[object, ...]) -> bool:
        repeat = key in self._seen
        self._seen.add(key)
        return repeat

    def _run(self, tool: str, arguments: Arguments, mutating: bool) -> str:
        world = self._world
        before, harm, left = grades.progress(world), world.harm, self._causes_left()
        output = self._cluster.run(tool, arguments)
        progress, check = grades.progress(world), self._unchecked and tool in _CHECKS
        rollback = False
        if mutating:
            resource = (tool, *(arguments[key] for key in arguments if key not in ("action", "replicas")))
            rollback = resource in self._changed
            self._changed.add(resource)
        if self._causes_left() < left:
            self._seen.clear()  # the same question may now have a new answer
            self._unchecked = True
        elif check:
            self._unchecked = False
        step = dense.Step(
            tool,
            progress,
            mutating=mutating,
            useful=progress > before or check,
            harmful=world.harm > harm,
            repeat=self._is_repeat((tool, *arguments.items())),
            rollback=rollback,
        )
        self._steps.append(step)
        return output

    def _causes_left(self) -> int:
        return sum(fault.end == math.inf for fault in self._world.causes)

    def facts(self) -> contract.Facts:
        return grades.facts(self._world, self._steps, self._report, self._paged)

    def result(self) -> Result:
        facts = self.facts()
        reward = contract.score(facts)
        feedback = grades.criticism(self._world, self._steps, facts)
        return Result(dense.blend(reward.unclamped, self._steps), reward.total, facts.resolved, feedback)

    def summary(self) -> dict[str, Any]:
        """The contract's parts, and the dense reward's."""
        facts = self.facts()
        return {"resolved": facts.resolved} | contract.score(facts).as_json() | dense.summarise(self._steps)
