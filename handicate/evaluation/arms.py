"""Training beside retrieval. An arm is one way to answer the eval: a model, with or without the corpus's passages."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from handicate.evaluation.rule import in_common
from handicate.evaluation.statistics import compare, score_interval, summarise
from handicate.records import ItemScore, Record

BASE = "base"
CHAMPION = "champion"
BASE_WITH_RETRIEVAL = "base+retrieval"
CHAMPION_WITH_RETRIEVAL = "champion+retrieval"


class Arm(Record):
    """One arm's figures. It holds no answer, since one that was read from a passage may quote it."""

    score: float
    contains: float | None
    words: float
    interval: tuple[float, float]
    """Of the score."""
    slices: dict[str, float]


class Difference(Record):
    """One arm's score less another's, on the same items."""

    arm: str
    against: str
    delta: float
    interval: tuple[float, float]

    @property
    def finding(self) -> str:
        """The difference in a sentence, which names a winner only if the interval leaves out 0."""
        low, high = self.interval
        verb = "beats" if low > 0 else "loses to" if high < 0 else "cannot be told from"
        return f"{self.arm} {verb} {self.against}: {self.delta:+.3f}, 95% interval [{low:+.3f}, {high:+.3f}]."


class Arms(Record):
    """What `handicate eval` found."""

    round: int
    """The round that the champion's arms used."""
    eval_version: int | None
    """None for an eval other than the store's."""
    items: int
    passages: int
    """How many were retrieved for each question."""
    arms: dict[str, Arm]
    differences: tuple[Difference, ...]
    unreviewed: int = 0
    """How many of the eval's items are a model's drafts."""

    @property
    def advice(self) -> str | None:
        """What the comparison with retrieval means for the user, if it is clear."""
        duels = [each for each in self.differences if (each.arm, each.against) == (CHAMPION, BASE_WITH_RETRIEVAL)]
        if duels and duels[0].interval[1] < 0:
            return "Retrieval alone beats training alone on this eval. Put the passages in the prompt if you can."
        return None


_QUESTIONS = (
    (CHAMPION, BASE),  # did training help?
    (CHAMPION, BASE_WITH_RETRIEVAL),  # would retrieval have been better?
    (CHAMPION_WITH_RETRIEVAL, BASE_WITH_RETRIEVAL),  # does training add to retrieval?
)


def compare_arms(
    results: Mapping[str, Sequence[ItemScore]], *, number: int, eval_version: int | None, passages: int
) -> Arms | None:
    """Sum up each arm on the items that all of them have a score for. None if there is no such item."""
    scores = dict(zip(results, in_common(*results.values()), strict=True))
    if not scores[BASE]:
        return None
    differences = []
    for arm, against in _QUESTIONS:
        if arm in scores and against in scores:
            change = compare(scores[against], scores[arm])
            differences.append(Difference(arm=arm, against=against, delta=change.delta, interval=change.interval))
    return Arms(
        round=number,
        eval_version=eval_version,
        items=len(scores[BASE]),
        passages=passages,
        arms={name: _arm(arm_scores) for name, arm_scores in scores.items()},
        differences=tuple(differences),
    )


def _arm(scores: Sequence[ItemScore]) -> Arm:
    figures = summarise(scores)
    slices: defaultdict[str, list[float]] = defaultdict(list)
    for item in scores:
        if item.slice:
            slices[item.slice].append(item.score)
    return Arm(
        score=figures["score"],
        contains=figures.get("contains"),
        words=figures["words"],
        interval=score_interval(scores),
        slices={name: fmean(values) for name, values in sorted(slices.items())},
    )
