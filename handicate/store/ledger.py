"""The ledger: a run's only source of truth. It holds figures and hashes, and no training text."""

import json
import re
from collections.abc import Iterator, Sequence

from pydantic import JsonValue, ValidationError

from handicate.errors import HandicateError
from handicate.evaluation.arms import Arms
from handicate.evaluation.audit import Audit
from handicate.evaluation.sealed import Look, Parts, split
from handicate.evaluation.unreviewed import caveat
from handicate.records import CurriculumState, Cursor, Curves, Decision, EvalItem, Figures, Reading, Record

FORMAT = 5
"""A newer format adds only fields with defaults, so an older ledger opens as it is, less the retired fields."""
RETIRED_FIELDS = ("prompts_drawn",)
"""Formats 1 and 2 wrote these, and nothing reads them."""


class Lease(Record):
    attempt: str
    host: str
    running: bool
    """False between the steps of an attempt that spans several processes."""
    expires: float


class PolicyPin(Record):
    """What is needed to load and prompt the run's adapters without its config."""

    model: str
    revision: str | None
    system_prompt: str | None
    max_new_tokens: int
    lora_r: int
    lora_alpha: int


class Standing(Record):
    """A round's adapter beside the base model, on one version of the eval."""

    round: int
    baseline: float
    score: float
    baseline_scores: str
    scores: str


class EvalPin(Record):
    """One version of the frozen eval."""

    digest: str
    items: int
    file: str
    sealed: float = 0.0
    version: int = 1
    after_round: int = 0
    """How many rounds had finished when it took over."""
    sealed_ids: tuple[str, ...] | None = None
    """None for the first version, whose sealed part follows from `sealed` alone."""
    start: Standing | None = None
    """The champion's results when it took over."""
    baseline: float | None = None
    """The base model's score, once a later version has replaced this one."""
    unreviewed: int = 0
    """How many of its items are a model's drafts that no person has passed."""

    def split(self, items: Sequence[EvalItem]) -> Parts:
        if self.sealed_ids is None:
            return split(items, self.sealed)
        sealed = set(self.sealed_ids)
        return Parts([item for item in items if item.id not in sealed], [item for item in items if item.id in sealed])


class Round(Decision):
    round: int
    parent: int
    """The champion that it started from."""
    adapter: str | None
    """Only a kept round has one."""
    scores: str | None
    baseline_scores: str
    """The base model's results under the same metric, prompt and backend."""
    reading: Reading | None
    signatures: str | None
    figures: dict[str, Figures]
    finished: str
    champion_scores: str | None = None
    """The results that it was compared with."""
    curves: Curves = {}
    commit: str | None = None
    """The Hub commit that holds its adapter, once it is pushed."""
    eval_version: int = 1
    chat_scores: dict[str, str] = {}
    """The keys of the chat guard's results for the `base` model, the `champion` and the `candidate`."""
    recall: dict[int, float] = {}
    """The candidate's score on the round's quiz, by the round that first taught the passages."""


class StudyPin(Record):
    """The file that has each passage's state."""

    file: str | None
    corpus: str
    """A hash of the address that the passages were read from."""


class Rollback(Record):
    after_round: int
    to: int


class Ledger(Record):
    format: int = FORMAT
    policy: PolicyPin | None = None
    judge_revisions: dict[str, str | None] = {}
    judge_server: str | None = None
    """A hash of the `judge.url` that the run uses. If that one refuses a connection, it is down and not mistyped."""
    settings: dict[str, JsonValue] = {}
    """What else `eval` and `chat` need of the config, by dotted key."""
    eval: EvalPin | None = None
    earlier_evals: tuple[EvalPin, ...] = ()
    baseline: float | None = None
    """The base model's score on today's eval."""
    champion: int = 0
    rounds: tuple[Round, ...] = ()
    rollbacks: tuple[Rollback, ...] = ()
    cursor: Cursor | None = None
    exhausted: bool = False
    replay: str | None = None
    study: StudyPin | None = None
    curriculum: dict[str, CurriculumState] = {}
    """Of `prompts` and of `scenarios`."""
    looks: tuple[Look, ...] = ()
    """Each time that the eval's sealed part was scored."""
    arms: Arms | None = None
    """The last comparison with retrieval."""
    audit: Audit | None = None
    fence: int = 0
    lease: Lease | None = None

    @property
    def champion_round(self) -> Round | None:
        return self.rounds[self.champion - 1] if self.champion else None

    @property
    def evals(self) -> tuple[EvalPin, ...]:
        """Every version of the eval, oldest first."""
        return (*self.earlier_evals, self.eval) if self.eval else ()

    @property
    def eval_version(self) -> int:
        return self.eval.version if self.eval else 1

    @property
    def caveat(self) -> str:
        """What must be said beside its scores, if anything."""
        earlier = [f"Version {pin.version}" for pin in self.earlier_evals if pin.unreviewed]
        notes = [f"{version} of the eval had unreviewed items that a model wrote." for version in earlier]
        return " ".join([caveat(self.eval.unreviewed if self.eval else 0), *notes]).strip()

    @property
    def owes_a_look(self) -> bool:
        """Whether the eval has a sealed part on which today's champion is yet to be scored."""
        now = (len(self.rounds), self.champion, self.eval_version)
        is_seen = any((look.after_round, look.champion, look.eval_version) == now for look in self.looks[-1:])
        return bool(self.eval and self.eval.sealed) and not is_seen

    def baseline_on(self, version: int) -> float | None:
        return self.baseline if version == self.eval_version else self.earlier_evals[version - 1].baseline

    def standing(self, number: int, version: int | None = None) -> Standing | None:
        """A kept round's results, or with 0 the base model's, on a version of the eval: by default today's.

        None if it was never scored on that version.
        """
        version = version or self.eval_version
        baseline = self.baseline_on(version)
        if baseline is None:
            return None

        def found(score: float, baseline_scores: str, scores: str) -> Standing:
            return Standing(
                round=number, baseline=baseline, score=score, baseline_scores=baseline_scores, scores=scores
            )

        rounds = [result for result in self.rounds if result.eval_version == version]
        if rounds and not number:
            return found(baseline, rounds[-1].baseline_scores, rounds[-1].baseline_scores)
        for result in rounds:
            if result.round == number and result.adapter and result.scores and result.score is not None:
                return found(result.score, result.baseline_scores, result.scores)
            opponent_score = result.figures.get("gate", {}).get("champion_score")
            if result.parent == number and result.champion_scores and opponent_score is not None:
                return found(opponent_score, result.baseline_scores, result.champion_scores)
        start = self.evals[version - 1].start if self.eval else None
        if start and not number:
            return found(start.baseline, start.baseline_scores, start.baseline_scores)
        return start if start and start.round == number else None

    def lineage(self, number: int) -> list[int]:
        """The rounds whose training is in round `number`'s adapter, oldest first."""
        found = []
        while number:
            found.append(number)
            number = self.rounds[number - 1].parent
        return found[::-1]

    def undone(self) -> set[int]:
        """The kept rounds whose training is not in the champion."""
        return {result.round for result in self.rounds if result.adapter} - set(self.lineage(self.champion))

    def score_means(self) -> dict[str, float | None]:
        """The keys of the saved scores that it names, each with their mean if it has that too."""
        means: dict[str, float | None] = {}
        for result in self.rounds:
            means.setdefault(result.baseline_scores, None)
            if result.champion_scores:
                means[result.champion_scores] = result.figures.get("gate", {}).get("champion_score")
        if self.rounds:
            means[self.rounds[-1].baseline_scores] = self.baseline_on(self.rounds[-1].eval_version)
        for start in (pin.start for pin in self.evals if pin.start):
            means |= {start.baseline_scores: start.baseline, start.scores: start.score}
        for look in self.looks:
            means |= {look.baseline_scores: look.baseline, look.scores: look.score}
        return means | {result.scores: result.score for result in self.rounds if result.scores}

    def owed_a_retry(self) -> list[Round]:
        """Rounds that were not kept, and whose documents have had only one try."""
        retried = {one.reading.retry_of for one in self.rounds if one.reading}
        return [
            one
            for one in self.rounds
            if one.outcome != "kept" and one.round not in retried and one.reading and one.reading.retry_of is None
        ]


class DamagedLedgerError(HandicateError):
    """A ledger that cannot be read, or that contradicts itself."""

    def __init__(self, place: str, cause: str) -> None:
        self.problem = f"damaged: {cause}. Mend that, or restore it from a backup. No adapter has been deleted."
        super().__init__(f"{place}: {self.problem}")


def parse_ledger(data: bytes, place: str) -> Ledger:
    """Read a ledger of any format so far, and see that it is consistent."""
    try:
        document = json.loads(data)
        if document["format"] > FORMAT:
            raise HandicateError(f"{place}: format {document['format']} is from a newer Handicate. Upgrade to open it.")
        ledger = Ledger.model_validate({key: value for key, value in document.items() if key not in RETIRED_FIELDS})
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise DamagedLedgerError(place, f"{field!r:.80} is not as Handicate writes it") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise DamagedLedgerError(place, "it is not a whole Handicate ledger") from None
    for cause in _contradictions(ledger):
        raise DamagedLedgerError(place, cause)
    return ledger


def _contradictions(ledger: Ledger) -> Iterator[str]:
    kept = {0}
    for number, result in enumerate(ledger.rounds, 1):
        if result.round != number:
            yield f"round {result.round} stands where round {number} should"
        if result.parent not in kept:
            yield f"the parent of round {number} is {result.parent}, which is not an earlier kept round"
        if bool(result.adapter) != (result.outcome == "kept"):
            yield f"round {number} is {result.outcome}, but has {'an' if result.adapter else 'no'} adapter"
        if result.adapter and (result.score is None or result.delta is None):
            yield f"round {number} is kept, but has no score"
        if result.adapter:
            kept.add(number)
    if ledger.champion not in kept:
        yield f"the champion is {ledger.champion}, which is not a kept round"
    for rollback in ledger.rollbacks:
        if rollback.to not in kept:
            yield f"a rollback goes to {rollback.to}, which is not a kept round"

    if ledger.rounds and (ledger.policy is None or ledger.eval is None or ledger.baseline is None):
        yield "it has rounds, but lacks its policy, its eval or its baseline"
    versions = [pin.version for pin in ledger.evals]
    used = {result.eval_version for result in ledger.rounds} | {look.eval_version for look in ledger.looks}
    if versions != list(range(1, len(versions) + 1)) or not used <= set(versions):
        yield "the versions of its eval do not add up"

    files = [ledger.replay, ledger.study.file if ledger.study else None, *(pin.file for pin in ledger.evals)]
    files += [name for result in ledger.rounds for name in (result.adapter, result.signatures)]
    for name in files:
        if name is not None and not re.fullmatch("[0-9a-f]{64}", name):
            yield f"{name!r:.80} is not a SHA-256 hash"
