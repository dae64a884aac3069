"""Prometheus, Alertmanager and Jaeger, through their HTTP APIs. A failure is a ToolError."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import httpx2

from handicate.errors import first_line
from handicate.incidents.console.backend import Alert, Labels, Series, Span, Trace
from handicate.incidents.live.changes import Proposal, difference
from handicate.incidents.live.confinement import confined
from handicate.incidents.tools import ToolError

TIMEOUT_SECONDS = 30
MAX_BYTES = 16 << 20
RANGE_STEPS = 4
TRACE_MINUTES = 15
MOST_TRACES = 20
DEEPEST_SPAN = 50
SILENCE = timedelta(hours=1)
_SERVICE_LABELS = ("service", "deployment", "app", "container", "job")
_ERROR_TAGS = ("error.message", "otel.status_description", "exception.message")
T = TypeVar("T")


class Endpoint:
    """One server. It is sent the token, if there is one, and redirects are not followed."""

    def __init__(self, name: str, url: str, token: str | None) -> None:
        self._name = name
        self._url = url
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def ask(self, method: str, path: str, read: Callable[[Any], T], **options: Any) -> T:
        """Make a request, and have `read` take what is wanted from its JSON."""
        try:
            with httpx2.stream(
                method, self._url + path, headers=self._headers, timeout=TIMEOUT_SECONDS, **options
            ) as reply:
                body = self._body(reply)
        except httpx2.HTTPError as error:
            raise ToolError(f"{self._name} cannot be reached ({first_line(error)})") from None
        if not reply.is_success:
            raise ToolError(f"{self._name} answered {reply.status_code}: {body[:300].decode(errors='replace').strip()}")
        try:
            return read(json.loads(body))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ToolError(f"{self._url} did not answer as {self._name} does") from None

    def _body(self, reply: httpx2.Response) -> bytes:
        body = bytearray()
        for chunk in reply.iter_bytes():
            body += chunk
            if len(body) > MAX_BYTES:
                raise ToolError(f"{self._name} answered with over {MAX_BYTES >> 20} MiB. Ask for less")
        return bytes(body)


class Prometheus:
    def __init__(self, url: str, token: str | None, namespace: str) -> None:
        self._endpoint = Endpoint("Prometheus", url, token)
        self._namespace = namespace

    def query(self, query: str, minutes: int | None = None) -> list[Series]:
        wanted: dict[str, Any] = {"query": confined(query, self._namespace)}
        if minutes is None:
            return self._endpoint.ask("GET", "/api/v1/query", _series, params=wanted)
        now = int(time.time()) + 1
        wanted |= {"start": now - minutes * 60, "end": now, "step": minutes * 60 // RANGE_STEPS}
        return self._endpoint.ask("GET", "/api/v1/query_range", _series, params=wanted)


def _series(reply: Any) -> list[Series]:
    data = reply["data"]
    if data["resultType"] in ("scalar", "string"):
        return [Series({}, _points([data["result"]]))]
    return [Series(one["metric"], _points(one.get("values") or [one["value"]])) for one in data["result"]]


def _points(pairs: Sequence[Sequence[Any]]) -> list[tuple[float, float]]:
    return [(float(moment), float(value)) for moment, value in pairs]


class Alertmanager:
    def __init__(self, url: str, token: str | None, namespace: str) -> None:
        self._endpoint = Endpoint("Alertmanager", url, token)
        self._namespace = namespace

    def alerts(self) -> list[Alert]:
        """The namespace's alerts, silenced or not."""
        wanted = {"filter": f'namespace="{self._namespace}"'}
        return self._endpoint.ask("GET", "/api/v2/alerts", _alerts, params=wanted)

    def propose_silence(self, service: str) -> Proposal:
        """Alertmanager has no dry run, so this only shows what would be sent."""
        labels = {"namespace": self._namespace, "service": service}
        matchers = [{"name": name, "value": value, "isRegex": False} for name, value in labels.items()]

        def carry_out() -> None:
            now = datetime.now(UTC)
            times = {"startsAt": now.isoformat(), "endsAt": (now + SILENCE).isoformat()}
            silence = {"matchers": matchers, "createdBy": "handicate", "comment": "Approved on call"} | times
            self._endpoint.ask("POST", "/api/v2/silences", dict, json=silence)

        return Proposal(
            f"silence the alerts of {service} for an hour", difference(None, {"silence": labels}), carry_out
        )


def is_trouble(labels: Labels) -> bool:
    """Some alerts always fire, to show that alerting works."""
    return labels.get("severity") not in ("none", "info")


def _alerts(reply: Any) -> list[Alert]:
    alerts = []
    for found in reply:
        labels = found["labels"]
        if is_trouble(labels):
            alert = Alert(
                severity="critical" if labels.get("severity") in ("critical", "page") else "warning",
                service=_word(next((labels[name] for name in _SERVICE_LABELS if name in labels), labels["namespace"])),
                name=_word(labels.get("alertname", "Alert")),
                value=_word(found["annotations"].get("value") or "firing"),
                silenced=bool(found["status"]["silencedBy"]),
            )
            alerts.append(alert)
    return alerts


def _word(text: str) -> str:
    return "_".join(text.split())[:80]


class Jaeger:
    def __init__(self, url: str, token: str | None) -> None:
        self._endpoint = Endpoint("Jaeger", url, token)

    def traces(self, service: str) -> list[Trace]:
        """The service's latest traces."""
        now = time.time_ns() // 1000
        wanted = {"service": service, "limit": MOST_TRACES, "start": now - TRACE_MINUTES * 60_000_000, "end": now}
        return self._endpoint.ask("GET", "/api/traces", _traces, params=wanted)


def _traces(reply: Any) -> list[Trace]:
    found = [trace for trace in reply["data"] or () if trace["spans"]]
    newest_first = sorted(found, key=lambda trace: -min(span["startTime"] for span in trace["spans"]))
    return [_trace(trace) for trace in newest_first]


def _trace(found: Mapping[str, Any]) -> Trace:
    """The tree under the earliest span whose parent is not in the trace."""
    spans = sorted(found["spans"], key=lambda span: span["startTime"])
    ids = {span["spanID"] for span in spans}
    children: defaultdict[str | None, list[Any]] = defaultdict(list)
    for span in spans:
        parents = [reference["spanID"] for reference in span.get("references") or () if reference["spanID"] in ids]
        children[next(iter(parents), None)].append(span)

    def tree(span: Mapping[str, Any], depth: int) -> Span:
        below = children.pop(span["spanID"], []) if depth < DEEPEST_SPAN else []
        service = found["processes"][span["processID"]]["serviceName"]
        branches = [tree(child, depth + 1) for child in below]
        return Span(
            _word(service), " ".join(span["operationName"].split()), span["duration"] / 1e6, _error(span), branches
        )

    # Jaeger pads ids with zeros, and some tracers start them with the time, so the end is what tells them apart.
    return Trace(found["traceID"][-12:], tree((children[None] or spans)[0], 0))


def _error(span: Mapping[str, Any]) -> str:
    tags = {tag["key"]: tag["value"] for tag in span.get("tags") or ()}
    if tags.get("error") not in (True, "true"):
        return ""
    return next((str(tags[name])[:200] for name in _ERROR_TAGS if tags.get(name)), "error")
