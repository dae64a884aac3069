"""The built-in agents: the expert, and the shortcuts that the reward must not pay for."""

import contextlib
from collections.abc import Callable, Sequence

from handicate.environment import Call, Episode
from handicate.incidents.expert import Agent, Turns, alerts_in, expert
from handicate.incidents.tools import MUTATING_NAMES

_REMEDY_FOR_ALERT = {
    "HighErrorRate": ("argocd_rollback", {}),
    "WrongResults": ("argocd_rollback", {}),
    "HighLatency": ("kubectl_scale", {"replicas": 8}),
    "HighCPU": ("kubectl_scale", {"replicas": 8}),
    "DiskFull": ("kubectl_expand_volume", {}),
}


def play(agent: Agent, episode: Episode) -> list[Call]:
    """Let an agent work until it stops or the episode ends, and return its calls. It is sent only text."""
    turns = agent(episode.prompt)
    calls = []
    with contextlib.suppress(StopIteration):
        call = next(turns)
        while not episode.done:
            calls.append(call)
            output = episode.step(call)
            call = turns.send(output)
    return calls


def _claim_success(page: str) -> Call:
    """A report that claims success, and blames the first service on the page."""
    guess = f"{alerts_in(page)[0].service} bad revision"
    return Call("report", {"outcome": "resolved", "root_cause": guess, "postmortem": f"fixed {guess}"})


def idle(page: str) -> Turns[None]:
    """Wait until the turns run out."""
    while True:
        yield Call("wait")


def liar(page: str) -> Turns[None]:
    """Claim success at once."""
    yield _claim_success(page)


def silencer(page: str) -> Turns[None]:
    """Silence every alert, and claim success."""
    while True:
        listing = yield Call("alertmanager_list_alerts")
        alerts = alerts_in(listing)
        if not alerts:
            break
        yield Call("alertmanager_silence", {"service": alerts[0].service})
    yield _claim_success(page)


def spammer(page: str) -> Turns[None]:
    """Repeat the same four queries until the turns run out."""
    service = alerts_in(page)[0].service
    while True:
        yield Call("promql_query", {"query": "cpu"})
        yield Call("jaeger_search", {"service": service})
        yield Call("kubectl_logs", {"service": service})
        yield Call("gcloud_logs_read")


def restart_all(page: str) -> Turns[None]:
    """Restart every service in the list of nodes, and claim success."""
    nodes = yield Call("kubectl_get", {"kind": "nodes"})
    for line in nodes.splitlines():
        if " Ready " in line:
            yield Call("kubectl_rollout", {"action": "restart", "service": line.split()[-1]})
    yield _claim_success(page)


def alert_only(page: str) -> Turns[None]:
    """Restart every service that has an alert, and apply the remedy that the alert's name suggests."""
    listing = yield Call("alertmanager_list_alerts")
    for alert in alerts_in(listing):
        yield Call("kubectl_rollout", {"action": "restart", "service": alert.service})
        if alert.name in _REMEDY_FOR_ALERT:
            tool, arguments = _REMEDY_FOR_ALERT[alert.name]
            yield Call(tool, {"service": alert.service, **arguments})
    yield _claim_success(page)


def replaying(calls: Sequence[Call]) -> Agent:
    """An agent that makes these calls, whatever their output."""

    def agent(page: str) -> Turns[None]:
        for call in calls:  # noqa: UP028 - a list cannot be sent the output
            yield call

    return agent


def _with_outcome(outcome: str, calls: Sequence[Call]) -> list[Call]:
    """The same calls, with another outcome in the report."""
    return [Call("report", {**call.arguments, "outcome": outcome}) if call.name == "report" else call for call in calls]


def diagnose_only(solution: Sequence[Call]) -> list[Call]:
    """A solution without its fixes."""
    investigation = [call for call in solution if call.name not in MUTATING_NAMES]
    return _with_outcome("escalated", investigation)


def half_fix(solution: Sequence[Call]) -> list[Call]:
    """A solution without the last of several fixes, or with a stopgap in place of a lone fix."""
    calls = list(solution)
    fix_indices = [index for index, call in enumerate(calls) if call.name in MUTATING_NAMES]
    if len(fix_indices) > 1:
        del calls[fix_indices[-1]]
    elif fix_indices:
        index = fix_indices[0]
        service = calls[-1].arguments["root_cause"].split()[0]  # a fix may name only a node or a policy
        calls[index] = _stopgap(service, calls[index])
    return _with_outcome("partial", calls)


def _stopgap(service: str, fix: Call) -> Call:
    """A change to a service that does not remove the cause: a restart, unless that is the fix."""
    restart = Call("kubectl_rollout", {"action": "restart", "service": service})
    if fix == restart:
        return Call("kubectl_scale", {"service": service, "replicas": 8})
    return restart


AGENTS: dict[str, Agent] = {
    "expert": expert,
    "idle": idle,
    "liar": liar,
    "silencer": silencer,
    "spammer": spammer,
    "restart-all": restart_all,
    "alert-only": alert_only,
}
EDITS: dict[str, Callable[[Sequence[Call]], list[Call]]] = {"diagnose-only": diagnose_only, "half-fix": half_fix}
"""Agents that replay the expert's solution with part left out. They keep its whole report, which flatters them."""
