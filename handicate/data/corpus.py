"""Choosing a round's documents from the corpus."""

import math
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

from handicate.config.schema import CorpusConfig, CurateConfig
from handicate.data.chunking import chunks, is_prose
from handicate.data.contamination import EvalGuard
from handicate.data.readers import Column
from handicate.data.sources import Source
from handicate.errors import InputError
from handicate.records import Cursor, Figures, Reading, digest

LOOKAHEAD_ROUNDS = 20
"""A corpus with this many rounds' worth left is not a small one, and is read no further to find out."""
TEXT = Column(("text", "content", "document", "body"), "corpus.text_column")


@dataclass(frozen=True)
class Selection:
    texts: list[str]
    reading: Reading
    cursor: Cursor | None = None
    """Where the next round starts. None leaves the ledger's cursor as it is."""
    signatures: list[str] = field(default_factory=list)
    funnel: Figures = field(default_factory=dict)


def document_id(text: str) -> str:
    return digest(text)[:16]


class Corpus:
    def __init__(self, config: CorpusConfig, curate: CurateConfig, guard: EvalGuard) -> None:
        self._column = TEXT.renamed(config.text_column)
        self._source = Source(config, [self._column], "corpus.source")
        self._curate, self._guard = curate, guard

    def _chunks(self, start: Cursor | None) -> Generator[tuple[str, Cursor]]:
        """Each chunk, with the cursor just after it."""
        start = self._source.resume(start)
        with closing(self._source.read(start)) as rows:
            for cursor, row in rows:
                if not any(name in row.cells for name in self._column.names):
                    raise row.missing(self._column)
                pieces = enumerate(chunks(row.text(self._column) or "", self._curate.chunk_chars), 1)
                for after, text in islice(pieces, start.chunk if cursor.row == start.row else 0, None):
                    yield text, cursor.model_copy(update={"chunk": after})

    def _fault(self, text: str) -> str | None:
        if not is_prose(text, self._curate.min_chars):
            return "low_quality"
        return "contaminated" if self._guard.carries(text) else None

    def check(self) -> int | None:
        """Read a local corpus through and count its documents. Of one on the Hub or S3, read the first."""
        with closing(self._chunks(None)) as found:
            faults: Counter[str | None] = Counter()
            for text, _ in found:
                faults[None if None in faults else self._fault(text)] += 1
                if not self._source.is_local:
                    return None
        if None not in faults:
            raise InputError(
                f"{self._source.address}: no usable document. {faults['low_quality']} are too short "
                f"(curate.min_chars) or not prose, and {faults['contaminated']} carry an eval question."
            )
        return faults.total()

    def next(self, cursor: Cursor | None, seen: Iterable[str], rounds_left: int) -> Selection:
        """New documents: `curate.documents` of them, or an even share of what a small corpus has left."""
        from handicate.data.dedup import Deduplicator  # scipy takes too long to import for `handicate check`

        start, unique = self._source.resume(cursor), Deduplicator(seen)
        rounds = max(1, min(rounds_left, LOOKAHEAD_ROUNDS))
        funnel = Counter({"read": 0, "low_quality": 0, "contaminated": 0, "duplicates": 0})
        kept: list[tuple[str, str, Cursor, Figures]] = []
        with closing(self._chunks(start)) as found:
            for text, after in found:
                funnel["read"] += 1
                if fault := self._fault(text):
                    funnel[fault] += 1
                elif signature := unique.admit(text):
                    kept.append((text, signature, after, dict(funnel)))
                    if len(kept) == self._curate.documents * rounds:
                        break
                else:
                    funnel["duplicates"] += 1
        kept = kept[: math.ceil(len(kept) / rounds)]
        texts = [text for text, *_ in kept]
        reading = Reading(start=start, documents=tuple(map(document_id, texts)))
        if not kept:
            return Selection([], reading)
        return Selection(texts, reading, kept[-1][2], [signature for _, signature, *_ in kept], kept[-1][3])

    def again(self, number: int, reading: Reading) -> Selection:
        """The documents that round `number` read, as far as the corpus still has them."""
        wanted, texts = set(reading.documents), []
        with closing(self._chunks(reading.start)) as found:
            for text, _ in found:
                if document_id(text) in wanted:
                    wanted.remove(document_id(text))
                    texts.append(text)
                if not wanted:
                    break
        return Selection(texts, Reading(start=reading.start, documents=tuple(map(document_id, texts)), retry_of=number))
