"""Checking a store against its ledger, and against "weighted, not stored". It takes no lease and writes nothing."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from handicate.evaluation.statistics import summarise
from handicate.records import EvalItem, Record
from handicate.store import contents
from handicate.store.bucket import PROBE
from handicate.store.ledger import Ledger
from handicate.store.store import ADAPTER_FILES, LEDGER, DamagedError, Store

_HOUSEKEEPING = (LEDGER, PROBE, ".swap.lock", ".writer.lock")
_DEMO_INPUTS = ("demo/corpus.jsonl", "demo/eval.jsonl", "demo/handicate.yaml")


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
        ledger = store.ledger()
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
    return Verification(passed=not findings, checked=len(checks), in_progress=coming, findings=findings)


def _checks(store: Store, ledger: Ledger) -> Iterator[tuple[str, Callable[[], object]]]:
    yield LEDGER, partial(_check_lineage, store, ledger)
    if ledger.eval:
        yield f"eval/{ledger.eval.file}.jsonl", partial(store.eval_items, ledger)
    for pin in ledger.earlier_evals:
        yield f"eval/{pin.file}.jsonl", partial(store.get, "eval", pin.file, EvalItem)
    if ledger.replay:
        yield f"replay/{ledger.replay}.jsonl", partial(store.replay, ledger)
    for one in ledger.rounds:
        if one.adapter:
            yield f"adapters/{one.adapter}", partial(store.adapter, one.adapter)
        if one.signatures:
            yield f"seen/{one.signatures}.jsonl", partial(store.get, "seen", one.signatures, str)
    for key, mean in _score_keys(ledger).items():
        yield f"scores/{key}.json", partial(_check_scores, store, key, mean)


def _check_lineage(store: Store, ledger: Ledger) -> None:
    kept = {0}
    for number, one in enumerate(ledger.rounds, 1):
        if one.round != number or one.parent not in kept or bool(one.adapter) != (one.outcome == "kept"):
            raise DamagedError(store, LEDGER)
        if one.adapter:
            kept.add(number)
    if ledger.champion not in kept:
        raise DamagedError(store, LEDGER)


def _score_keys(ledger: Ledger) -> dict[str, float | None]:
    """The saved scores that the ledger names, with their mean where it has that too."""
    keys = [key for one in ledger.rounds for key in (one.baseline_scores, one.champion_scores) if key]
    means: dict[str, float | None] = dict.fromkeys(keys)
    if ledger.rounds:
        means[ledger.rounds[-1].baseline_scores] = ledger.baseline_on(ledger.rounds[-1].eval_version)
    for start in (pin.start for pin in ledger.evals if pin.start):
        means |= {start.baseline_scores: start.baseline, start.scores: start.score}
    for look in ledger.looks:
        means |= {look.baseline_scores: look.baseline, look.scores: look.score}
    return means | {one.scores: one.score for one in ledger.rounds if one.scores}


def _check_scores(store: Store, key: str, mean: float | None) -> None:
    """Their key is a hash of how they were made, not of what they hold."""
    scores = store.scores(key)
    if not scores or (mean is not None and not math.isclose(summarise(scores)["score"], mean, abs_tol=1e-9)):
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
                yield Finding(path=name if key in named else path, kind="leftover", problem=problem)
        elif name not in (*_HOUSEKEEPING, *_DEMO_INPUTS) and not (key and _belongs(name, path)):
            problem = "not a part of the run, so Handicate will never delete it. Move it out of the store."
            yield Finding(path=name if key else path, kind="unknown", problem=problem)


def _belongs(name: str, path: str) -> bool:
    return name in ([f"{path}/{file}" for file in ADAPTER_FILES] if path.startswith("adapters/") else [path])
