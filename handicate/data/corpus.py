"""Choosing a round's documents from the corpus."""

import math
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

from handicate.config.schema import CorpusConfig, CurateConfig
from handicate.data.chunking import chunks, is_prose
from handicate.data.contamination import EvalGuard
from handicate.data.readers import Column
from handicate.data.shingles import Shingles
from handicate.data.sources import Source
from handicate.errors import InputError
from handicate.records import Cursor, Figures, Reading, digest

LOOKAHEAD_ROUNDS = 20
"""A corpus with this many rounds' worth left is not a small one, and is read no further to find out."""
BATCH = 32
"""Chunks that go through a stage together. One at a time is a third slower, as the stages share the CPU's caches."""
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


class _Lookahead:
    """Rows of text that can be sized up before they are taken."""

    def __init__(self, rows: Iterator[tuple[str, Cursor]]) -> None:
        self._rows = rows
        self._waiting: deque[tuple[str, Cursor]] = deque()

    def __iter__(self) -> Iterator[tuple[str, Cursor]]:
        while row := self._waiting.popleft() if self._waiting else next(self._rows, None):
            yield row

    def holds(self, count: int, curate: CurateConfig) -> bool:
        """Whether so many chunks are left, going by length alone. Filtering them all would multiply a round's cost."""
        while count > 0 and (row := next(self._rows, None)):
            self._waiting.append(row)
            count -= math.ceil(len(row[0]) / curate.chunk_chars) if len(row[0]) >= curate.min_chars else 0
        return count <= 0


class Corpus:
    def __init__(self, config: CorpusConfig, curate: CurateConfig, guard: EvalGuard) -> None:
        self._column = TEXT.renamed(config.text_column)
        self._source = Source(config, [self._column], "corpus.source")
        self._curate, self._guard = curate, guard

    def _texts(self, start: Cursor) -> Generator[tuple[str, Cursor]]:
        with closing(self._source.read(start)) as rows:
            for cursor, row in rows:
                if not any(name in row.cells for name in self._column.names):
                    raise row.missing(self._column)
                yield row.text(self._column) or "", cursor

    def _cut(self, texts: Iterable[tuple[str, Cursor]], start: Cursor) -> Iterator[tuple[str, Cursor]]:
        """Each chunk, with the cursor just after it."""
        for whole, cursor in texts:
            pieces = enumerate(chunks(whole, self._curate.chunk_chars), 1)
            for after, text in islice(pieces, start.chunk if cursor.row == start.row else 0, None):
                yield text, cursor.model_copy(update={"chunk": after})

    def _chunks(self, start: Cursor | None) -> Generator[tuple[str, Cursor]]:
        start = self._source.resume(start)
        with closing(self._texts(start)) as texts:
            yield from self._cut(texts, start)

    def _fault(self, text: Shingles) -> str | None:
        if not is_prose(text, self._curate.min_chars):
            return "low_quality"
        return "contaminated" if self._guard.carries(text) else None

    def _screen(
        self, found: Iterator[tuple[str, Cursor]], seen: Iterable[str]
    ) -> Iterator[tuple[tuple[str, Cursor], str | None, str | None]]:
        """Each chunk with its fault, and its signature if it has no fault and is new."""
        from handicate.data.dedup import Deduplicator  # `handicate check` need not wait for numpy

        unique = Deduplicator(seen)
        while batch := list(islice(found, min(BATCH, self._curate.documents))):
            shingled = [Shingles(text) for text, _ in batch]
            faults = list(map(self._fault, shingled))
            signatures = [None if fault else unique.admit(one) for one, fault in zip(shingled, faults, strict=True)]
            yield from zip(batch, faults, signatures, strict=True)

    def check(self) -> int | None:
        """Read a local corpus through and count its documents. Of one on the Hub or S3, read the first."""
        with closing(self._chunks(None)) as found:
            faults: Counter[str | None] = Counter()
            for text, _ in found:
                faults[None if None in faults else self._fault(Shingles(text))] += 1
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
        start, wanted = self._source.resume(cursor), self._curate.documents
        rounds = max(1, min(rounds_left, LOOKAHEAD_ROUNDS))
        funnel = Counter({"read": 0, "low_quality": 0, "contaminated": 0, "duplicates": 0})
        kept: list[tuple[str, str, Cursor, Figures]] = []
        with closing(self._texts(start)) as source:
            rows = _Lookahead(source)
            for (text, after), fault, signature in self._screen(self._cut(rows, start), seen):
                funnel["read"] += 1
                if signature is None:
                    funnel[fault or "duplicates"] += 1
                    continue
                kept.append((text, signature, after, dict(funnel)))
                if len(kept) == wanted * rounds:
                    break
                if len(kept) == wanted and rows.holds(wanted * (rounds - 1), self._curate):
                    break
            else:
                wanted = math.ceil(len(kept) / rounds)
        kept = kept[:wanted]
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
