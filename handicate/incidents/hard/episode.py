"""One hard incident being worked, and its score."""

import math
from dataclasses import replace

from handicate.environment import Call, Result
from handicate.incidents import contract, dense, grades
from handicate.incidents.console.layout import Detail
from handicate.incidents.console.tools import TOOLS
from handicate.incidents.episode import IncidentEpisode
from handicate.incidents.hard.causes import CAUSES, CLUES
from handicate.incidents.hard.evidence import WatchedCluster
from handicate.incidents.hard.report import read_report
from handicate.incidents.hard.world import HardWorld
from handicate.incidents.report import Reading
from handicate.incidents.tools import Arguments, checked_arguments

HARM_COST = 0.25
"""What each harmful change takes from the reward and the score, beyond the contract."""
KNEE = 0.25
"""Below this, the score bends towards 0 and never reaches it."""
_NO_GRADES = contract.Grades(reasoning=0.0, correctness=0.0, efficiency=0.0, red_herring_handling=0.0)


class HardEpisode(IncidentEpisode):
    """An `IncidentEpisode` that is lost by one harmful change."""

    def __init__(self, world: HardWorld, max_turns: int, detail: Detail) -> None:
        self._hard_world = world
        self._watched = WatchedCluster(world, detail)
        super().__init__(world, max_turns, self._watched, self._watched.paged, detail.chars)

    def _arguments(self, call: Call) -> Arguments:
        return checked_arguments(call, TOOLS, keep_case=True)

    def _reading(self) -> Reading:
        return read_report(self._world, self._report or {}, self._watched.outputs)

    def _file(self, report: Arguments) -> None:
        super()._file(report)
        if report["outcome"] != "resolved":
            self._hard_world.hand_over(self._reading().named)

    def facts(self) -> contract.Facts:
        facts = super().facts()
        if self._world.harm:
            seconds = contract.UNRESOLVED_SECONDS
            return replace(facts, resolved=False, partial=False, seconds=seconds, grades=_NO_GRADES, postmortem=False)
        # Where waiting or escalating is the cure, it counts as the change would have.
        cures = [fault for fault in self._world.causes if fault.removed and fault.cause in ("vendor", "transient")]
        return replace(facts, useful_turns=facts.useful_turns + sum("cause" in fault.found for fault in cures))

    def result(self) -> Result:
        facts = self.facts()
        unclamped = contract.score(facts).unclamped
        cost = HARM_COST * self._world.harm
        return Result(
            reward=dense.blend(unclamped, self._steps) - cost,
            score=soft_score(unclamped - cost),
            solved=facts.resolved,
            feedback=grades.feedback(self._hints(), self._steps, facts),
            harmful=bool(self._world.harm),
        )

    def _hints(self) -> list[str]:
        return [
            f'{fault.target} shows "{CLUES[fault.cause].mark}" in a {CLUES[fault.cause].channel}, '
            f"so the cause is: {CAUSES[fault.cause].label}."
            for fault in self._world.causes
            if not fault.removed
        ]


def soft_score(value: float) -> float:
    """A value in (0, 1]. Unlike a clamp, it keeps the order of failures."""
    return min(1.0, value) if value >= KNEE else KNEE * math.exp(2 * (value - KNEE))
