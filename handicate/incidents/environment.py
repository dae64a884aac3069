"""The simulator as an environment."""

from collections.abc import Mapping, Sequence

from handicate.environment import Call, Case, Scenario, Tool
from handicate.errors import InputError
from handicate.incidents.agents import play
from handicate.incidents.catalog import GENERATED, Catalog, Entry
from handicate.incidents.checks import check_known
from handicate.incidents.contract import TIERS
from handicate.incidents.episode import IncidentEpisode
from handicate.incidents.levels import make_level

WEIGHTS = {
    "warmup": 0.20,
    "single_fault": 0.20,
    "cascade": 0.30,
    "multi_fault": 0.25,
    "named_replays": 0.25,
    "adversarial": 0.20,
}
"""Each tier's weight in training, before those in use are scaled to sum to 1."""


class Incidents:
    """An `Environment` in which the agent is on call for a simulated cluster.

    `scenarios` is a file or folder of the user's own. `tiers` narrows training and the eval, and a generated tier takes
    part only if it is named there. `level` is standard or hard, and on the hard level `outputs` is full or brief.
    """

    def __init__(
        self,
        scenarios: str | None = None,
        tiers: Sequence[str] | None = None,
        level: str = "standard",
        outputs: str | None = None,
    ) -> None:
        self.catalog = Catalog(scenarios)
        self.level = make_level(level, outputs, self.catalog)
        self.instructions = self.level.instructions
        self._tiers = tiers
        for tier in tiers or ():
            check_known(tier, TIERS, "tier", "environment.tiers")

    @property
    def tools(self) -> Sequence[Tool]:
        return tuple(self.level.tools.values())

    @property
    def weights(self) -> Mapping[str, float]:
        present = {scenario.tier for scenario in self.scenarios()}
        weights = {tier: weight for tier, weight in WEIGHTS.items() if tier in present}
        total = sum(weights.values())
        return {tier: weight / total for tier, weight in weights.items()}

    def _members(self, name: str) -> list[Entry]:
        """A set's scenarios in the chosen tiers, and then the chosen generated tiers."""
        if not self._tiers:
            return self.catalog.members(name)
        written = [entry for entry in self.catalog.members(name) if entry.tier in self._tiers]
        generated = [self.catalog.find(tier) for tier in GENERATED if tier in self._tiers]
        return written + generated

    def scenarios(self) -> Sequence[Scenario]:
        entries = self._members("training")
        if not entries:
            raise InputError("environment: no scenario is in the training set. Check environment.tiers and `sets`.")
        return [Scenario(entry.id, entry.tier) for entry in entries]

    def eval_cases(self, variants: int) -> Sequence[tuple[Scenario, Case]]:
        entries = self._members("eval")
        if self._tiers or not entries:  # a tier that was asked for is gated on, even if the eval set lacks it
            covered = set() if self.level.has_split else {entry.tier for entry in entries}
            entries += [one for one in self._members("training") if one.tier not in covered and one not in entries]
        return [
            (Scenario(entry.id, entry.tier), Case(scenario=entry.id, seed=seed, held_out=True))
            for entry in entries
            for seed in range(variants + 1)
        ]

    def start(self, case: Case, max_turns: int) -> IncidentEpisode:
        return self.level.start(case, max_turns)

    def demonstrate(self, case: Case, max_turns: int) -> Sequence[Call]:
        """The expert's calls, or none if it cannot resolve the incident and report within the turns."""
        episode = self.start(case, max_turns)
        calls = play(self.level.agents["expert"], episode)
        reported = bool(calls) and calls[-1].name == "report"
        return calls if reported and episode.facts().resolved else []
