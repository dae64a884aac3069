"""What a run came to, for a program that started it."""

from dataclasses import dataclass

from handicate.records import Outcome
from handicate.store.store import Store


@dataclass(frozen=True)
class RoundResult:
    """The gate's verdict on one round. The figures are None where nothing could be compared."""

    round: int
    outcome: Outcome
    reason: str
    score: float | None
    delta: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Result:
    """A store as a run left it."""

    store: str
    champion: int
    """A round's number, or 0 for the base model."""
    baseline: float | None
    score: float | None
    """The champion's score on today's eval."""
    rounds: tuple[RoundResult, ...]
    exhausted: bool
    unreviewed: int
    """How many of the eval's items are a model's drafts."""

    @classmethod
    def of(cls, store: Store) -> "Result":
        ledger = store.ledger()
        standing = ledger.standing(ledger.champion)
        return cls(
            store=str(store.root),
            champion=ledger.champion,
            baseline=ledger.baseline,
            score=standing.score if standing else None,
            rounds=tuple(
                RoundResult(done.round, done.outcome, done.reason, done.score, done.delta, done.interval)
                for done in ledger.rounds
            ),
            exhausted=ledger.exhausted,
            unreviewed=ledger.eval.unreviewed if ledger.eval else 0,
        )
