"""The subset of PromQL that the simulator answers."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from handicate.incidents.signals import METRICS
from handicate.incidents.tools import ToolError, unknown

_TOPK = re.compile(r"topk\s*\(\s*(?P<k>[1-9][0-9]?)\s*,(?P<inner>.*)\)", re.DOTALL)
_QUERY = re.compile(
    r"""(?P<metric>\w+)\s*
    (?:\{\s*(?:service\s*(?P<match>=~|!=|=)\s*(?P<quote>["'])(?P<names>[\w|-]*)(?P=quote)\s*)?\}\s*)?
    (?:(?P<compare>[<>]=?|[=!]=)\s*(?P<bound>[0-9]+(?:\.[0-9]+)?|\.[0-9]+))?""",
    re.VERBOSE,
)
COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass(frozen=True, slots=True)
class Query:
    """A parsed query: a metric, and the filters on its series."""

    metric: str
    services: tuple[str, ...]
    """The services that the label matcher names. Empty if there is no matcher."""
    negated: bool
    compare: str | None
    bound: float
    top: int | None

    def select(self, values: Mapping[str, float]) -> list[str]:
        """The services that match, highest value first."""
        chosen = [service for service, value in values.items() if self._matches(service) and self._passes(value)]
        chosen.sort(key=lambda service: -values[service])
        return chosen[: self.top]

    def _matches(self, service: str) -> bool:
        if self.negated:
            return service not in self.services
        return not self.services or service in self.services

    def _passes(self, value: float) -> bool:
        return self.compare is None or COMPARISONS[self.compare](value, self.bound)


def parse(text: str) -> Query:
    """Parse a query. Raises ToolError if it is outside the subset, or its metric is unknown."""
    topk = _TOPK.fullmatch(text)
    inner = topk["inner"].strip() if topk else text
    parts = _QUERY.fullmatch(inner)
    if not parts:
        raise ToolError('unsupported PromQL. Use cpu, cpu{service="x"}, cpu > 0.8 or topk(3, cpu)')
    if parts["metric"] not in METRICS:
        raise unknown("metric", parts["metric"], list(METRICS))
    return Query(
        metric=parts["metric"],
        services=_named_services(parts["match"], parts["names"]),
        negated=parts["match"] == "!=",
        compare=parts["compare"],
        bound=float(parts["bound"] or 0),
        top=int(topk["k"]) if topk else None,
    )


def _named_services(matcher: str | None, names: str) -> tuple[str, ...]:
    if matcher is None:
        return ()
    if matcher == "=~":
        return tuple(names.split("|"))
    return (names,)
