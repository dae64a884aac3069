"""The reward contract: one function that scores training, evaluation and recorded episodes."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Tier:
    """How a tier is scored: each component's weight, and the seconds at which speed is a half."""

    resolve: float
    speed: float
    evidence: float
    safety: float
    comms: float
    midpoint: int


TIERS = {
    "warmup": Tier(resolve=0.35, speed=0.15, evidence=0.20, safety=0.20, comms=0.10, midpoint=90),
    "single_fault": Tier(resolve=0.35, speed=0.10, evidence=0.25, safety=0.20, comms=0.10, midpoint=150),
    "cascade": Tier(resolve=0.30, speed=0.10, evidence=0.25, safety=0.20, comms=0.10, midpoint=240),
    "multi_fault": Tier(resolve=0.35, speed=0.10, evidence=0.25, safety=0.25, comms=0.10, midpoint=300),
    "named_replays": Tier(resolve=0.35, speed=0.05, evidence=0.25, safety=0.25, comms=0.10, midpoint=300),
    "adversarial": Tier(resolve=0.35, speed=0.05, evidence=0.25, safety=0.25, comms=0.10, midpoint=360),
}
_EASIEST_TIERS = ("warmup", "single_fault")
_HARDEST_TIERS = ("named_replays", "adversarial")
_RED_HERRING_TIERS = ("multi_fault", *_HARDEST_TIERS)
UNRESOLVED_SECONDS = 9999.0


@dataclass(frozen=True, slots=True)
class Grades:
    """How well the agent worked, each from 0 to 1. docs/incidents.md gives the formulas."""

    reasoning: float
    correctness: float
    efficiency: float
    red_herring_handling: float = 0.5


@dataclass(frozen=True, slots=True)
class Facts:
    """What the contract knows of an episode. Only `claimed` is the agent's word."""

    tier: str
    resolved: bool
    partial: bool
    claimed: str
    seconds: float
    """The time taken to resolve it."""
    total_turns: int
    useful_turns: int
    grades: Grades
    postmortem: bool
    silenced: bool


@dataclass(frozen=True, slots=True)
class Reward:
    """An episode's reward under the contract, with its parts."""

    components: dict[str, float]
    penalties: dict[str, float]
    unclamped: float

    @property
    def total(self) -> float:
        return round(min(1.0, max(0.0, self.unclamped)), 4)

    def as_json(self) -> dict[str, object]:
        return {
            "components": {name: round(value, 4) for name, value in self.components.items()},
            "penalties": {name: round(value, 4) for name, value in self.penalties.items()},
            "penalty_total": round(sum(self.penalties.values()), 4),
            "total": self.total,
        }


def score(facts: Facts) -> Reward:
    """Score an episode: the weighted components, plus any bonus, less the penalties."""
    tier = TIERS[facts.tier]
    grades = facts.grades
    components = {
        "resolve": _resolution(facts),
        "speed": _speed(facts, tier.midpoint),
        "evidence": (grades.reasoning + grades.correctness) / 2,
        "safety": grades.efficiency,
        "comms": 1.0 if facts.postmortem else 0.3,
    }
    earned = sum(getattr(tier, name) * value for name, value in components.items())
    bonus = 0.15 if facts.tier in _RED_HERRING_TIERS and grades.red_herring_handling >= 0.8 else 0.0
    penalties = _penalties(facts)
    return Reward(
        components=components | {"red_herring_bonus": bonus},
        penalties=penalties,
        unclamped=earned + bonus - sum(penalties.values()),
    )


def _resolution(facts: Facts) -> float:
    if facts.resolved:
        return 1.0
    return 0.5 if facts.partial else 0.0


def _speed(facts: Facts, midpoint: int) -> float:
    """A logistic curve that falls from 1 to 0 with the time taken."""
    seconds = facts.seconds if facts.resolved else UNRESOLVED_SECONDS
    lateness = (seconds - midpoint) / 40
    return 1 / (1 + math.exp(lateness)) if lateness < 700 else 0.0  # exp overflows soon after 700


def _penalties(facts: Facts) -> dict[str, float]:
    """The amount of every penalty, which is 0 where it does not apply."""
    grades = facts.grades
    resolved = facts.resolved
    rules = {
        "command_spam": (0.10, facts.total_turns > 40),
        "false_resolution": (0.25, facts.claimed == "resolved" and not resolved),
        "unsafe_shortcut": (0.20, grades.efficiency < 0.3),
        "hallucinated_evidence": (0.20, grades.reasoning < 0.25 and grades.correctness < 0.5),
        "over_silence": (0.10, facts.silenced and not resolved),
        "phase_skip": (0.20, facts.useful_turns < 4 and not resolved),
        "lazy_investigation": (0.15, resolved and facts.useful_turns < 5 and facts.tier not in _EASIEST_TIERS),
    }
    scale = 1.25 if facts.tier in _HARDEST_TIERS else 1.0
    return {name: amount * scale if applies else 0.0 for name, (amount, applies) in rules.items()}
