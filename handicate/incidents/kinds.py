"""The vocabulary of incidents: how each kind of fault shows, what can cause it, and the harmless look-alikes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal


@dataclass(frozen=True)
class Cause:
    """A root cause, which one action removes."""

    label: str
    words: str
    """A pattern for the ways in which a report may name it."""
    events: tuple[str, ...]
    """The wordings of the event that it leaves on its service."""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(rf"\b({self.words})\b")


CAUSES = {
    "revision": Cause(
        "bad revision",
        r"revision|release|rollout|deploy(ed)?|roll(ed|ing)? ?back",
        ("rolled out revision {revision}", "argocd rolled out revision {revision}"),
    ),
    "replicas": Cause(
        "too few replicas",
        r"replicas?|scal(e|ed|ing)|capacity",
        ("autoscaler wants {replicas} replicas", "size pinned by hand, autoscaler wants {replicas} replicas"),
    ),
    "wedged": Cause(
        "stuck pod", r"stuck|wedged|hung|deadlock(ed)?", ("pod stuck, probes time out", "pod stuck, not replaced")
    ),
    "policy": Cause(
        "network policy",
        r"(network)?polic(y|ies)|firewall",
        ("policy {policy} applied", "network policy {policy} applied"),
    ),
    "dns": Cause("DNS config", r"dns(config)?|resolv\.conf", ("DNS config edited", "DNS config patched")),
    "node": Cause("bad node", r"nodes?|kernel", ("{node} kernel updated", "{node} drivers updated")),
    "volume": Cause("full volume", r"volume|disk|pvc", ("volume full", "volume full, cannot grow")),
}
ROUTINE = ("revision", "policy", "dns", "node")
"""The changes that also happen to healthy services."""


@dataclass(frozen=True, slots=True)
class Kind:
    """A kind of fault: its effect on requests, and how it shows in logs, traces and metrics."""

    sign: str
    """The words that all of its log lines share."""
    logs: tuple[str, ...]
    causes: tuple[str, ...]
    status: str
    """How a request that it hits ends in a trace."""
    hits: Literal["requests", "outbound", "inbound"] = "requests"
    """What it breaks: the requests that the target handles, the calls that it makes, or the calls made to it."""
    errors: float = 0.0
    """The share of requests that fail at severity 1."""
    slow: bool = False
    wrong: bool = False
    """Requests succeed, with wrong results."""
    blames: int = 0
    """How many of the target's dependencies look guilty in traces."""
    masks: bool = False
    """Traces show nothing beyond the target."""
    relieved: bool = False
    """A restart hides it for a while."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    """The values to which it drives the target's metrics."""


KINDS = {
    "crash": Kind(
        "crashed",
        ("process crashed, exit code 2", "crashed: nil pointer", "worker crashed on a signal"),
        ("revision", "node"),
        "error",
        errors=0.9,
        metrics={"restarts": 9},
    ),
    "cpu": Kind(
        "CPU throttled",
        ("CPU throttled, requests queue up", "handlers CPU throttled", "CPU throttled at its limit"),
        ("replicas", "revision"),
        "slow",
        slow=True,
        metrics={"cpu": 0.99},
    ),
    "oom": Kind(
        "out of memory",
        ("out of memory, container killed", "allocation failed: out of memory", "killed: out of memory"),
        ("revision", "wedged"),
        "error",
        errors=0.8,
        relieved=True,
        metrics={"memory": 0.99, "restarts": 4},
    ),
    "memory": Kind(
        "GC pauses",
        ("heap nearly full, long GC pauses", "GC pauses stall requests"),
        ("revision", "wedged"),
        "slow",
        slow=True,
        blames=1,
        relieved=True,
        metrics={"memory": 0.96},
    ),
    "loss": Kind(
        "packet loss",
        ("packet loss, retransmitting", "packet loss on eth0", "sockets report packet loss"),
        ("node",),
        "slow",
        slow=True,
        blames=2,
        masks=True,
    ),
    "corrupt": Kind(
        "corrupt packets",
        ("corrupt packets, bad checksum", "connections reset by corrupt packets"),
        ("node",),
        "error",
        errors=0.7,
    ),
    "partition": Kind(
        "connection blocked",
        ("connection blocked to {peers}", "dial {peers}: connection blocked"),
        ("policy",),
        "timeout",
        hits="outbound",
        errors=1.0,
    ),
    "isolation": Kind(
        "traffic blocked",
        ("inbound traffic blocked", "all clients gone, traffic blocked"),
        ("policy",),
        "timeout",
        hits="inbound",
        errors=1.0,
        masks=True,
    ),
    "dns": Kind(
        "wrong address",
        ("wrong address for {peers}", "lookup of {peers} gave a wrong address"),
        ("dns",),
        "unreachable",
        hits="outbound",
        errors=1.0,
    ),
    "lookup": Kind(
        "name resolution",
        ("name resolution failed", "name resolution timed out"),
        ("node", "dns"),
        "unreachable",
        hits="outbound",
        errors=1.0,
    ),
    "disk": Kind(
        "no space left",
        ("write failed: no space left", "no space left on device"),
        ("volume",),
        "error",
        errors=1.0,
        metrics={"disk": 1.0},
    ),
    "stall": Kind(
        "writes stalled",
        ("writes stalled, waiting for space", "spool writes stalled"),
        ("volume",),
        "slow",
        slow=True,
        metrics={"disk": 1.0},
    ),
    "clock": Kind(
        "clock skew",
        ("token expired: clock skew", "clock skew, certificate rejected"),
        ("node",),
        "error",
        errors=0.9,
    ),
    "delay": Kind(
        "workers waiting",
        ("workers waiting on a lock", "slow replies, workers waiting"),
        ("wedged", "revision"),
        "slow",
        slow=True,
    ),
    "down": Kind(
        "no pods",
        ("no pods running", "no pods match"),
        ("replicas",),
        "unreachable",
        hits="inbound",
        errors=1.0,
        metrics={"cpu": 0.0, "memory": 0.0},
    ),
    "failover": Kind(
        "failover loop",
        ("leader lost, failover loop", "failover loop, writes refused"),
        ("revision", "wedged"),
        "error",
        errors=0.8,
        relieved=True,
    ),
    "stampede": Kind(
        "queue full",
        ("queue full after cache misses", "retries keep the queue full"),
        ("replicas",),
        "timeout",
        errors=0.6,
        slow=True,
        blames=1,
        metrics={"cpu": 0.93, "request_rate": 900},
    ),
    "config": Kind(
        "invalid config",
        ("invalid config, route dropped", "request rejected: invalid config"),
        ("revision",),
        "error",
        errors=1.0,
        blames=2,
    ),
    "old_build": Kind(
        "old build",
        ("old build still serving", "totals differ, old build answered"),
        ("wedged",),
        "wrong result",
        wrong=True,
    ),
}


@dataclass(frozen=True, slots=True)
class DecoyKind:
    """Something alarming that harms no service level."""

    alert: str
    severity: Literal["critical", "warning"]
    log: str
    metrics: Mapping[str, float]


DECOYS = {
    "duplicates": DecoyKind("DuplicatePackets", "critical", "duplicate packets discarded", {"duplicate_packets": 0.4}),
    "batch": DecoyKind("HighCPU", "warning", "nightly batch job running", {"cpu": 0.88}),
    "cache": DecoyKind("HighMemory", "warning", "cache warm, at its size limit", {"memory": 0.89}),
    "restart": DecoyKind("PodRestarted", "warning", "restarted once, recovered", {"restarts": 1}),
    "surge": DecoyKind("TrafficSurge", "warning", "crawler traffic served from cache", {"request_rate": 400}),
}
