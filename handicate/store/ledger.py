"""The ledger: a run's only source of truth. It holds figures and hashes, and no training text."""

import json

from pydantic import ValidationError

from handicate.errors import HandicateError
from handicate.evaluation.audit import Audit
from handicate.evaluation.sealed import Look
from handicate.records import CurriculumState, Cursor, Curves, Decision, Figures, Reading, Record

FORMAT = 3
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


class EvalPin(Record):
    digest: str
    items: int
    file: str
    sealed: float = 0.0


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


class Rollback(Record):
    after_round: int
    to: int


class Ledger(Record):
    format: int = FORMAT
    policy: PolicyPin | None = None
    judge_revisions: dict[str, str | None] = {}
    eval: EvalPin | None = None
    baseline: float | None = None
    champion: int = 0
    rounds: tuple[Round, ...] = ()
    rollbacks: tuple[Rollback, ...] = ()
    cursor: Cursor | None = None
    exhausted: bool = False
    replay: str | None = None
    curriculum: dict[str, CurriculumState] = {}
    """Of `prompts` and of `scenarios`."""
    looks: tuple[Look, ...] = ()
    """Each time that the eval's sealed part was scored."""
    audit: Audit | None = None
    fence: int = 0
    lease: Lease | None = None

    @property
    def champion_round(self) -> Round | None:
        return self.rounds[self.champion - 1] if self.champion else None

    def lineage(self, number: int) -> list[int]:
        """The rounds whose training is in round `number`'s adapter, oldest first."""
        found = []
        while number:
            found.append(number)
            number = self.rounds[number - 1].parent
        return found[::-1]

    def owed_a_retry(self) -> list[Round]:
        """Rounds that were not kept, and whose documents have had only one try."""
        retried = {one.reading.retry_of for one in self.rounds if one.reading}
        return [
            one
            for one in self.rounds
            if one.outcome != "kept" and one.round not in retried and one.reading and one.reading.retry_of is None
        ]


def parse_ledger(data: bytes, place: str) -> Ledger:
    try:
        document = json.loads(data)
        if document["format"] > FORMAT:
            raise HandicateError(f"{place}: format {document['format']} is from a newer Handicate. Upgrade to open it.")
        return Ledger.model_validate({key: value for key, value in document.items() if key not in RETIRED_FIELDS})
    except (ValueError, KeyError, TypeError, ValidationError):
        raise HandicateError(f"{place}: damaged, or not a Handicate ledger. Restore it from a backup.") from None
