"""What a store may hold, by name. Sweeping deletes the rest of what Handicate wrote, and `verify` lists it."""

import re
from collections.abc import Collection

from handicate.store.folder import PARTIAL
from handicate.store.ledger import Ledger
from handicate.store.store import scratch

_HASH = "[0-9a-f]{64}"
_BY_HASH = re.compile(rf"adapters/{_HASH}|(eval|replay|seen)/{_HASH}\.jsonl|scores/{_HASH}\.json")
_PARTIAL = re.compile(rf"(ledger\.json|(adapters|eval|replay|scores|seen)/.+)\.\w+{re.escape(PARTIAL)}")
_SCRATCH = re.compile(r"scratch/round-(\d+)")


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


def stale(ledger: Ledger, names: Collection[str], keep_scratch: Collection[int]) -> list[str]:
    """Which of a store's names to delete. Only those that Handicate makes: whatever else someone put there stays."""
    named, coming = hashes(ledger), len(ledger.rounds) + 1
    # The ledger names a round's scores only when the round is published.
    under_way = coming in keep_scratch and any(name.startswith(f"{scratch(coming)}/") for name in names)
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
        elif (key := hash_in(whole)) and key not in named and not (under_way and whole.startswith("scores/")):
            found.add(whole)
        elif is_partial(name):
            found.add(name)
    return sorted(found)
