"""Where the rounds' material and time went."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from handicate.store.ledger import Round

STEPS = ("curate", "sample", "judge", "train", "gate")


class _Row(NamedTuple):
    """A row of the funnel, and the step's figure that it shows. A label in lower case is a reason for loss."""

    label: str
    step: str
    figure: str


# The bars of one stage share a scale.
_FUNNEL = {
    "Documents": [
        _Row("Read", "curate", "read"),
        _Row("not prose", "curate", "low_quality"),
        _Row("carry an eval question", "curate", "contaminated"),
        _Row("duplicates", "curate", "duplicates"),
        _Row("Used", "curate", "documents"),
    ],
    "Passages": [
        _Row("Taught", "curate", "passages"),
        _Row("Edited", "curate", "edited"),
        _Row("Reviewed", "curate", "reviewed"),
        _Row("removed", "curate", "removed"),
    ],
    "Tasks": [
        _Row("From documents", "curate", "tasks"),
        _Row("too near the eval", "curate", "tasks_in_eval"),
        _Row("Your prompts", "curate", "prompts"),
        _Row("too long", "sample", "too_long"),
        _Row("Sampled", "sample", "tasks"),
        _Row("Marked for GRPO", "judge", "marked"),
    ],
    "Answers": [
        _Row("Drawn", "sample", "candidates"),
        _Row("cut off", "sample", "truncated"),
        _Row("stopped by a guard", "judge", "guarded"),
        _Row("unscored", "judge", "unscored"),
        _Row("Accepted", "judge", "accepted"),
        _Row("Revised", "train", "revised"),
        _Row("Revisions accepted", "train", "revisions_accepted"),
    ],
    "Episodes": [
        _Row("Played", "sample", "episodes"),
        _Row("unfinished", "sample", "unfinished"),
        _Row("Tried again", "train", "episodes_retried"),
        _Row("Accepted", "train", "episodes_accepted"),
        _Row("Demonstrations", "train", "demonstrations"),
    ],
}


@dataclass(frozen=True)
class Bar:
    """A count in the funnel, with its width in percent of its stage's largest."""

    label: str
    count: int
    width: float


@dataclass(frozen=True)
class Segment:
    """One step's part of a round's bar, placed in percent of the longest round."""

    step: str
    seconds: float
    start: float
    width: float


@dataclass(frozen=True)
class Seconds:
    """The time taken by each step, in all and in each round."""

    totals: dict[str, float]
    rounds: dict[int, list[Segment]]


def funnel(rounds: Sequence[Round]) -> dict[str, list[Bar]]:
    """Totals over all rounds, without the rows that are zero."""
    stages = {}
    for stage, rows in _FUNNEL.items():
        counts = {}
        for row in rows:
            count = sum(int(_figure(entry, row.step, row.figure)) for entry in rounds)
            if count or row.label == "Accepted":
                counts[row.label] = count
        most = max(counts.values(), default=0)
        if most:
            stages[stage] = [Bar(label, count, round(100 * count / most, 2)) for label, count in counts.items()]
    return stages


def seconds(rounds: Sequence[Round]) -> Seconds:
    """Each step's total time, and each round's time as a bar of its steps."""
    spent = {}
    for entry in rounds:
        spent[entry.round] = {step: _figure(entry, step, "seconds") for step in STEPS}
    longest = max((sum(steps.values()) for steps in spent.values()), default=0)
    scale = 100 / (longest or 1)
    totals = {step: sum(steps[step] for steps in spent.values()) for step in STEPS}
    bars = {number: _segments(steps, scale) for number, steps in spent.items()}
    return Seconds(totals, bars)


def _figure(entry: Round, step: str, name: str) -> float:
    return entry.figures.get(step, {}).get(name, 0)


def _segments(steps: dict[str, float], scale: float) -> list[Segment]:
    """The steps end to end, at `scale` percent for each second."""
    segments = []
    start = 0.0
    for step, taken in steps.items():
        segments.append(Segment(step, taken, round(start * scale, 2), round(taken * scale, 2)))
        start += taken
    return segments
