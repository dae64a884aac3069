"""What a store may hold, by name. Sweeping deletes the rest of what Handicate wrote, and `verify` lists it."""

import re
from collections.abc import Collection

from handicate.store.folder import PARTIAL
from handicate.store.ledger import Ledger

_HASH = "[0-9a-f]{64}"
_BY_HASH = re.compile(rf"adapters/{_HASH}|(eval|replay|seen|study)/{_HASH}\.jsonl|scores/{_HASH}\.json")
_PARTIAL = re.compile(rf"(ledger\.json|(adapters|eval|replay|scores|seen|study)/.+)\.\w+{re.escape(PARTIAL)}")
_SCRATCH = re.compile(r"scratch/round-(\d+)")


def scratch(number: int) -> str:
    """The one folder that holds a round's raw data."""
    return f"scratch/round-{number:04d}"


def hashes(ledger: Ledger) -> set[str]:
    """Every hash in the ledger, whichever field holds it."""
    return set(re.findall(_HASH, ledger.model_dump_json()))


def entry(name: str) -> str:
    """What a file is kept or deleted as part of: an adapter, a round's scratch, or itself."""
    return "/".join(name.split("/")[:2])


def hash_in(name: str) -> str | None:
    """The hash that an entry is named by."""
    return name.partition("/")[2].partition(".")[0] if _BY_HASH.fullmatch(name) else None


def scratch_round(name: str) -> int | None:
    return int(match[1]) if (match := _SCRATCH.fullmatch(name)) else None


def is_partial(name: str) -> bool:
    return _PARTIAL.fullmatch(name) is not None


def unnamed(ledger: Ledger, folder: str, names: Collection[str]) -> list[str]:
    """Of the names in one of the store's folders, the entries that Handicate made and the ledger does not name."""
    named = hashes(ledger)
    entries = [f"{folder}/{name}" for name in names]
    return [name for name in entries if hash_in(name) and hash_in(name) not in named]


def _in_doubt(ledger: Ledger, names: Collection[str]) -> set[str]:
    """The folders that lack a file which the ledger names. One that it does not name may be that very file."""
    needed = {f"eval/{pin.file}.jsonl" for pin in ledger.evals}
    needed |= {f"adapters/{result.adapter}" for result in ledger.rounds if result.adapter}
    needed |= {f"seen/{result.signatures}.jsonl" for result in ledger.rounds if result.signatures}
    if ledger.replay:
        needed.add(f"replay/{ledger.replay}.jsonl")
    if ledger.study and ledger.study.file:
        needed.add(f"study/{ledger.study.file}.jsonl")
    return {name.partition("/")[0] for name in needed - set(map(entry, names))}


def stale(ledger: Ledger, names: Collection[str], keep_scratch: Collection[int], *, adapters: bool) -> list[str]:
    """Which of a store's names to delete. Only those that Handicate makes: whatever else someone put there stays.

    An adapter that the ledger does not name may have been kept by a later ledger, so it goes only with `adapters`.
    """
    named = hashes(ledger)
    coming = len(ledger.rounds) + 1
    # The ledger names a round's scores only when the round is published.
    under_way = coming in keep_scratch and any(name.startswith(f"{scratch(coming)}/") for name in names)
    spared = _in_doubt(ledger, names)
    if under_way:
        spared.add("scores")
    if not adapters:
        spared.add("adapters")
    found = set()
    for name in names:
        whole = entry(name)
        if (number := scratch_round(whole)) is not None:
            if number not in keep_scratch:
                found.add(whole)
            elif name.endswith(PARTIAL):
                found.add(name)
            elif number < coming and name != whole and not (part := name.split("/")[2]).endswith(".json"):
                found.add(f"{whole}/{part}")  # an adapter or a checkpoint, not the raw data that the user keeps
        elif (key := hash_in(whole)) and key not in named and whole.partition("/")[0] not in spared:
            found.add(whole)
        elif is_partial(name):
            found.add(name)
    return sorted(found)
