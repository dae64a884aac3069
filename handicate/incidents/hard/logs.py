"""A service's log: routine lines, then the symptom of each fault, and its clue if that is a log line."""

from time import gmtime, strftime

from handicate.incidents import logs
from handicate.incidents.console.backend import LogLine
from handicate.incidents.hard.causes import CLUES
from handicate.incidents.hard.world import HardWorld
from handicate.incidents.world import Fault

PAGED_AT = 1_780_000_000
"""The Unix time of every page."""
NOT_READY = "never became ready"
"""The symptom of a service that is down and still has pods."""
_ROUTINE = ("GET /healthz 200", "request served", "connection opened", "metrics scraped", "config reloaded")
_DAMAGE = "ERROR broken by the last change, its owners must repair it"


def sign_of(kind: str, sign: str) -> str:
    """The words by which a kind of fault is known in a log."""
    return NOT_READY if kind == "down" else sign


def lines_of(world: HardWorld, service: str, count: int) -> list[LogLine]:
    telling = [f"INFO {decoy.kind.log}" for decoy in world.decoys if decoy.target == service]
    telling += logs.call_warnings(world, service)
    for fault in world.active(service):
        telling += _lines_of_fault(world, fault)
    first = world.noise.pick(f"routine|{service}", range(len(_ROUTINE)))
    routine = [f"INFO {_ROUTINE[(first + index) % len(_ROUTINE)]}" for index in range(count - len(telling))]
    texts = (routine + telling)[-count:]
    start = PAGED_AT + world.now - len(texts)
    return [LogLine(strftime("%Y-%m-%dT%H:%M:%SZ", gmtime(start + index)), text) for index, text in enumerate(texts)]


def _lines_of_fault(world: HardWorld, fault: Fault) -> list[str]:
    if fault.inflicted:
        return [_DAMAGE]
    lines = [f"ERROR server {NOT_READY}" if fault.name == "down" else logs.error_line(world, fault)]
    clue = CLUES[fault.cause]
    if clue.channel == "log":
        wording = world.noise.pick(f"clue|{fault.target}", clue.wordings)
        lines.append("WARN " + wording.format(build=world.revision(fault.target)))
    return lines
