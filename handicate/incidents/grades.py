"""The contract's inputs, from ground truth, the call log and the report. No model takes part."""

from collections.abc import Collection, Sequence

from handicate.incidents import alerts
from handicate.incidents.contract import UNRESOLVED_SECONDS, Facts, Grades
from handicate.incidents.dense import Step
from handicate.incidents.report import Reading
from handicate.incidents.world import FACETS, World

HARM_COST = 0.25
"""What a harmful change takes from efficiency."""
WASTE_COST = 0.05
"""What a failed call, a repeat or a change with no gain takes."""
EMPTY_COST = 0.02
"""What any other call that finds nothing takes."""


def progress(world: World) -> float:
    """How far the agent has got, from 0 to 1: half for the evidence found, and half for the causes removed."""
    if not world.causes:
        return float(world.decoy_checked)
    shares = (len(fault.found) / len(FACETS) + fault.removed for fault in world.causes)
    return sum(shares) / (2 * len(world.causes))


def facts(world: World, steps: Sequence[Step], reading: Reading, paged: Collection[str]) -> Facts:
    """Grade an episode as it stands. `paged` holds the services that the page named."""
    report_turns = 0 if reading.claimed == "nothing" else 1
    resolved = alerts.service_levels_hold(world)
    correctness = _correctness(world, reading)
    grades = Grades(
        reasoning=_reasoning(world, reading),
        correctness=correctness,
        efficiency=_efficiency(steps),
        red_herring_handling=_red_herring_handling(world, reading.dismissed, paged, correctness),
    )
    return Facts(
        tier=world.tier,
        resolved=resolved,
        partial=not resolved and _partly_fixed(world),
        claimed=reading.claimed,
        seconds=_seconds_to_resolve(world) if resolved else UNRESOLVED_SECONDS,
        total_turns=len(steps) + report_turns,
        useful_turns=sum(step.useful for step in steps) + report_turns,
        grades=grades,
        postmortem=len(reading.explained) == len(world.causes) if world.causes else reading.explains_no_fault,
        silenced=bool(world.silenced),
    )


def _reasoning(world: World, reading: Reading) -> float:
    """The share of the evidence that the agent was shown. Quoting some of a fault's counts as one more piece."""
    if not world.causes:
        return float(world.decoy_checked)
    earned = sum(len(fault.found) for fault in world.causes) + len(reading.cited)
    possible = (len(FACETS) + 1) * len(world.causes)
    return earned / possible


def _correctness(world: World, reading: Reading) -> float:
    """The mean of the share of faults that the report names and the share removed."""
    if not world.causes:
        return float(reading.finds_no_fault)
    removed = sum(fault.removed for fault in world.causes)
    return (len(reading.named) + removed) / (2 * len(world.causes))


def _efficiency(steps: Sequence[Step]) -> float:
    """What is left of 1 after the cost of each harmful or useless step."""
    cost = 0.0
    for step in steps:
        if step.harmful:
            cost += HARM_COST
        elif not step.useful:
            cost += WASTE_COST if step.failed or step.repeat or step.mutating else EMPTY_COST
    return max(0.0, round(1 - cost, 6))


def _red_herring_handling(world: World, dismissed: set[str], paged: Collection[str], correctness: float) -> float:
    """How well the agent told the innocent services on the page from the faulty ones."""
    faulty = {fault.target for fault in world.causes}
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


def feedback(hints: Sequence[str], steps: Sequence[Step], outcome: Facts) -> str | None:
    """What went wrong, for a second try. The hints give the incident away, so it is for training only."""
    notes = list(hints)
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
