"""Scripts that read no service's log, metric or trace. The hard level must not yield to them."""

import re
from collections.abc import Iterable

from handicate.environment import Call
from handicate.incidents.console.console import LEVELS_MET
from handicate.incidents.expert import Agent, Turns, alerts_in
from handicate.incidents.hard.expert import LONG_WAIT, cure_for

_CHANGE = re.compile(r"^\w+ ago (\S+): (.+)$", re.MULTILINE)
_DEPLOYMENT = re.compile(r"^(\S+) +(\d+)/(\d+) ", re.MULTILINE)
_NODE = re.compile(r"node-\d+")
_CURES = ("revision", "wedged", "replicas", "volume", "dns")
_CLAIM = Call("report", {"outcome": "resolved"})


def _undoing(service: str, change: str) -> Call:
    """The call that undoes a change in the change log."""
    if node := _NODE.search(change):
        return Call("kubectl_drain", {"node": node[0]})
    if policy := re.search(r"policy (\S+) applied", change):
        return Call("kubectl_delete_policy", {"name": policy[1]})
    return cure_for("dns" if "DNS" in change else "revision", service)


def _until_met(changes: Iterable[Call]) -> Turns[None]:
    """Make the changes in turn, until service levels are met, and claim success."""
    for change in changes:
        yield change
        if LEVELS_MET in (yield Call("wait")):
            break
    yield _CLAIM


def _suspects(page: str) -> Turns[list[str]]:
    """The services that lack ready pods, or else those on the page."""
    listed = _DEPLOYMENT.findall((yield Call("kubectl_get", {"kind": "deployments"})))
    unready = [name for name, ready, wanted in listed if ready == "0" or ready != wanted]
    return unready or list(dict.fromkeys(alert.service for alert in alerts_in(page)))


def undo_changes(page: str) -> Turns[None]:
    """Undo the change log, newest first."""
    changes = _CHANGE.findall((yield Call("gcloud_logs_read")))
    yield from _until_met(_undoing(service, change) for service, change in changes)


def follow_events(page: str) -> Turns[None]:
    """Undo the changes to the services that look ill."""
    undoings = []
    for suspect in (yield from _suspects(page)):
        changes = _CHANGE.findall((yield Call("gcloud_logs_read", {"filter": f"{suspect}:"})))
        undoings += [_undoing(service, change) for service, change in changes if service == suspect]
    yield from _until_met(undoings)


def restart_all(page: str) -> Turns[None]:
    """Restart every service."""
    listed = _DEPLOYMENT.findall((yield Call("kubectl_get", {"kind": "deployments"})))
    yield from _until_met(cure_for("wedged", name) for name, _, _ in listed)


def every_cure(page: str) -> Turns[None]:
    """Try each cure in turn on the services that look ill."""
    suspects = yield from _suspects(page)
    yield from _until_met(cure_for(cause, service) for service in suspects for cause in _CURES)


def best_guess(page: str) -> Turns[None]:
    """Wait in case it passes, and then make the one likeliest change to the service that looks most ill."""
    if LEVELS_MET in (yield Call("wait", {"seconds": LONG_WAIT})):
        yield _CLAIM
        return
    suspect = (yield from _suspects(page))[0]
    description = yield Call("kubectl_describe", {"service": suspect})
    node = _NODE.search(description)
    if node is None:  # it has no pods
        guess = cure_for("replicas", suspect)
    elif "rolled out" in description:
        guess = cure_for("revision", suspect)
    else:
        guess = Call("kubectl_drain", {"node": node[0]})
    yield from _until_met([guess])


BLIND: dict[str, Agent] = {
    "undo-changes": undo_changes,
    "follow-events": follow_events,
    "restart-all": restart_all,
    "every-cure": every_cure,
    "best-guess": best_guess,
}
