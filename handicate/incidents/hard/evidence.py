"""The simulated cluster as the agent works it, keeping count of the evidence that each output really showed."""

from handicate.incidents.console.console import Console
from handicate.incidents.console.layout import Detail
from handicate.incidents.hard.causes import CLUES
from handicate.incidents.hard.cluster import HardCluster
from handicate.incidents.hard.logs import sign_of
from handicate.incidents.hard.world import HardWorld
from handicate.incidents.tools import Arguments
from handicate.incidents.world import Fault


class WatchedCluster:
    """A `Cluster`. Evidence is read from the text that the agent got, so what was cut from it does not count."""

    def __init__(self, world: HardWorld, detail: Detail) -> None:
        self._world = world
        self._backend = HardCluster(world)
        self._console = Console(self._backend, detail, platform=self._backend)
        self.paged = [alert.service for alert in self._backend.alerts()]
        self.outputs: list[str] = []

    def page(self) -> str:
        return self._console.page()

    def run(self, tool: str, arguments: Arguments) -> str:
        self._backend.last_log = None
        output = self._console.run(tool, arguments)
        self.outputs.append(output)
        world = self._world
        for fault in world.active():
            if not fault.inflicted:
                for facet in self._facets(fault, tool, arguments, output):
                    world.reveal(fault, facet)
        if any(decoy.kind.log in output for decoy in world.decoys):
            world.decoy_checked = True
        return output

    def _facets(self, fault: Fault, tool: str, arguments: Arguments, output: str) -> list[str]:
        """What an output shows of a fault."""
        clue = CLUES[fault.cause]
        if tool == "kubectl_logs":
            return self._in_log(fault, arguments, output)
        if tool == "jaeger_search":
            ids = [line.split()[0] for line in output.splitlines()[1:]]
            traced = [id for id, behind in self._backend.traced.items() if behind is fault]
            return ["place"] if any(whole.startswith(id) for whole in traced for id in ids) else []
        if tool == "jaeger_get_trace" and clue.channel == "trace":
            return ["cause"] if _in_one_line(output, f" {fault.target}: ", clue.mark) else []
        if tool.startswith("promql") and clue.channel == "metric":
            is_shown = _in_one_line(output, f'service="{fault.target}"', f'resource="{clue.mark}"')
            return ["place", "cause"] if is_shown else []
        return []

    def _in_log(self, fault: Fault, arguments: Arguments, output: str) -> list[str]:
        if self._world.replicas(fault.target) == 0:  # that it has no pod to read from says it all
            is_asked = arguments.get("service", "").rpartition("/")[2] == fault.target
            return ["symptom", "cause"] if is_asked else []
        if self._backend.last_log != fault.target:
            return []
        clue = CLUES[fault.cause]
        shown = {
            "symptom": sign_of(fault.name, fault.kind.sign) in output,
            "cause": clue.channel == "log" and clue.mark in output,
        }
        return [facet for facet, is_shown in shown.items() if is_shown]


def _in_one_line(text: str, *parts: str) -> bool:
    return any(all(part in line for part in parts) for line in text.splitlines())
