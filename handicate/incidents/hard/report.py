"""Reading a report strictly, so that guesses and lists of keywords earn nothing."""

import re
from collections.abc import Sequence

from handicate.incidents.hard.causes import CAUSES, CLUES
from handicate.incidents.hard.logs import sign_of
from handicate.incidents.kinds import KINDS
from handicate.incidents.report import NO_FAULT, Reading, causes_named, services_named
from handicate.incidents.tools import Arguments
from handicate.incidents.world import Fault, World

NO_PODS = "no resources found"
_CLAUSE_END = re.compile(r"[.;,\n](?:\s|$)|\b(?:and|but)\b")
_DENIAL = re.compile(r"\b(not|never|neither|nor|cannot|ruled out|unrelated)\b|n['\u2019]t\b")
_SYMPTOM_WORDS = {"disk": "disk", "stall": "disk", "dns": "dns", "lookup": "dns"}
"""A word for a cause that also describes this kind of fault, and so is no guess."""
_MARKS = {sign_of(name, kind.sign).lower() for name, kind in KINDS.items()} | {clue.mark for clue in CLUES.values()}


def read_report(world: World, report: Arguments, outputs: Sequence[str]) -> Reading:
    """What a report says. `outputs` are all that the tools showed."""
    text = {key: report.get(key, "").lower() for key in ("root_cause", "evidence", "dismissed", "postmortem")}
    seen = "\n".join(outputs).lower()
    invents = any(mark in text["evidence"] and mark not in seen for mark in _MARKS)
    return Reading(
        claimed=report.get("outcome", "nothing"),
        named=_faults_named(world, text["root_cause"]),
        explained=_faults_named(world, text["postmortem"]),
        cited=[] if invents else [fault for fault in world.causes if _is_cited(fault, text["evidence"])],
        dismissed=services_named(world, text["dismissed"]),
        finds_no_fault=_says_no_fault(world, text["root_cause"]),
        explains_no_fault=_says_no_fault(world, text["postmortem"]),
    )


def _is_cited(fault: Fault, evidence: str) -> bool:
    """Whether the report quotes the clue to the cause, which the agent was shown."""
    marks = [CLUES[fault.cause].mark, NO_PODS] if fault.name == "down" else [CLUES[fault.cause].mark]
    return "cause" in fault.found and any(mark in evidence for mark in marks)


def _affirmed(text: str) -> list[str]:
    """A text's clauses, without those that deny something."""
    return [clause for clause in _CLAUSE_END.split(text) if not _DENIAL.search(clause)]


def _says_no_fault(world: World, text: str) -> bool:
    affirmed = " ".join(_affirmed(text))
    return bool(NO_FAULT.search(affirmed)) and not causes_named(world, affirmed, CAUSES)


def _faults_named(world: World, text: str) -> list[Fault]:
    """The faults whose service and cause a text gives. None, if it gives a wrong cause or two other services."""
    clauses = _affirmed(text)
    affirmed = " ".join(clauses)
    symptom_words = {_SYMPTOM_WORDS.get(fault.name) for fault in world.causes}
    claims = " ".join(word for word in affirmed.split() if word not in symptom_words)
    wrong_causes = causes_named(world, claims, CAUSES) - {fault.cause for fault in world.causes}
    involved = {service for fault in world.causes for service in (fault.target, *fault.peers)}
    if wrong_causes or len(services_named(world, affirmed) - involved) > 1:
        return []
    # Among several faults, each service must stand with its own cause.
    parts = clauses if len(world.causes) > 1 else [affirmed]
    return [fault for fault in world.causes if any(_names(world, part, fault) for part in parts)]


def _names(world: World, text: str, fault: Fault) -> bool:
    return fault.target in services_named(world, text) and fault.cause in causes_named(world, text, CAUSES)
