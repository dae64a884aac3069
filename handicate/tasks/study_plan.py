"""Which passages a round teaches, which it reviews, and when nothing is left to learn. All of it is pure."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from handicate.config.schema import CurateConfig
from handicate.records import Passage, digest
from handicate.store.study import Studied
from handicate.tasks.curriculum import GRADUATION_ATTEMPTS, GRADUATION_RATE, History

MAX_SETBACKS = 3
"""After this many rounds in a row that were not kept, a passage is no longer a reason for another."""
NEGLECT = 10
"""What a passage's priority gains for each round that passes it over, so that the hardest do not crowd it out."""


class Plan(NamedTuple):
    """One round's work."""

    teach: list[Passage]
    review: list[Passage]
    state: dict[str, Studied]
    """Before this round, and without the passages that have left the corpus."""
    edited: int
    """How many of `teach` are new in a file that has also lost a passage."""
    gone: int
    waiting: int
    """New passages that are left for a later round."""


def source_id(name: str) -> str:
    return digest(name)[:16]


def history_of(entry: Studied) -> History:
    return History.unpack(entry.history) if entry.history else History()


def in_lineage(state: Sequence[Studied], lineage: Collection[int]) -> dict[str, Studied]:
    """The state by id, as the champion knows it: what a rollback has undone is new again."""
    return {entry.id: entry for entry in state if not entry.learned_in or entry.learned_in in lineage}


def is_known(entry: Studied) -> bool:
    rewards = history_of(entry).rewards
    return bool(rewards) and rewards[-1] >= GRADUATION_RATE


def is_settled(entry: Studied) -> bool:
    """Whether more study is unlikely to help: the passage is known, has stopped improving, or keeps being rejected."""
    rewards = history_of(entry).rewards
    has_stalled = len(rewards) >= GRADUATION_ATTEMPTS and rewards[-1] <= max(rewards[:-1])
    return is_known(entry) or has_stalled or entry.setbacks >= MAX_SETBACKS


def plan_round(passages: Sequence[Passage], before: Mapping[str, Studied], number: int, limits: CurateConfig) -> Plan:
    """Teach what is new, edits first. With nothing new, teach the hardest again. Review the rest, as room allows."""
    present = {passage.id for passage in passages}
    state = {name: entry for name, entry in before.items() if name in present}
    gone = [entry for entry in before.values() if entry.id not in present and entry.learned_in]
    changed_sources = {entry.source for entry in gone}

    def entry(passage: Passage) -> Studied:
        return state.get(passage.id) or Studied(id=passage.id, source=source_id(passage.source))

    def turn(passage: Passage) -> tuple[int, bool]:
        """A rejected passage is tried again at once, and after that lets the others go first."""
        return entry(passage).setbacks // 2, source_id(passage.source) not in changed_sources

    def priority(passage: Passage) -> float:
        return history_of(entry(passage)).priority(number) + NEGLECT * (number - entry(passage).seen_in)

    new = sorted((passage for passage in passages if not entry(passage).learned_in), key=turn)
    learned = sorted((passage for passage in passages if entry(passage).learned_in), key=priority, reverse=True)
    if all(is_settled(entry(passage)) for passage in new):
        teach = _within([passage for passage in learned if not is_settled(entry(passage))], limits)
        edited = 0
        waiting = len(new)
    else:
        teach = _within(new, limits)
        edited = sum(source_id(passage.source) in changed_sources for passage in teach)
        waiting = len(new) - len(teach)
    taught = {passage.id for passage in teach}
    review = [passage for passage in learned if passage.id not in taught][: limits.reviews]
    return Plan(teach, review, state, edited, len(gone), waiting)


def _within(passages: Sequence[Passage], limits: CurateConfig) -> list[Passage]:
    """The first passages, up to a round's limits on passages and on documents."""
    documents: set[str] = set()
    chosen = []
    for passage in passages[: limits.passages]:
        documents.add(passage.document)
        if len(documents) > limits.documents:
            break
        chosen.append(passage)
    return chosen


def after_round(
    state: Sequence[Studied], studied: Sequence[Passage], recall: Mapping[str, float], number: int, *, kept: bool
) -> list[Studied]:
    """The state once round `number` has ended. `recall` is the candidate's score on each passage's quiz."""
    entries = {entry.id: entry for entry in state}
    for passage in studied:
        entry = entries.get(passage.id) or Studied(id=passage.id, source="")
        changes: dict[str, object] = {"source": source_id(passage.source), "seen_in": number}
        if kept:
            # A passage that has no quiz has nothing to get wrong.
            score = round(recall.get(passage.id, 1.0), 3)
            history = history_of(entry).after(score, score >= GRADUATION_RATE, number)
            changes |= {"learned_in": entry.learned_in or number, "setbacks": 0, "history": history.pack()}
        else:
            changes["setbacks"] = entry.setbacks + 1
        entries[passage.id] = entry.model_copy(update=changes)
    return list(entries.values())


def recall_by_round(state: Sequence[Studied], recall: Mapping[str, float], number: int) -> dict[int, float]:
    """The mean recall of the passages that each round first taught. Those that are new count under `number`."""
    learned_in = {entry.id: entry.learned_in for entry in state}
    scores: defaultdict[int, list[float]] = defaultdict(list)
    for name, score in recall.items():
        scores[learned_in.get(name) or number].append(score)
    return {first: round(fmean(scores[first]), 3) for first in sorted(scores)}
