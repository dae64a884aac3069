"""The charts' geometry, in percent of the plot, so that a chart fits any width while its text keeps its size."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Self

from handicate.store.ledger import Ledger, Round

MAX_POINTS = 300
MAX_LABELS = 7
MAX_ROUNDS_BY_STEP = 20

_CURVES = {
    ("Reward", "mean in GRPO"): ("reward", "judge", "reference"),
    ("Length", "tokens in a GRPO answer"): ("length",),
    ("Distillation loss", "per token"): ("distill_loss",),
    ("Entropy", "per token, in GRPO"): ("entropy",),
    ("Diversity", "distinct share of a group"): ("diversity",),
    ("Wasted", "share"): ("tied", "truncated"),
}


def _round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


@dataclass(frozen=True)
class Axis:
    """A scale from `low` to `high`, with a tick at every `step`."""

    low: float
    high: float
    step: float

    @classmethod
    def over(cls, values: Iterable[float]) -> Self:
        """An axis with round ends that holds the values."""
        found = list(values)
        low = min(found)
        high = max(found)
        if high - low <= 1e-9 * max(1, abs(high)):
            low -= max(0.1, abs(low) / 10)
            high += max(0.1, abs(high) / 10)
        step = _round_step((high - low) / 5)
        return cls(math.floor(low / step) * step, math.ceil(high / step) * step, step)

    def x(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def y(self, value: float) -> float:
        return round(100 - self.x(value), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Each tick's height and label."""
        steps = round((self.high - self.low) / self.step)
        values = [self.low + index * self.step for index in range(steps + 1)]
        decimals = max(0, -math.floor(math.log10(self.step)))
        return [(self.y(value), f"{value:z.{decimals}f}".replace("-", "\u2212")) for value in values]


@dataclass(frozen=True)
class Mark:
    """A model's score on the chart, with the ends of its interval."""

    round: Round | None
    """None for the base model."""
    x: float
    y: float
    whisker: tuple[float, float] | None


@dataclass(frozen=True)
class Chart:
    """All that a template needs to draw one chart."""

    axis: Axis
    labels: list[tuple[float, str]]
    lines: dict[str, str]
    """An SVG path for each series."""
    marks: Sequence[Mark] = ()
    dividers: Sequence[float] = ()
    by_round: bool = False
    """Whether a point is a whole round's mean."""


class _Point(NamedTuple):
    """A value, and its distance across the plot."""

    x: float
    value: float


class _Span(NamedTuple):
    """The stretch of the horizontal axis that a round takes up, in steps."""

    round: Round
    start: int
    width: int


_Line = list[_Point]


def _label_every(rounds: int) -> int:
    """How many rounds apart the labels are."""
    return int(_round_step(max(1, rounds / MAX_LABELS)))


def scores(ledger: Ledger) -> Chart | None:
    """Each candidate's score, with the interval of its change, and the champion's score as a line.

    The line breaks where a new version of the eval begins.
    """
    baseline = ledger.baseline_on(ledger.rounds[0].eval_version) if ledger.rounds else None
    if baseline is None:
        return None
    score_of = _known_scores(ledger)
    intervals = _score_intervals(ledger.rounds)
    ends = [end for interval in intervals.values() for end in interval]
    axis = Axis.over([baseline, *score_of.values(), *ends])

    def x(place: float) -> float:
        return round(100 * (place + 0.5) / (len(ledger.rounds) + 1), 2)

    rolled_back_to = {rollback.after_round: rollback.to for rollback in ledger.rollbacks}
    new_evals = {pin.after_round: pin.start for pin in ledger.evals if pin.start and pin.after_round}
    base = Mark(None, x(0), axis.y(baseline), None)
    marks = [base]
    path = f"M{base.x} {base.y}"
    for entry in ledger.rounds:
        version = entry.eval_version
        champion = score_of.get((entry.parent, version), baseline)
        height = axis.y(score_of.get((entry.round, version), champion))
        whisker = None
        if entry.round in intervals:
            low, high = intervals[entry.round]
            whisker = (axis.y(low), axis.y(high))
        marks.append(Mark(entry, x(entry.round), height, whisker))
        if entry.outcome == "kept":
            path += f"H{x(entry.round)}V{height}"
        restored = score_of.get((rolled_back_to.get(entry.round, -1), version))
        if restored is not None:
            path += f"H{x(entry.round + 0.3)}V{axis.y(restored)}"
        if entry.round in new_evals:
            border = x(entry.round + 0.4)
            path += f"H{border}M{border} {axis.y(new_evals[entry.round].score)}"
    numbers = range(0, len(ledger.rounds) + 1, _label_every(len(ledger.rounds)))
    labels = [(x(number), str(number or "base")) for number in numbers]
    return Chart(axis, labels, {"champion": f"{path}H100"}, marks, [x(number + 0.4) for number in new_evals])


def _known_scores(ledger: Ledger) -> dict[tuple[int, int], float]:
    """Each adapter's score, by its round and the eval's version. Round 0 is the base model."""
    known: dict[tuple[int, int], float | None] = {}
    for pin in ledger.evals:
        known[0, pin.version] = ledger.baseline_on(pin.version)
        if pin.start:
            known[pin.start.round, pin.version] = pin.start.score
    for entry in ledger.rounds:
        known.setdefault((entry.parent, entry.eval_version), entry.figures.get("gate", {}).get("champion_score"))
        known[entry.round, entry.eval_version] = entry.score
    return {key: score for key, score in known.items() if score is not None}


def _score_intervals(rounds: Sequence[Round]) -> dict[int, tuple[float, float]]:
    """By round, the interval of its change, added to the score that it was compared with."""
    intervals = {}
    for entry in rounds:
        if entry.score is not None and entry.delta is not None and entry.interval:
            champion = entry.score - entry.delta
            low, high = entry.interval
            intervals[entry.round] = (champion + low, champion + high)
    return intervals


def curves(rounds: Sequence[Round]) -> dict[tuple[str, str], Chart]:
    """Charts by title and unit. Each sets the rounds side by side."""
    found = {title: _curve(rounds, names) for title, names in _CURVES.items()}
    return {title: chart for title, chart in found.items() if chart}


def _curve(rounds: Sequence[Round], names: Sequence[str]) -> Chart | None:
    """One chart of the named training curves. None if no round has a finite value of any."""
    by_round = sum(_steps(entry, names) > 0 for entry in rounds) > MAX_ROUNDS_BY_STEP
    spans = _spans(rounds, names, by_round)
    total = sum(span.width for span in spans)
    series = _series(spans, names, total, by_round)
    if not series:
        return None
    axis = Axis.over(point.value for lines in series.values() for line in lines for point in line)
    paths = {name: _path(lines, axis) for name, lines in series.items()}
    dividers = [] if by_round else [round(100 * span.start / total, 2) for span in spans[1:]]
    return Chart(axis, _round_labels(spans, total), paths, dividers=dividers, by_round=by_round)


def _steps(entry: Round, names: Sequence[str]) -> int:
    return max(len(entry.curves.get(name, ())) for name in names)


def _spans(rounds: Sequence[Round], names: Sequence[str], by_round: bool) -> list[_Span]:
    """The rounds that have any of the curves, end to end."""
    spans = []
    start = 0
    for entry in rounds:
        steps = _steps(entry, names)
        if steps:
            width = 1 if by_round else steps
            spans.append(_Span(entry, start, width))
            start += width
    return spans


def _series(spans: Sequence[_Span], names: Sequence[str], total: int, by_round: bool) -> dict[str, list[_Line]]:
    """Each curve as a line for every round, or as a single line through the rounds' means."""
    steps_per_point = math.ceil(total / MAX_POINTS)
    series: dict[str, list[_Line]] = {}
    for span in spans:
        for name in names:
            points = _points(span, name, total)
            if not points:
                continue
            if by_round:
                (line,) = series.setdefault(name, [[]])
                line.append(_mean(points))
            else:
                series.setdefault(name, []).append(_averaged(points, steps_per_point))
    return series


def _points(span: _Span, name: str, total: int) -> _Line:
    """The finite values of one round's curve, spread evenly over its span."""
    values = span.round.curves.get(name, [])
    points = []
    for index, value in enumerate(values):
        if math.isfinite(value):
            place = span.start + (index + 0.5) * span.width / len(values)
            points.append(_Point(100 * place / total, value))
    return points


def _averaged(points: _Line, size: int) -> _Line:
    """The mean of every `size` points."""
    return [_mean(points[start : start + size]) for start in range(0, len(points), size)]


def _mean(points: _Line) -> _Point:
    return _Point(fmean(point.x for point in points), fmean(point.value for point in points))


def _round_labels(spans: Sequence[_Span], total: int) -> list[tuple[float, str]]:
    """Round numbers under the middles of their spans, without those that would crowd the one before."""
    every = _label_every(len(spans))
    labels = []
    previous = -math.inf
    for span in spans:
        number = span.round.round
        middle = round(100 * (span.start + span.width / 2) / total, 2)
        if number % every == 0 and middle - previous > 9:
            labels.append((middle, f"round {number}" if len(spans) == 1 else str(number)))
            previous = middle
    return labels


def _path(lines: Sequence[_Line], axis: Axis) -> str:
    """The SVG path that draws the lines."""
    path = ""
    for points in lines:
        if len(points) == 1:  # a dash, since a line needs two ends
            x, value = points[0]
            points = [_Point(max(0, x - 2), value), _Point(min(100, x + 2), value)]
        path += "M" + " ".join(f"{x:.2f} {axis.y(value)}" for x, value in points)
    return path
