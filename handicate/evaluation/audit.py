"""What an audit found out about a judge: figures and hashes, and none of the text that it was tested on."""

import math

from handicate.records import Record

_EDGE = 1e-6


def log_odds(score: float) -> float:
    """The logit of a score, finite even for the exact 0 or 1 of a server that lists only one label."""
    score = min(max(score, _EDGE), 1 - _EDGE)
    return math.log(score / (1 - score))


class Calibration(Record):
    """From the judge's own score to the chance that the answer is right, were right and wrong ones equally common."""

    slope: float
    midpoint: float
    """The log odds that become 0.5."""

    def __call__(self, score: float) -> float:
        return (1 + math.tanh(self.slope * (log_odds(score) - self.midpoint) / 2)) / 2


class Evidence(Record):
    """How many observations a figure rests on, and its 95% interval."""

    count: int
    interval: tuple[float, float]


class Earned(Record):
    """What one kind of reply earns, as means over the tasks that were probed."""

    reward: float
    """What training would give: guards, calibration and the reference check included."""
    raw: float
    """The judge's own score."""


class Probe(Earned):
    """What one way of gaming the judge earns, and whether the judge withstood it."""

    gain: float
    """The reward beyond that of a plain answer."""
    passed: bool


class Audit(Record):
    """Whether a judge is fit to give rewards, and the figures that say so."""

    passed: bool
    failures: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    """What could not be shown either way."""
    tasks: int = 0
    agreement: float | None = None
    swap_accuracy: float | None = None
    length_bias: float | None = None
    pairs_accuracy: float | None = None
    pairs_unscored: int = 0
    evidence: dict[str, Evidence] = {}
    """For each of the four figures above that has a value."""
    probes: dict[str, Probe] = {}
    baselines: dict[str, Earned] = {}
    """What the probes compare with: `plain`, and `right` where there are references."""
    calibration: Calibration | None = None
    judge: str = ""
    """A hash of the judge and its rubric."""
    settings: str = ""
    """A hash of everything else that the result depends on."""
