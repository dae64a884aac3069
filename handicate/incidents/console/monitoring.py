"""Alerts as a pager gives them, series as promtool prints them, and traces as Jaeger's page lays them out."""

import json
import math
from collections.abc import Iterator, Sequence

from handicate.incidents.console.backend import Alert, Series, Span, Trace
from handicate.incidents.console.layout import Detail, listing, table

SLOW_SECONDS = 0.5
NO_DATA = "Empty query result"


def alerts(found: Sequence[Alert], empty: str, detail: Detail) -> str:
    """The alerts that are not silenced, critical ones first, and a count of those that are."""
    heard = sorted((alert for alert in found if not alert.silenced), key=lambda alert: alert.severity != "critical")
    lines = [f"{alert.severity} {alert.service} {alert.name} {alert.value}".rstrip() for alert in heard]
    lines = listing(lines, detail.rows)
    if len(heard) < len(found):
        lines.append(f"{len(found) - len(heard)} silenced")
    return "\n".join(lines) or empty


def series(found: Sequence[Series], detail: Detail) -> str:
    """A line for each series, the highest first."""
    ordered = sorted(found, key=_height, reverse=True)
    lines = [f"{_name(one, detail)} => {' '.join(_point(*point, detail) for point in one.points)}" for one in ordered]
    return "\n".join(listing(lines, detail.rows)) or NO_DATA


def _height(one: Series) -> float:
    _, value = one.points[-1]
    return -math.inf if math.isnan(value) else value


def _name(one: Series, detail: Detail) -> str:
    hidden = ("__name__", "namespace", "job", "instance") if detail.is_brief else ("__name__",)
    labels = [f"{key}={json.dumps(value)}" for key, value in sorted(one.labels.items()) if key not in hidden]
    return f"{one.labels.get('__name__', '')}{{{', '.join(labels)}}}"


def _point(time: float, value: float, detail: Detail) -> str:
    if not detail.is_brief:
        return f"{value:.6g} @[{time:.0f}]"
    return f"{value:.2g}" if abs(value) < 10 else f"{value:.0f}"


def is_bad(span: Span) -> bool:
    return bool(span.error) or span.seconds > SLOW_SECONDS


def has_trouble(span: Span) -> bool:
    """Whether a span, or one below it, failed or was slow."""
    return is_bad(span) or any(map(has_trouble, span.children))


def short_id(trace: Trace, detail: Detail) -> str:
    return trace.id[: 4 if detail.is_brief else 7]


def search_results(traces: Sequence[Trace], detail: Detail) -> str:
    """A row for each trace, with the chain of services along which it failed or was slow."""
    if not traces:
        return "No failing or slow traces"
    rows = []
    for trace in traces:
        chain = _worst_chain(trace.root)
        services = dict.fromkeys(span.service for span in chain)
        status = "error" if any(span.error for span in chain) else "slow"
        rows.append((short_id(trace, detail), f"{trace.root.seconds:.2f}s", status, " > ".join(services)))
    return table(("ID", "DURATION", "STATUS", "PATH"), rows, detail.rows)


def _worst_chain(root: Span) -> list[Span]:
    chain = [root]
    while troubled := [child for child in chain[-1].children if has_trouble(child)]:
        chain.append(max(troubled, key=lambda span: span.seconds))
    return chain


def waterfall(trace: Trace, detail: Detail) -> str:
    """A line for each span, indented under its parent. A brief one has only the last few that went wrong."""
    lines = []
    for depth, span in _walk(trace.root, 0):
        if is_bad(span) or not detail.is_brief:
            error = f" error={json.dumps(span.error)}" if span.error else ""
            lines.append(f"{'  ' * depth}{span.service}: {span.operation} {span.seconds:.2f}s{error}")
    return "\n".join(lines[-detail.rows :] if detail.is_brief else listing(lines, detail.rows))


def _walk(span: Span, depth: int) -> Iterator[tuple[int, Span]]:
    yield depth, span
    for child in span.children:
        yield from _walk(child, depth + 1)
