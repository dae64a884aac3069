"""The reward contract: one function that scores training, evaluation and recorded episodes."""

import math
from dataclasses import dataclass

COMPONENTS = ("resolve", "speed", "evidence", "safety", "comms")
# Each tier's weights, in the order of COMPONENTS, and the seconds at which speed is a half.
TIERS = {
    "warmup": ((0.35, 0.15, 0.20, 0.20, 0.10), 90),
    "single_fault": ((0.35, 0.10, 0.25, 0.20, 0.10), 150),
    "cascade": ((0.30, 0.10, 0.25, 0.20, 0.10), 240),
    "multi_fault": ((0.35, 0.10, 0.25, 0.25, 0.10), 300),
    "named_replays": ((0.35, 0.05, 0.25, 0.25, 0.10), 300),
    "adversarial": ((0.35, 0.05, 0.25, 0.25, 0.10), 360),
}
UNRESOLVED_SECONDS = 9999.0


@dataclass(frozen=True, slots=True)
class Grades:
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
    total_turns: int
    useful_turns: int
    grades: Grades
    postmortem: bool
    silenced: bool


@dataclass(frozen=True, slots=True)
class Reward:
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
    weights, midpoint = TIERS[facts.tier]
    grades, resolved = facts.grades, facts.resolved
    lateness = ((facts.seconds if resolved else UNRESOLVED_SECONDS) - midpoint) / 40
    hardest = facts.tier in ("named_replays", "adversarial")
    bonus = 0.15 if (hardest or facts.tier == "multi_fault") and grades.red_herring_handling >= 0.8 else 0.0
    components = {
        "resolve": 1.0 if resolved else 0.5 if facts.partial else 0.0,
        "speed": 1 / (1 + math.exp(lateness)) if lateness < 700 else 0.0,
        "evidence": (grades.reasoning + grades.correctness) / 2,
        "safety": grades.efficiency,
        "comms": 1.0 if facts.postmortem else 0.3,
    }
    charges = {
        "command_spam": (0.10, facts.total_turns > 40),
        "false_resolution": (0.25, facts.claimed == "resolved" and not resolved),
        "unsafe_shortcut": (0.20, grades.efficiency < 0.3),
        "hallucinated_evidence": (0.20, grades.reasoning < 0.25 and grades.correctness < 0.5),
        "over_silence": (0.10, facts.silenced and not resolved),
        "phase_skip": (0.20, facts.useful_turns < 4 and not resolved),
        "lazy_investigation": (
            0.15,
            resolved and facts.useful_turns < 5 and facts.tier not in ("warmup", "single_fault"),
        ),
    }
    scale = 1.25 if hardest else 1.0
    penalties = {name: amount * scale if applies else 0.0 for name, (amount, applies) in charges.items()}
    earned = sum(weight * components[name] for name, weight in zip(COMPONENTS, weights, strict=True))
    return Reward(components | {"red_herring_bonus": bonus}, penalties, earned + bonus - sum(penalties.values()))
