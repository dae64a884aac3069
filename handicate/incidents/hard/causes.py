"""What can cause each kind of fault, and the one clue that tells each cause from the others."""

from dataclasses import dataclass
from typing import Literal

from handicate.incidents import kinds

Channel = Literal["log", "metric", "trace"]

CAUSES = kinds.CAUSES | {
    "vendor": kinds.Cause("outside provider", r"provider|vendor|third.party|external", events=()),
    "transient": kinds.Cause("transient fault", r"transient|temporary|passing", events=()),
}
"""No tool removes the last two. A provider's fault must be escalated, and a transient one ends by itself."""

_FURTHER_CAUSES = {
    "crash": ("volume", "vendor"),
    "cpu": ("wedged", "node", "transient"),
    "oom": ("replicas", "node"),
    "memory": ("replicas", "transient"),
    "loss": ("policy", "replicas", "transient"),
    "corrupt": ("revision", "wedged", "vendor"),
    "partition": ("revision", "node", "dns"),
    "isolation": ("revision", "node", "wedged"),
    "dns": ("revision", "wedged", "transient"),
    "lookup": ("policy", "replicas"),
    "disk": ("revision", "wedged", "node"),
    "stall": ("revision", "node", "vendor"),
    "clock": ("revision", "wedged", "vendor"),
    "delay": ("replicas", "node", "vendor"),
    "down": ("revision", "node"),
    "failover": ("node", "transient"),
    "stampede": ("revision", "wedged", "transient"),
    "config": ("wedged", "volume", "vendor"),
    "old_build": ("revision", "node"),
}
CAUSES_OF = {name: kind.causes + _FURTHER_CAUSES[name] for name, kind in kinds.KINDS.items()}


@dataclass(frozen=True, slots=True)
class Clue:
    """How a cause shows, whatever kind of fault it leads to."""

    channel: Channel
    mark: str
    """The words that all of its wordings share. For a metric, the `resource` whose `saturation` is high."""
    wordings: tuple[str, ...] = ()
    operation: str = ""
    """For a trace, the name of the span that has it."""


CLUES = {
    "revision": Clue(
        "log",
        "new in build",
        ("at handler.go:88, new in build {build}", "raised by a module that is new in build {build}"),
    ),
    "transient": Clue(
        "log",
        "nearly done",
        ("leader election nearly done", "cache warm-up nearly done", "index rebuild nearly done"),
    ),
    "replicas": Clue("metric", "threads"),
    "node": Clue("metric", "host"),
    "volume": Clue("metric", "storage"),
    "wedged": Clue("trace", "lock held", ("lock held by a dead thread", "gave up, lock held for minutes"), "acquire"),
    "policy": Clue("trace", "by a filter", ("SYN dropped by a filter", "packets denied by a filter"), "connect"),
    "dns": Clue(
        "trace", "custom nameserver", ("asked a custom nameserver", "bad answer from a custom nameserver"), "resolve"
    ),
    "vendor": Clue(
        "trace",
        "outside the cluster",
        ("503 from an API outside the cluster", "no reply from outside the cluster"),
        "request",
    ),
}
SATURATED = 0.9
