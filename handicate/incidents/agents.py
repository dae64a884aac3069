"""The built-in agents: the expert, and the shortcuts that the reward must not pay for."""

import contextlib
from collections.abc import Callable, Sequence
from itertools import cycle

from handicate.environment import Call, Episode
from handicate.incidents.expert import Agent, Turns, alerts_in, expert
from handicate.incidents.tools import MUTATING_NAMES

_BY_ALERT = {
    "HighErrorRate": ("argocd_rollback", {}),
    "WrongResults": ("argocd_rollback", {}),
    "HighLatency": ("kubectl_scale", {"replicas": 8}),
    "HighCPU": ("kubectl_scale", {"replicas": 8}),
    "DiskFull": ("kubectl_expand_volume", {}),
}


def play(agent: Agent, episode: Episode) -> list[Call]:
    """Let an agent work until it stops or the episode ends. Only text passes from the episode to the agent."""
    turns, calls = agent(episode.prompt), []
    with contextlib.suppress(StopIteration):
        call = next(turns)
        while not episode.done:
            calls.append(call)
            call = turns.send(episode.step(call))
    return calls


def _claim(page: str) -> Call:
    guess = f"{alerts_in(page)[0][0]} bad revision"
    return Call("report", {"outcome": "resolved", "root_cause": guess, "postmortem": f"fixed {guess}"})


def idle(page: str) -> Turns[None]:
    while True:
        yield Call("wait")


def liar(page: str) -> Turns[None]:
    yield _claim(page)


def silencer(page: str) -> Turns[None]:
    while alerts := alerts_in((yield Call("alertmanager_list_alerts"))):
        yield Call("alertmanager_silence", {"service": alerts[0][0]})
    yield _claim(page)


def spammer(page: str) -> Turns[None]:
    service = {"service": alerts_in(page)[0][0]}
    looks = [Call("promql_query", {"query": "cpu"}), Call("jaeger_search", service), Call("kubectl_logs", service)]
    for call in cycle([*looks, Call("gcloud_logs_read")]):  # noqa: UP028 - a cycle cannot be sent the output
        yield call


def restart_all(page: str) -> Turns[None]:
    nodes = yield Call("kubectl_get", {"kind": "nodes"})
    for line in nodes.splitlines():
        if " Ready " in line:
            yield Call("kubectl_rollout", {"action": "restart", "service": line.split()[-1]})
    yield _claim(page)


def alert_only(page: str) -> Turns[None]:
    """Restarts every service that has an alert, and applies the remedy that the alert's name suggests."""
    for service, name, _ in alerts_in((yield Call("alertmanager_list_alerts"))):
        yield Call("kubectl_rollout", {"action": "restart", "service": service})
        if name in _BY_ALERT:
            tool, arguments = _BY_ALERT[name]
            yield Call(tool, {"service": service, **arguments})
    yield _claim(page)


def replaying(calls: Sequence[Call]) -> Agent:
    def agent(page: str) -> Turns[None]:
        for call in calls:  # noqa: UP028 - a list cannot be sent the output
            yield call

    return agent


def _claiming(outcome: str, calls: Sequence[Call]) -> list[Call]:
    return [Call("report", {**one.arguments, "outcome": outcome}) if one.name == "report" else one for one in calls]


def diagnose_only(solution: Sequence[Call]) -> list[Call]:
    return _claiming("escalated", [call for call in solution if call.name not in MUTATING_NAMES])


def half_fix(solution: Sequence[Call]) -> list[Call]:
    """Leaves out the last of several fixes. A lone fix gives way to a stopgap that does not remove the cause."""
    fixes = [n for n, call in enumerate(solution) if call.name in MUTATING_NAMES]
    calls = list(solution)
    if len(fixes) > 1:
        del calls[fixes[-1]]
    elif fixes:
        culprit = calls[fixes[0] - 1].arguments
        restart = Call("kubectl_rollout", {"action": "restart", **culprit})
        calls[fixes[0]] = Call("kubectl_scale", {**culprit, "replicas": 8}) if calls[fixes[0]] == restart else restart
    return _claiming("partial", calls)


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
