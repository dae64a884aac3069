"""Choosing a round's documents from the corpus."""

import math
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from handicate.config.schema import CorpusConfig, CurateConfig
from handicate.data.contamination import EvalGuard
from handicate.data.documents import Document, documents_in
from handicate.data.shingles import Shingles
from handicate.data.texts import Text, Texts
from handicate.data.usage import Usage
from handicate.errors import InputError
from handicate.records import Cursor, Figures, Passage, Reading

LOOKAHEAD_ROUNDS = 20
"""A corpus with this many rounds' worth left is not a small one, and is read no further to find out."""
BATCH = 32
"""Chunks that go through a stage together. One at a time is a third slower, as the stages share the CPU's caches."""


@dataclass(frozen=True)
class Selection:
    """The documents chosen for a round, and what the ledger records about them."""

    documents: list[Document]
    reading: Reading
    cursor: Cursor | None = None
    """Where the next round starts. None leaves the ledger's cursor as it is."""
    signatures: list[str] = field(default_factory=list)
    funnel: Figures = field(default_factory=dict)
    """How many chunks were read, and how many were dropped for each reason."""

    def passages(self, at_least: int) -> list[Passage]:
        return [passage for document in self.documents for passage in document.passages(at_least)]

    @property
    def texts(self) -> list[str]:
        return [document.text for document in self.documents]


class Checked(NamedTuple):
    """What a corpus holds."""

    documents: int | None
    """None for one on the Hub or S3."""
    skipped: dict[str, str]


class _Chunk(NamedTuple):
    """A document, with the cursor just after it."""

    document: Document
    cursor: Cursor


class _Screened(NamedTuple):
    """A chunk that has been through the filters."""

    chunk: _Chunk
    fault: str | None
    signature: str | None
    """None if the chunk has a fault or is a near-duplicate."""


class _Kept(NamedTuple):
    """A chunk that passed the filters, with the funnel as it stood just after it."""

    chunk: _Chunk
    signature: str
    funnel: Figures


class _Lookahead:
    """Rows of text that can be sized up before they are taken."""

    def __init__(self, rows: Iterator[Text]) -> None:
        self._rows = rows
        self._waiting: deque[Text] = deque()

    def __iter__(self) -> Iterator[Text]:
        while True:
            row = self._waiting.popleft() if self._waiting else next(self._rows, None)
            if row is None:
                return
            yield row

    def holds(self, count: int, curate: CurateConfig) -> bool:
        """Whether so many chunks are left, going by length alone. Filtering them all would multiply a round's cost."""
        while count > 0:
            row = next(self._rows, None)
            if row is None:
                return False
            self._waiting.append(row)
            if len(row.text) >= curate.min_chars:
                count -= math.ceil(len(row.text) / curate.chunk_chars)
        return True


class Corpus:
    """A source of text, read as documents: chunks that are prose, new, and free of eval questions."""

    def __init__(self, config: CorpusConfig, curate: CurateConfig, guard: EvalGuard) -> None:
        self._source = Texts(config)
        self._curate = curate
        self._guard = guard

    @property
    def skipped(self) -> dict[str, str]:
        """The files that could not be read so far, each with the reason."""
        return self._source.skipped

    def check(self) -> Checked:
        """Read a local corpus through and count its documents. Of one on the Hub or S3, read the first."""
        total = 0
        usage = Usage(self._source)
        with closing(self._chunks(None)) as found:
            for document, _ in found:
                total += 1
                if not self._source.is_local:
                    return Checked(None, self.skipped)
                if document.source not in usage.used:
                    usage.add(document, self._fault(document, document.shingles()))
        if not usage.used:
            dropped = usage.dropped()
            raise InputError(
                f"{self._source.address}: no usable document. {self._source.some_skipped()}"
                f"{dropped['low_quality']} are too short (curate.min_chars) or not prose, "
                f"and {dropped['contaminated']} carry an eval question."
            )
        return Checked(total, usage.skipped())

    def next(self, cursor: Cursor | None, seen: Iterable[str], rounds_left: int) -> Selection:
        """New documents: `curate.documents` of them, or an even share of what a small corpus has left."""
        start = self._source.resume(cursor)
        rounds = max(1, min(rounds_left, LOOKAHEAD_ROUNDS))
        share = self._take_share(start, seen, rounds)
        documents = [kept.chunk.document for kept in share]
        reading = Reading(start=start, documents=tuple(document.id for document in documents))
        if not share:
            return Selection([], reading)
        return Selection(
            documents,
            reading,
            cursor=share[-1].chunk.cursor,
            signatures=[kept.signature for kept in share],
            funnel=share[-1].funnel,
        )

    def again(self, number: int, reading: Reading) -> Selection:
        """The documents that round `number` read, as far as the corpus still has them."""
        wanted = set(reading.documents)
        documents = []
        with closing(self._chunks(reading.start)) as found:
            for document, _ in found:
                if document.id in wanted:
                    wanted.remove(document.id)
                    documents.append(document)
                if not wanted:
                    break
        ids = tuple(document.id for document in documents)
        return Selection(documents, Reading(start=reading.start, documents=ids, retry_of=number))

    def _take_share(self, start: Cursor, seen: Iterable[str], rounds: int) -> list[_Kept]:
        """One round's documents, reading just far enough to know whether the corpus can fill `rounds` rounds."""
        wanted = self._curate.documents
        funnel = Counter({"read": 0, "low_quality": 0, "contaminated": 0, "duplicates": 0})
        kept: list[_Kept] = []
        with closing(self._source.texts(start)) as source:
            rows = _Lookahead(source)
            for chunk, fault, signature in self._screen(self._cut(rows, start), seen):
                funnel["read"] += 1
                if signature is None:
                    funnel[fault or "duplicates"] += 1
                    continue
                kept.append(_Kept(chunk, signature, dict(funnel)))
                if len(kept) == wanted * rounds:
                    return kept[:wanted]
                if len(kept) == wanted and rows.holds(wanted * (rounds - 1), self._curate):
                    return kept
        even_share = math.ceil(len(kept) / rounds)
        return kept[:even_share]

    def _cut(self, rows: Iterable[Text], start: Cursor) -> Iterator[_Chunk]:
        """Each chunk from `start` on."""
        for text, title, source, cursor in rows:
            already_read = start.chunk if cursor.row == start.row else 0
            numbered = enumerate(documents_in(text, self._curate.chunk_chars, title, source), 1)
            for number, document in islice(numbered, already_read, None):
                yield _Chunk(document, cursor.model_copy(update={"chunk": number}))

    def _chunks(self, start: Cursor | None) -> Generator[_Chunk]:
        start = self._source.resume(start)
        with closing(self._source.texts(start)) as rows:
            yield from self._cut(rows, start)

    def _fault(self, document: Document, shingles: Shingles) -> str | None:
        return document.fault(shingles, self._curate.min_chars, self._guard)

    def _screen(self, found: Iterator[_Chunk], seen: Iterable[str]) -> Iterator[_Screened]:
        """Put the chunks through the filters and the deduplicator, a batch at a time."""
        from handicate.data.dedup import Deduplicator  # `handicate check` need not wait for numpy

        unique = Deduplicator(seen)
        batch_size = min(BATCH, self._curate.documents)
        while batch := list(islice(found, batch_size)):
            shingled = [chunk.document.shingles() for chunk in batch]
            faults = [self._fault(chunk.document, text) for chunk, text in zip(batch, shingled, strict=True)]
            signatures = [None if fault else unique.admit(text) for text, fault in zip(shingled, faults, strict=True)]
            yield from map(_Screened, batch, faults, signatures)
