"""The charts' geometry, in percent of the plot, so that a chart fits any width while its text keeps its size."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean
from typing import Self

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
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def over(cls, values: Iterable[float]) -> Self:
        """Round ends around the values."""
        found = list(values)
        low, high = min(found), max(found)
        if high - low <= 1e-9 * max(1, abs(high)):
            low, high = low - max(0.1, abs(low) / 10), high + max(0.1, abs(high) / 10)
        step = _round_step((high - low) / 5)
        return cls(math.floor(low / step) * step, math.ceil(high / step) * step, step)

    def x(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def y(self, value: float) -> float:
        return round(100 - self.x(value), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = [self.low + index * self.step for index in range(round((self.high - self.low) / self.step) + 1)]
        decimals = max(0, -math.floor(math.log10(self.step)))
        return [(self.y(value), f"{value:z.{decimals}f}".replace("-", "\u2212")) for value in values]


@dataclass(frozen=True)
class Mark:
    round: Round | None
    """None for the base model."""
    x: float
    y: float
    whisker: tuple[float, float] | None


@dataclass(frozen=True)
class Chart:
    axis: Axis
    labels: list[tuple[float, str]]
    lines: dict[str, str]
    """An SVG path for each series."""
    marks: Sequence[Mark] = ()
    dividers: Sequence[float] = ()
    by_round: bool = False
    """Whether a point is a whole round's mean."""


def _every(count: int) -> int:
    """Which of so many rounds get a label."""
    return int(_round_step(max(1, count / MAX_LABELS)))


def scores(ledger: Ledger) -> Chart | None:
    """Each candidate's score, with the interval of its change, and the champion's score as a line."""
    if not ledger.rounds or ledger.baseline is None:
        return None
    level = {0: ledger.baseline} | {one.round: one.score for one in ledger.rounds if one.score is not None}
    ends = {
        one.round: [one.score - one.delta + end for end in one.interval]
        for one in ledger.rounds
        if one.score is not None and one.delta is not None and one.interval
    }
    axis = Axis.over([*level.values(), *(end for pair in ends.values() for end in pair)])

    def x(place: float) -> float:
        return round(100 * (place + 0.5) / (len(ledger.rounds) + 1), 2)

    rolled_back = {one.after_round: one.to for one in ledger.rollbacks}
    path, marks = f"M{x(0)} {axis.y(level[0])}", [Mark(None, x(0), axis.y(level[0]), None)]
    for one in ledger.rounds:
        height = axis.y(level.get(one.round, level[one.parent]))
        low_high = ends.get(one.round)
        marks.append(Mark(one, x(one.round), height, (axis.y(low_high[0]), axis.y(low_high[1])) if low_high else None))
        if one.outcome == "kept":
            path += f"H{x(one.round)}V{height}"
        if one.round in rolled_back:
            path += f"H{x(one.round + 0.3)}V{axis.y(level[rolled_back[one.round]])}"
    numbers = range(0, len(ledger.rounds) + 1, _every(len(ledger.rounds)))
    return Chart(axis, [(x(number), str(number or "base")) for number in numbers], {"champion": f"{path}H100"}, marks)


def curves(rounds: Sequence[Round]) -> dict[tuple[str, str], Chart]:
    """Charts by title and unit. Each sets the rounds side by side."""
    found = {title: _curve(rounds, names) for title, names in _CURVES.items()}
    return {title: chart for title, chart in found.items() if chart}


def _curve(rounds: Sequence[Round], names: Sequence[str]) -> Chart | None:
    widths = [max(len(one.curves.get(name, ())) for name in names) for one in rounds]
    if by_round := sum(map(bool, widths)) > MAX_ROUNDS_BY_STEP:
        widths = [min(width, 1) for width in widths]
    total, starts = sum(widths), [0, *accumulate(widths)]
    size = math.ceil(total / MAX_POINTS) or 1
    series: dict[str, list[list[tuple[float, float]]]] = {}
    for one, start, width in zip(rounds, starts, widths, strict=False):
        for name in names:
            values = one.curves.get(name, [])
            points = [(start + (index + 0.5) * width / len(values), value) for index, value in enumerate(values)]
            if points := [(100 * place / total, value) for place, value in points if math.isfinite(value)]:
                series.setdefault(name, []).append(_averaged(points, len(points) if by_round else size))
    if not series:
        return None
    if by_round:
        series = {name: [[point for run in runs for point in run]] for name, runs in series.items()}

    axis = Axis.over(value for runs in series.values() for run in runs for _, value in run)
    lines = {name: "".join(_path(run, axis) for run in runs) for name, runs in series.items()}
    spans = [(one.round, start, width) for one, start, width in zip(rounds, starts, widths, strict=False) if width]
    labels: list[tuple[float, str]] = []
    for number, start, width in spans:
        middle = round(100 * (start + width / 2) / total, 2)
        if number % _every(len(spans)) == 0 and (not labels or middle - labels[-1][0] > 9):
            labels.append((middle, f"round {number}" if len(spans) == 1 else str(number)))
    dividers = [] if by_round else [round(100 * start / total, 2) for _, start, _ in spans[1:]]
    return Chart(axis, labels, lines, dividers=dividers, by_round=by_round)


def _averaged(points: list[tuple[float, float]], size: int) -> list[tuple[float, float]]:
    bins = [points[start : start + size] for start in range(0, len(points), size)]
    return [(fmean(x for x, _ in one), fmean(value for _, value in one)) for one in bins]


def _path(points: list[tuple[float, float]], axis: Axis) -> str:
    if len(points) == 1:  # a dash, since a line needs two ends
        ((x, value),) = points
        points = [(max(0, x - 2), value), (min(100, x + 2), value)]
    return "M" + " ".join(f"{x:.2f} {axis.y(value)}" for x, value in points)
