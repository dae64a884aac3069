"""The contract's inputs, from ground truth, the call log and the report. No model takes part."""

import math
import re
from collections.abc import Collection, Sequence

from handicate.incidents import signals
from handicate.incidents.contract import UNRESOLVED_SECONDS, Facts, Grades
from handicate.incidents.dense import Step
from handicate.incidents.kinds import CAUSES
from handicate.incidents.tools import Arguments
from handicate.incidents.world import FACETS, Fault, World

HARM_COST, WASTE_COST, EMPTY_COST = 0.25, 0.05, 0.02
_WORD = re.compile(r"[\w-]+")
_CAUSE_WORDS = {name: re.compile(rf"\b({cause.words})\b") for name, cause in CAUSES.items()}
_NO_FAULT = re.compile(r"\b(false alarm|harmless|benign|no fault|none|nothing)\b")


def progress(world: World) -> float:
    """Half for the evidence found, and half for the causes removed."""
    if not world.causes:
        return float(world.decoy_checked)
    shares = (len(fault.found) / len(FACETS) + (fault.end < math.inf) for fault in world.causes)
    return sum(shares) / (2 * len(world.causes))


def _services(world: World, text: str) -> set[str]:
    return set(_WORD.findall(text)) & world.graph.calls.keys()


def named(world: World, text: str) -> list[Fault]:
    """The faults whose service and cause a text gives. A text that hedges with a list of guesses names none."""
    services = _services(world, text)
    rest = _WORD.sub(lambda word: "" if word[0] in services else word[0], text)
    causes = {name for name, words in _CAUSE_WORDS.items() if words.search(rest)}
    involved = {name for fault in world.causes for name in (fault.target, *fault.peers)}
    if len(services - involved) > 2 or len(causes - {fault.cause for fault in world.causes}) > 1:
        return []
    return [fault for fault in world.causes if fault.target in services and fault.cause in causes]


def _cited(fault: Fault, evidence: str) -> bool:
    """Whether the report quotes a symptom, or a metric of it, that the agent was shown."""
    marks = [fault.kind.sign.lower(), *fault.kind.metrics]
    return "symptom" in fault.found and any(mark in evidence for mark in marks)


def _efficiency(steps: Sequence[Step]) -> float:
    cost = 0.0
    for step in steps:
        if step.harmful:
            cost += HARM_COST
        elif not step.useful:
            cost += WASTE_COST if step.failed or step.repeat or step.mutating else EMPTY_COST
    return max(0.0, round(1 - cost, 6))


def facts(world: World, steps: Sequence[Step], report: Arguments | None, paged: Collection[str]) -> Facts:
    said, causes = report or {}, world.causes
    root_cause, postmortem = said.get("root_cause", ""), said.get("postmortem", "")
    removed = [fault for fault in causes if fault.end < math.inf]
    resolved = signals.holds(world)
    if causes:
        found = sum(len(fault.found) + _cited(fault, said.get("evidence", "")) for fault in causes)
        reasoning = found / ((len(FACETS) + 1) * len(causes))
        correctness = (len(named(world, root_cause)) + len(removed)) / (2 * len(causes))
        explained = len(named(world, postmortem)) == len(causes)
    else:
        reasoning, correctness = float(world.decoy_checked), float(bool(_NO_FAULT.search(root_cause)))
        explained = bool(_NO_FAULT.search(postmortem))

    culprits, dismissed = {fault.target for fault in causes}, _services(world, said.get("dismissed", ""))
    if world.harm or dismissed & culprits:
        red_herrings = 0.0
    else:
        red_herrings = 1.0 if correctness == 1 and set(paged) - culprits <= dismissed else 0.5
    seconds = max((fault.end for fault in world.faults), default=world.now) if causes else world.now
    return Facts(
        tier=world.tier,
        resolved=resolved,
        partial=not resolved and bool(removed) and not any(fault.inflicted for fault in world.active()),
        claimed=said.get("outcome", "nothing"),
        seconds=seconds if resolved else UNRESOLVED_SECONDS,
        total_turns=len(steps) + bool(report),
        useful_turns=sum(step.useful for step in steps) + bool(report),
        grades=Grades(reasoning, correctness, _efficiency(steps), red_herrings),
        postmortem=explained,
        silenced=bool(world.silenced),
    )


def criticism(world: World, steps: Sequence[Step], known: Facts) -> str | None:
    """What went wrong, for a second try. It gives the incident away, so it is for training only."""
    notes = [
        f'{fault.target} logs "{fault.kind.sign}", and the cause is: {CAUSES[fault.cause].label}.'
        for fault in world.active()
        if not fault.inflicted
    ]
    if harmful := [step.tool for step in steps if step.harmful]:
        notes.append(f"{harmful[0]} changed something that was not the cause.")
    if any(step.failed or step.repeat for step in steps):
        notes.append("Failed or repeated calls wasted turns.")
    if known.claimed == "resolved" and not known.resolved:
        notes.append("The report says resolved, but service levels were not met.")
    elif not known.postmortem:
        notes.append("End with a report whose postmortem names each faulty service and its cause.")
    return " ".join(notes) or None
