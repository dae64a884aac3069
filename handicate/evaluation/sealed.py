"""The sealed part of the eval, which no decision sees, and what was found when it was scored."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from handicate.errors import InputError
from handicate.records import EvalItem, Record, digest


class Look(Record):
    """One scoring of the sealed part: the champion against the base model."""

    after_round: int
    champion: int
    items: int
    baseline: float
    score: float
    delta: float
    interval: tuple[float, float]
    baseline_scores: str
    scores: str
    eval_version: int = 1

    def describe(self, looks: int) -> str:
        low, high = self.interval
        how_often = "once" if looks == 1 else f"{looks} times"
        return (
            f"On the {self.items:,} sealed item(s), after round {self.after_round}: {self.baseline:.3f} to "
            f"{self.score:.3f}, {self.delta:+.3f}, 95% interval [{low:+.3f}, {high:+.3f}]. "
            f"They have been looked at {how_often}."
        )


class Parts(NamedTuple):
    """The eval's items: those that the gate decides on, and those that are held out from it."""

    open: list[EvalItem]
    sealed: list[EvalItem]


def split(items: Sequence[EvalItem], share: float) -> Parts:
    """Seal about `share` of each slice, in whole groups. No slice is sealed whole, or its guard would be blind.

    Stores keep only the share, so the choice must never change. It depends on no id, row order or run's seed.
    """
    return split_anew(items, share, earlier=[])


def split_anew(items: Sequence[EvalItem], share: float, earlier: Sequence[Parts]) -> Parts:
    """Split a new version of an eval. What a decision has seen stays open, and what was sealed stays sealed."""
    if not share:
        return Parts(list(items), [])
    is_grouped = len({item.group for item in items}) > 1
    keys = [digest(item.group) if is_grouped and item.group else _question(item) for item in items]
    keyed = list(zip(keys, items, strict=True))
    seen_questions = {_question(item) for parts in earlier for item in parts.open}
    sealed_questions = {_question(item) for parts in earlier for item in parts.sealed}
    seen = {key for key, item in keyed if _question(item) in seen_questions}
    sealed = {key for key, item in keyed if _question(item) in sealed_questions} - seen

    new_groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for key, item in keyed:
        if key not in seen and key not in sealed:
            new_groups[key][item.slice or ""] += 1
    sealed |= _choose(new_groups, share)
    if not sealed:
        unseen = " that no decision has seen" if earlier else ""
        raise InputError(
            f"eval.sealed is {share:g}, but the eval's {len(new_groups)} group(s) or item(s){unseen} are too few to "
            "seal any and leave some of every slice open. Add items, split groups, or change eval.sealed."
        )
    if sealed == set(keys):
        raise InputError("Every item of the new eval is sealed, so the gate would have none. Add items.")
    return Parts(
        [item for key, item in keyed if key not in sealed],
        [item for key, item in keyed if key in sealed],
    )


def _choose(groups: Mapping[str, Counter[str]], share: float) -> set[str]:
    """The keys of the groups to seal, given each group's number of items in each slice."""
    still_open: Counter[str] = Counter()
    for slices in groups.values():
        still_open.update(slices)
    seed = digest(sorted(groups))
    shuffled_by_slice = sorted(groups, key=lambda key: (min(groups[key]), digest(seed, key)))

    sealed = set()
    owed = 0.0
    for key in shuffled_by_slice:
        slices = groups[key]
        size = slices.total()
        owed += share * size
        leaves_some_open = all(still_open[name] > count for name, count in slices.items())
        if owed >= size / 2 and leaves_some_open:
            sealed.add(key)
            still_open.subtract(slices)
            owed -= size
    return sealed


def _question(item: EvalItem) -> str:
    """A hash of what the item asks, so that a question that is asked twice falls on one side."""
    turns = [(turn.role, turn.content) for turn in item.turns]
    case = (item.case.scenario, item.case.seed) if item.case else None
    return digest(turns, case)
