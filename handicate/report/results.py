"""What the saved eval results say about two models."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from handicate.evaluation.rule import incomparable
from handicate.evaluation.slices import by_slice
from handicate.evaluation.statistics import Comparison, compare, summarise
from handicate.records import EvalItem, Figures, ItemScore
from handicate.report.charts import Axis
from handicate.store.ledger import Ledger, Round

MAX_SLICES = 24
MAX_CHATS = 6
MAX_RETENTION_ROWS = 24


@dataclass(frozen=True)
class Contrast:
    items: int
    before: Figures
    after: Figures
    change: Comparison


@dataclass(frozen=True)
class Slices:
    rows: dict[str, Contrast]
    """The worst first."""
    total: int
    axis: Axis


@dataclass(frozen=True)
class Answer:
    item: EvalItem | None
    before: ItemScore
    after: ItemScore


@dataclass(frozen=True)
class Answers:
    won: int
    lost: int
    level: int
    best: list[Answer]
    worst: list[Answer]


@dataclass(frozen=True)
class Retention:
    """The quiz score of the passages that one round first taught: then, and when they were last quizzed."""

    round: int
    when_new: float
    latest: float
    latest_round: int


def retention(ledger: Ledger) -> list[Retention]:
    """A row for each of the champion's earliest rounds that taught new passages."""
    rows: dict[int, Retention] = {}
    for number in ledger.lineage(ledger.champion):
        for first, score in ledger.rounds[number - 1].recall.items():
            when_new = rows[first].when_new if first in rows else score
            rows[first] = Retention(first, when_new, score, number)
    return [rows[first] for first in sorted(rows)][:MAX_RETENTION_ROWS]


def chats(base: Sequence[ItemScore], trained: Sequence[ItemScore]) -> list[Answer]:
    """The ordinary prompts on which the trained model is furthest from the base model."""
    pairs = [Answer(None, before, after) for before, after in zip(base, trained, strict=False)]
    return heapq.nsmallest(MAX_CHATS, pairs, key=lambda pair: pair.after.score)


def opponent(ledger: Ledger, one: Round) -> str | None:
    """The key of the results that a round was compared with. Older ledgers did not record it."""
    return one.champion_scores or (ledger.rounds[one.parent - 1].scores if one.parent else one.baseline_scores)


def overall(before: Sequence[ItemScore], after: Sequence[ItemScore]) -> Contrast | None:
    return None if incomparable(before, after) else _contrast(before, after)


def _contrast(before: Sequence[ItemScore], after: Sequence[ItemScore]) -> Contrast:
    return Contrast(len(after), summarise(before), summarise(after), compare(before, after))


def slices(before: Sequence[ItemScore], after: Sequence[ItemScore]) -> Slices | None:
    if incomparable(before, after) or not (found := by_slice(before, after)):
        return None
    means = {name: [fmean(item.score for item in side) for side in sides] for name, sides in found.items()}
    worst = heapq.nsmallest(MAX_SLICES, found, key=lambda name: means[name][1] - means[name][0])
    rows = {name: _contrast(*found[name]) for name in worst}
    return Slices(rows, len(found), Axis.over([0, *(end for row in rows.values() for end in row.change.interval)]))


def answers(
    items: Mapping[str, EvalItem], before: Sequence[ItemScore], after: Sequence[ItemScore], limit: int
) -> Answers | None:
    """How many items were won and lost, and the largest `limit` of each."""
    if incomparable(before, after):
        return None
    old = {one.id: one for one in before}
    won = [one for one in after if one.score > old[one.id].score]
    lost = [one for one in after if one.score < old[one.id].score]

    def largest(changed: list[ItemScore]) -> list[Answer]:
        top = heapq.nlargest(limit, changed, key=lambda one: abs(one.score - old[one.id].score))
        return [Answer(items.get(one.id), old[one.id], one) for one in top]

    return Answers(len(won), len(lost), len(after) - len(won) - len(lost), largest(won), largest(lost))
