"""What a report says of an incident, by the words in it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from handicate.incidents.kinds import CAUSES, Cause
from handicate.incidents.tools import Arguments
from handicate.incidents.world import Fault, World

NO_FAULT = re.compile(r"\b(false alarm|harmless|benign|no fault|none|nothing)\b")
_WORD = re.compile(r"[\w-]+")


@dataclass(frozen=True, slots=True)
class Reading:
    """A report, held against the truth."""

    claimed: str
    named: list[Fault]
    """The faults that its root cause names."""
    explained: list[Fault]
    """Those that its postmortem names."""
    cited: list[Fault]
    """Those of which it quotes evidence that the agent was shown."""
    dismissed: set[str]
    finds_no_fault: bool
    explains_no_fault: bool


def read_report(world: World, report: Arguments) -> Reading:
    root_cause = report.get("root_cause", "")
    postmortem = report.get("postmortem", "")
    return Reading(
        claimed=report.get("outcome", "nothing"),
        named=_faults_named(world, root_cause),
        explained=_faults_named(world, postmortem),
        cited=[fault for fault in world.causes if _is_cited(fault, report.get("evidence", ""))],
        dismissed=services_named(world, report.get("dismissed", "")),
        finds_no_fault=bool(NO_FAULT.search(root_cause)),
        explains_no_fault=bool(NO_FAULT.search(postmortem)),
    )


def _is_cited(fault: Fault, evidence: str) -> bool:
    """Whether the report quotes a symptom, or a metric of it, that the agent was shown."""
    marks = [fault.kind.sign.lower(), *fault.kind.metrics]
    return "symptom" in fault.found and any(mark in evidence for mark in marks)


def services_named(world: World, text: str) -> set[str]:
    return set(_WORD.findall(text)) & world.graph.calls.keys()


def causes_named(world: World, text: str, causes: Mapping[str, Cause]) -> set[str]:
    # A service's name may hold a word for a cause, as `dns-cache` does.
    other_words = _WORD.sub(lambda word: "" if word[0] in world.graph.calls else word[0], text)
    return {name for name, cause in causes.items() if cause.pattern.search(other_words)}


def _faults_named(world: World, text: str) -> list[Fault]:
    """The faults whose service and cause a text gives. A text that hedges with a list of guesses names none."""
    services = services_named(world, text)
    causes = causes_named(world, text, CAUSES)
    involved = {service for fault in world.causes for service in (fault.target, *fault.peers)}
    true_causes = {fault.cause for fault in world.causes}
    hedges = len(services - involved) > 2 or len(causes - true_causes) > 1
    if hedges:
        return []
    return [fault for fault in world.causes if fault.target in services and fault.cause in causes]
