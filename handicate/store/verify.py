"""Checking a store against its ledger, and against "weighted, not stored". It takes no lease and writes nothing."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from handicate.records import ADAPTER_FILES, EvalItem, Record
from handicate.store import contents
from handicate.store.bucket import PROBE
from handicate.store.ledger import DamagedLedgerError, Ledger
from handicate.store.store import LEDGER, DamagedError, Store

_HOUSEKEEPING = (LEDGER, PROBE, ".swap.lock", ".writer.lock")
_DEMO_INPUTS = (
    "demo/handicate.yaml",
    "demo/eval.jsonl",
    "demo/handbook/operations.md",
    "demo/handbook/support.md",
    "demo/corpus.jsonl",  # of earlier releases
)


class Finding(Record):
    path: str
    kind: Literal["damaged", "raw_data", "leftover", "unknown"]
    problem: str


class Verification(Record):
    passed: bool
    checked: int
    """How many files were read: the ledger, and those it names. An adapter counts as one."""
    in_progress: int | None
    """The round that a writer holds the lease for. Its files are no finding."""
    findings: list[Finding]


def verify(store: Store) -> Verification:
    while True:
        try:
            ledger = store.ledger()
        except DamagedLedgerError as error:
            finding = Finding(path=LEDGER, kind="damaged", problem=error.problem)
            return Verification(passed=False, checked=1, in_progress=None, findings=[finding])
        result = _verify(store, ledger)
        after = store.ledger()
        # A round that is published meanwhile replaces files that the earlier ledger named.
        if result.passed or (after.fence, contents.hashes(after)) == (ledger.fence, contents.hashes(ledger)):
            return result


def _verify(store: Store, ledger: Ledger) -> Verification:
    checks = dict(_checks(store, ledger))
    findings = []
    for path, check in checks.items():
        try:
            check()
        except DamagedError as error:
            findings.append(Finding(path=path, kind="damaged", problem=error.problem))
    busy = ledger.lease is not None and ledger.lease.expires > time.time()
    findings += {one.path: one for one in _not_allowed(ledger, store.files.walk(), busy)}.values()
    coming = len(ledger.rounds) + 1 if busy else None
    return Verification(passed=not findings, checked=1 + len(checks), in_progress=coming, findings=findings)


def _checks(store: Store, ledger: Ledger) -> Iterator[tuple[str, Callable[[], object]]]:
    if ledger.eval:
        yield f"eval/{ledger.eval.file}.jsonl", partial(store.eval_items, ledger)
    for pin in ledger.earlier_evals:
        yield f"eval/{pin.file}.jsonl", partial(store.get, "eval", pin.file, EvalItem)
    if ledger.replay:
        yield f"replay/{ledger.replay}.jsonl", partial(store.replay, ledger)
    if ledger.study and ledger.study.file:
        yield f"study/{ledger.study.file}.jsonl", partial(store.study, ledger)
    for one in ledger.rounds:
        if one.adapter:
            yield f"adapters/{one.adapter}", partial(store.adapter, one.adapter)
        if one.signatures:
            yield f"seen/{one.signatures}.jsonl", partial(store.get, "seen", one.signatures, str)
    for key, mean in ledger.score_means().items():
        yield f"scores/{key}.json", partial(_check_scores, store, key, mean)


def _check_scores(store: Store, key: str, mean: float | None) -> None:
    if store.sound_scores(key, mean) is None:
        raise DamagedError(store, f"scores/{key}.json")


def _not_allowed(ledger: Ledger, names: list[str], busy: bool) -> Iterator[Finding]:
    named, coming = contents.hashes(ledger), len(ledger.rounds) + 1
    for name in names:
        path = contents.entry(name)
        key, number = contents.hash_in(path), contents.scratch_round(path)
        if number is not None:
            if number < coming:
                problem = "raw data of a finished round. `handicate clean` deletes it."
                yield Finding(path=path, kind="raw_data", problem=problem)
            elif not (busy and number == coming):
                problem = "raw data of an unfinished round. Resume the run, or delete it with `handicate clean`."
                yield Finding(path=path, kind="raw_data", problem=problem)
        elif contents.is_partial(name) or (key and key not in named):
            if not busy:
                problem = "the ledger does not name it. `handicate clean` deletes it."
                if path.startswith("adapters/") and key not in named:
                    problem += " If an older ledger was restored, this is a later round's adapter: copy it out first."
                yield Finding(path=name if key in named else path, kind="leftover", problem=problem)
        elif name not in (*_HOUSEKEEPING, *_DEMO_INPUTS) and not (key and _belongs(name, path)):
            problem = "not a part of the run, so Handicate will never delete it. Move it out of the store."
            yield Finding(path=name if key else path, kind="unknown", problem=problem)


def _belongs(name: str, path: str) -> bool:
    return name in ([f"{path}/{file}" for file in ADAPTER_FILES] if path.startswith("adapters/") else [path])
