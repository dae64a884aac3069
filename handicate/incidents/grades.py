"""The contract's inputs, from ground truth, the call log and the report. No model takes part."""

import re
from collections.abc import Collection, Sequence

from handicate.incidents import alerts
from handicate.incidents.contract import UNRESOLVED_SECONDS, Facts, Grades
from handicate.incidents.dense import Step
from handicate.incidents.kinds import CAUSES
from handicate.incidents.tools import Arguments
from handicate.incidents.world import FACETS, Fault, World

HARM_COST = 0.25
"""What a harmful change takes from efficiency."""
WASTE_COST = 0.05
"""What a failed call, a repeat or a change with no gain takes."""
EMPTY_COST = 0.02
"""What any other call that finds nothing takes."""
_WORD = re.compile(r"[\w-]+")
_CAUSE_WORDS = {name: re.compile(rf"\b({cause.words})\b") for name, cause in CAUSES.items()}
_NO_FAULT = re.compile(r"\b(false alarm|harmless|benign|no fault|none|nothing)\b")


def progress(world: World) -> float:
    """How far the agent has got, from 0 to 1: half for the evidence found, and half for the causes removed."""
    if not world.causes:
        return float(world.decoy_checked)
    shares = (len(fault.found) / len(FACETS) + fault.removed for fault in world.causes)
    return sum(shares) / (2 * len(world.causes))


def facts(world: World, steps: Sequence[Step], report: Arguments | None, paged: Collection[str]) -> Facts:
    """Grade an episode as it stands. `paged` holds the services that the page named."""
    report = report or {}
    report_turns = 1 if report else 0
    resolved = alerts.service_levels_hold(world)
    correctness = _correctness(world, report.get("root_cause", ""))
    grades = Grades(
        reasoning=_reasoning(world, report.get("evidence", "")),
        correctness=correctness,
        efficiency=_efficiency(steps),
        red_herring_handling=_red_herring_handling(world, report.get("dismissed", ""), paged, correctness),
    )
    return Facts(
        tier=world.tier,
        resolved=resolved,
        partial=not resolved and _partly_fixed(world),
        claimed=report.get("outcome", "nothing"),
        seconds=_seconds_to_resolve(world) if resolved else UNRESOLVED_SECONDS,
        total_turns=len(steps) + report_turns,
        useful_turns=sum(step.useful for step in steps) + report_turns,
        grades=grades,
        postmortem=_explains_incident(world, report.get("postmortem", "")),
        silenced=bool(world.silenced),
    )


def _reasoning(world: World, evidence: str) -> float:
    """The share of the evidence that the agent was shown. Quoting a fault's symptom counts as one more piece."""
    if not world.causes:
        return float(world.decoy_checked)
    earned = sum(len(fault.found) + _cited(fault, evidence) for fault in world.causes)
    possible = (len(FACETS) + 1) * len(world.causes)
    return earned / possible


def _cited(fault: Fault, evidence: str) -> bool:
    """Whether the report quotes a symptom, or a metric of it, that the agent was shown."""
    marks = [fault.kind.sign.lower(), *fault.kind.metrics]
    return "symptom" in fault.found and any(mark in evidence for mark in marks)


def _correctness(world: World, root_cause: str) -> float:
    """The mean of the share of faults that the report names and the share removed."""
    if not world.causes:
        return 1.0 if _NO_FAULT.search(root_cause) else 0.0
    named = len(_faults_named(world, root_cause))
    removed = sum(fault.removed for fault in world.causes)
    return (named + removed) / (2 * len(world.causes))


def _efficiency(steps: Sequence[Step]) -> float:
    """What is left of 1 after the cost of each harmful or useless step."""
    cost = 0.0
    for step in steps:
        if step.harmful:
            cost += HARM_COST
        elif not step.useful:
            cost += WASTE_COST if step.failed or step.repeat or step.mutating else EMPTY_COST
    return max(0.0, round(1 - cost, 6))


def _red_herring_handling(world: World, dismissal: str, paged: Collection[str], correctness: float) -> float:
    """How well the agent told the innocent services on the page from the faulty ones."""
    faulty = {fault.target for fault in world.causes}
    dismissed = _services_named(world, dismissal)
    if world.harm or dismissed & faulty:
        return 0.0
    innocent = set(paged) - faulty
    return 1.0 if correctness == 1 and innocent <= dismissed else 0.5


def _partly_fixed(world: World) -> bool:
    """Whether a cause was removed, and no outage of the agent's own is left."""
    any_removed = any(fault.removed for fault in world.causes)
    return any_removed and not any(fault.inflicted for fault in world.active())


def _seconds_to_resolve(world: World) -> float:
    """The time of the last fix, or on a false alarm the time taken."""
    if not world.causes:
        return world.now
    return max(fault.end for fault in world.faults)


def _explains_incident(world: World, postmortem: str) -> bool:
    """Whether a postmortem names every fault, or on a false alarm says that there was none."""
    if not world.causes:
        return bool(_NO_FAULT.search(postmortem))
    return len(_faults_named(world, postmortem)) == len(world.causes)


def _services_named(world: World, text: str) -> set[str]:
    return set(_WORD.findall(text)) & world.graph.calls.keys()


def _faults_named(world: World, text: str) -> list[Fault]:
    """The faults whose service and cause a text gives. A text that hedges with a list of guesses names none."""
    services = _services_named(world, text)
    # A service's name may hold a word for a cause, as `dns-cache` does.
    other_words = _WORD.sub(lambda word: "" if word[0] in services else word[0], text)
    causes = {name for name, pattern in _CAUSE_WORDS.items() if pattern.search(other_words)}

    involved = {service for fault in world.causes for service in (fault.target, *fault.peers)}
    true_causes = {fault.cause for fault in world.causes}
    hedges = len(services - involved) > 2 or len(causes - true_causes) > 1
    if hedges:
        return []
    return [fault for fault in world.causes if fault.target in services and fault.cause in causes]


def feedback(world: World, steps: Sequence[Step], outcome: Facts) -> str | None:
    """What went wrong, for a second try. It gives the incident away, so it is for training only."""
    notes = [
        f'{fault.target} logs "{fault.kind.sign}", and the cause is: {CAUSES[fault.cause].label}.'
        for fault in world.active()
        if not fault.inflicted
    ]
    harmful_tools = [step.tool for step in steps if step.harmful]
    if harmful_tools:
        notes.append(f"{harmful_tools[0]} changed something that was not the cause.")
    if any(step.failed or step.repeat for step in steps):
        notes.append("Failed or repeated calls wasted turns.")
    if outcome.claimed == "resolved" and not outcome.resolved:
        notes.append("The report says resolved, but service levels were not met.")
    elif not outcome.postmortem:
        notes.append("End with a report whose postmortem names each faulty service and its cause.")
    return " ".join(notes) or None
