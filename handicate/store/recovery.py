"""A ledger that does not match the files beside it, as when an older one was restored or a hash was mistyped."""

from collections.abc import Sequence

from handicate.errors import HandicateError
from handicate.progress import log
from handicate.store import contents
from handicate.store.store import LEDGER, DamagedError, ReplayItem, Store
from handicate.store.study import Studied
from handicate.store.writer import Writer


def reconcile(writer: Writer) -> None:
    """Before a round: take up the files that the ledger has lost track of, and speak of unknown adapters."""
    _adopt_replay(writer)
    _adopt_study(writer)
    store = writer.store
    ledger = store.ledger()
    check_adapters(store)
    unknown = contents.unnamed(ledger, "adapters", store.files.names("adapters"))
    # A round that was killed while it published has left one, and will name it.
    is_resuming = bool(store.files.names(contents.scratch(len(ledger.rounds) + 1)))
    if unknown and not is_resuming:
        log.warning(
            "%s holds %s, which the ledger does not name. If an older ledger was restored, that is a later round's "
            "adapter, and PEFT loads it as it is. It stays until you run `handicate clean`.",
            store.root,
            _listed(unknown),
        )


def check_adapters(store: Store) -> None:
    """Stop if the ledger lacks an adapter while the store has one too many, since they may well be the same."""
    ledger = store.ledger()
    present = store.files.names("adapters")
    unknown = contents.unnamed(ledger, "adapters", present)
    lacking = [result for result in ledger.rounds if result.adapter and result.adapter not in present]
    if unknown and lacking:
        raise HandicateError(
            f"{store.root}/{LEDGER}: round {lacking[0].round} names the adapter {lacking[0].adapter}, which is "
            f"missing, while nothing names {_listed(unknown)}. No adapter was deleted. "
            "Put the right hash in the ledger, or move what it does not name out of the store."
        )


def _adopt_replay(writer: Writer) -> None:
    """Each round replaces the buffer, so an older ledger names one that is gone. The newer one holds its rounds too."""
    store = writer.store
    ledger = store.ledger()
    present = store.files.names("replay")
    others = contents.unnamed(ledger, "replay", present)
    if ledger.replay is None or f"{ledger.replay}.jsonl" in present or len(others) != 1:
        return
    try:
        items = store.get("replay", contents.hash_in(others[0]), ReplayItem)
    except DamagedError:
        return
    known = [item for item in items if item.round <= len(ledger.rounds)]
    writer.update(replay=writer.put("replay", known))
    log.info("The ledger's replay buffer is gone, so the one that the store holds takes its place.")


def _adopt_study(writer: Writer) -> None:
    """The same goes for the passages' state, of which the rounds that the ledger knows are taken."""
    store = writer.store
    ledger = store.ledger()
    present = store.files.names("study")
    others = contents.unnamed(ledger, "study", present)
    if not (ledger.study and ledger.study.file) or f"{ledger.study.file}.jsonl" in present or len(others) != 1:
        return
    try:
        state = store.get("study", contents.hash_in(others[0]), Studied)
    except DamagedError:
        return
    known = [entry for entry in state if 0 < entry.learned_in <= len(ledger.rounds)]
    writer.update(study=ledger.study.model_copy(update={"file": writer.put("study", known)}))
    log.info("The ledger's record of passages is gone, so the one that the store holds takes its place.")


def _listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
