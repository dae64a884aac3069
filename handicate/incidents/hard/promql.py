"""Evaluating the part of PromQL that an engineer on call uses. `promql_parser` reads it."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import promql_parser as syntax
import regex

from handicate.incidents.console.queries import parse
from handicate.incidents.promql import COMPARISONS
from handicate.incidents.tools import ToolError

Key = tuple[tuple[str, str], ...]
"""A series' labels, sorted."""
Vector = dict[Key, float]
Read = Callable[[str, float], Vector]
"""Gives a metric's series at a time."""

_AGGREGATES: dict[str, Callable[[list[float]], float]] = {
    "sum": sum,
    "avg": fmean,
    "max": max,
    "min": min,
    "count": len,
}
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: left / right if right else left * math.inf,
}
_OVER_TIME: dict[str, Callable[[list[float], float], float]] = {
    "rate": lambda values, seconds: (values[-1] - values[0]) / seconds,
    "irate": lambda values, seconds: (values[-1] - values[-2]) / (seconds / (len(values) - 1)),
    "increase": lambda values, seconds: values[-1] - values[0],
    "delta": lambda values, seconds: values[-1] - values[0],
    "avg_over_time": lambda values, seconds: fmean(values),
    "max_over_time": lambda values, seconds: max(values),
    "min_over_time": lambda values, seconds: min(values),
}
_SAMPLES = 5
"""How many moments of a range are looked at."""


def evaluate(query: str, read: Read, time: float) -> Vector:
    """A query's series at a time. Raises ToolError."""
    return _Evaluation(read).vector(parse(query), time)


def _unsupported(what: object) -> ToolError:
    return ToolError(f"{str(what)[:40]} is not supported. Use selectors, rate(), sum by, topk and comparisons")


class _Evaluation:
    def __init__(self, read: Read) -> None:
        self._read = read

    def value(self, node: Any, time: float) -> Vector | float:
        if isinstance(node, syntax.NumberLiteral):
            return node.val
        if isinstance(node, syntax.ParenExpr):
            return self.value(node.expr, time)
        if isinstance(node, syntax.VectorSelector):
            return self._select(node, time)
        if isinstance(node, syntax.AggregateExpr):
            return self._aggregate(node, time)
        if isinstance(node, syntax.Call):
            return self._call(node, time)
        if isinstance(node, syntax.BinaryExpr):
            return _combine(node, self.value(node.lhs, time), self.value(node.rhs, time))
        raise _unsupported(node.prettify())

    def vector(self, node: Any, time: float) -> Vector:
        result = self.value(node, time)
        return result if isinstance(result, dict) else {(): result}

    def _number(self, node: Any, time: float) -> float:
        result = self.value(node, time)
        if isinstance(result, dict) or not math.isfinite(result):
            raise _unsupported(node.prettify())
        return result

    def _select(self, node: Any, time: float) -> Vector:
        if not node.name or node.at or node.matchers.or_matchers:
            raise _unsupported(node)
        vector = self._read(node.name, time - (node.offset.total_seconds() if node.offset else 0))
        for matcher in node.matchers.matchers:
            accepts = _acceptor(matcher)
            name = matcher.name
            vector = {key: value for key, value in vector.items() if accepts(dict(key).get(name, ""))}
        return vector

    def _aggregate(self, node: Any, time: float) -> Vector:
        name = str(node.op)
        groups: defaultdict[Key, Vector] = defaultdict(dict)
        for key, value in self.vector(node.expr, time).items():
            groups[_group(key, node.modifier)][key] = value
        if name in _AGGREGATES:
            return {key: _AGGREGATES[name](list(group.values())) for key, group in groups.items()}
        if name not in ("topk", "bottomk"):
            raise _unsupported(name)
        count = max(0, int(self._number(node.param, time)))
        ranked = [sorted(group.items(), key=lambda pair: pair[1], reverse=name == "topk") for group in groups.values()]
        return {key: value for group in ranked for key, value in group[:count]}

    def _call(self, node: Any, time: float) -> Vector:
        name = node.func.name
        if name == "histogram_quantile":
            return _quantiles(self._number(node.args[0], time), self.vector(node.args[1], time))
        if name in ("sort", "sort_desc"):
            return self.vector(node.args[0], time)
        if name not in _OVER_TIME or not isinstance(node.args[0], syntax.MatrixSelector):
            raise _unsupported(f"{name}()")
        window = node.args[0]
        seconds = window.range.total_seconds()
        moments = [time - seconds * back / (_SAMPLES - 1) for back in reversed(range(_SAMPLES))]
        history = [self._select(window.vector_selector, moment) for moment in moments]
        return {
            _without(key, ()): _OVER_TIME[name]([vector[key] for vector in history], seconds) for key in history[-1]
        }


def _acceptor(matcher: Any) -> Callable[[str], bool]:
    wanted = matcher.value
    is_positive = matcher.op in (syntax.MatchOp.Equal, syntax.MatchOp.Re)
    if matcher.op in (syntax.MatchOp.Equal, syntax.MatchOp.NotEqual):
        return lambda value: (value == wanted) == is_positive

    def matches(value: str) -> bool:
        try:
            return bool(regex.fullmatch(wanted, value, timeout=1)) == is_positive
        except (regex.error, TimeoutError):
            raise _unsupported(wanted) from None

    return matches


def _without(key: Key, names: Sequence[str]) -> Key:
    """A key without these labels, and without the metric's name."""
    return tuple(pair for pair in key if pair[0] != "__name__" and pair[0] not in names)


def _only(key: Key, names: Sequence[str]) -> Key:
    return tuple(pair for pair in key if pair[0] in names)


def _group(key: Key, modifier: Any) -> Key:
    if modifier is None:
        return ()
    keep = _only if modifier.type == syntax.AggModifierType.By else _without
    return keep(key, modifier.labels)


def _combine(node: Any, left: Vector | float, right: Vector | float) -> Vector | float:
    """Arithmetic or a comparison. Two series are paired if all their labels are equal."""
    sign = str(node.op)
    if sign not in _ARITHMETIC | COMPARISONS or (
        node.modifier and (node.modifier.matching or node.modifier.return_bool)
    ):
        raise _unsupported(f"this use of {sign}")
    if isinstance(left, dict) and isinstance(right, dict):
        others = {_without(key, ()): value for key, value in right.items()}
        pairs = {key: (value, others[_without(key, ())]) for key, value in left.items() if _without(key, ()) in others}
    elif isinstance(left, dict):
        assert not isinstance(right, dict)
        pairs = {key: (value, right) for key, value in left.items()}
    elif isinstance(right, dict):
        pairs = {key: (left, value) for key, value in right.items()}
    else:
        return _ARITHMETIC[sign](left, right)  # the parser refuses to compare two numbers
    if sign in _ARITHMETIC:
        return {_without(key, ()): _ARITHMETIC[sign](*pair) for key, pair in pairs.items()}
    kept = 0 if isinstance(left, dict) else 1
    return {key: pair[kept] for key, pair in pairs.items() if COMPARISONS[sign](*pair)}


def _quantiles(quantile: float, buckets: Vector) -> Vector:
    histograms: defaultdict[Key, list[tuple[float, float]]] = defaultdict(list)
    for key, count in buckets.items():
        if bound := dict(key).get("le"):
            histograms[_without(key, ("le",))].append((float(bound), count))
    return {key: _quantile(quantile, sorted(histogram)) for key, histogram in histograms.items()}


def _quantile(quantile: float, histogram: list[tuple[float, float]]) -> float:
    """Interpolated within its bucket. `histogram` has each upper bound, and the count up to it."""
    rank = quantile * histogram[-1][1]
    lower, below = 0.0, 0.0
    for upper, count in histogram:
        if count >= rank and count > below:
            return lower if math.isinf(upper) else lower + (upper - lower) * (rank - below) / (count - below)
        lower, below = upper, count
    return math.nan
