"""The subset of PromQL that the simulator answers."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass

from handicate.incidents.signals import METRICS
from handicate.incidents.tools import ToolError, unknown

_TOPK = re.compile(r"topk\s*\(\s*([1-9][0-9]?)\s*,(.*)\)", re.DOTALL)
_QUERY = re.compile(
    r"""(?P<metric>\w+)\s*
    (?:\{\s*(?:service\s*(?P<match>=~|!=|=)\s*(?P<quote>["'])(?P<names>[\w|-]*)(?P=quote)\s*)?\}\s*)?
    (?:(?P<compare>[<>]=?|[=!]=)\s*(?P<bound>[0-9]+(?:\.[0-9]+)?|\.[0-9]+))?""",
    re.VERBOSE,
)
_COMPARE = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass(frozen=True, slots=True)
class Query:
    metric: str
    names: tuple[str, ...]
    negated: bool
    compare: str | None
    bound: float
    top: int | None

    def select(self, values: Mapping[str, float]) -> list[str]:
        """The services that match, highest value first."""
        chosen = [
            name
            for name, value in values.items()
            if (not self.names or (name in self.names) != self.negated)
            and (self.compare is None or _COMPARE[self.compare](value, self.bound))
        ]
        return sorted(chosen, key=lambda name: -values[name])[: self.top]


def parse(text: str) -> Query:
    top = _TOPK.fullmatch(text)
    if not (found := _QUERY.fullmatch(top[2].strip() if top else text)):
        raise ToolError('unsupported PromQL. Use cpu, cpu{service="x"}, cpu > 0.8 or topk(3, cpu)')
    if found["metric"] not in METRICS:
        raise unknown("metric", found["metric"], list(METRICS))
    names = () if found["match"] is None else found["names"].split("|") if found["match"] == "=~" else [found["names"]]
    return Query(
        found["metric"],
        tuple(names),
        found["match"] == "!=",
        found["compare"],
        float(found["bound"] or 0),
        int(top[1]) if top else None,
    )
