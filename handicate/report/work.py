"""Where the rounds' material and time went."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from handicate.store.ledger import Round

STEPS = ("curate", "sample", "judge", "train", "gate")

# Each stage is a list of (label, step, figure), whose bars share a scale. A label in lower case is a reason for loss.
_FUNNEL = {
    "Documents": [
        ("Read", "curate", "read"),
        ("not prose", "curate", "low_quality"),
        ("carry an eval question", "curate", "contaminated"),
        ("duplicates", "curate", "duplicates"),
        ("Used", "curate", "documents"),
    ],
    "Tasks": [
        ("From documents", "curate", "tasks"),
        ("too near the eval", "curate", "tasks_in_eval"),
        ("Your prompts", "curate", "prompts"),
        ("too long", "sample", "too_long"),
        ("Sampled", "sample", "tasks"),
        ("Marked for GRPO", "judge", "marked"),
    ],
    "Answers": [
        ("Drawn", "sample", "candidates"),
        ("cut off", "sample", "truncated"),
        ("stopped by a guard", "judge", "guarded"),
        ("unscored", "judge", "unscored"),
        ("Accepted", "judge", "accepted"),
        ("Revised", "train", "revised"),
        ("Revisions accepted", "train", "revisions_accepted"),
    ],
    "Episodes": [
        ("Played", "sample", "episodes"),
        ("unfinished", "sample", "unfinished"),
        ("Tried again", "train", "episodes_retried"),
        ("Accepted", "train", "episodes_accepted"),
        ("Demonstrations", "train", "demonstrations"),
    ],
}


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    width: float


@dataclass(frozen=True)
class Segment:
    step: str
    seconds: float
    start: float
    width: float


@dataclass(frozen=True)
class Seconds:
    totals: dict[str, float]
    rounds: dict[int, list[Segment]]


def funnel(rounds: Sequence[Round]) -> dict[str, list[Bar]]:
    """Totals over all rounds, without the rows that are zero."""
    totals: Counter[tuple[str, str]] = Counter()
    for one in rounds:
        for step, name in {row[1:] for rows in _FUNNEL.values() for row in rows}:
            totals[step, name] += int(one.figures.get(step, {}).get(name, 0))
    stages = {}
    for stage, rows in _FUNNEL.items():
        counts = {label: totals[step, name] for label, step, name in rows if totals[step, name] or label == "Accepted"}
        if most := max(counts.values(), default=0):
            stages[stage] = [Bar(label, count, round(100 * count / most, 2)) for label, count in counts.items()]
    return stages


def seconds(rounds: Sequence[Round]) -> Seconds:
    spent = {one.round: {step: one.figures.get(step, {}).get("seconds", 0) for step in STEPS} for one in rounds}
    scale = 100 / (max((sum(steps.values()) for steps in spent.values()), default=0) or 1)
    rows: dict[int, list[Segment]] = {}
    for number, steps in spent.items():
        rows[number], start = [], 0.0
        for step, taken in steps.items():
            rows[number].append(Segment(step, taken, round(start * scale, 2), round(taken * scale, 2)))
            start += taken
    return Seconds({step: sum(steps[step] for steps in spent.values()) for step in STEPS}, rows)
