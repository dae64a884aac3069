"""Choosing a round's documents from the corpus."""

import math
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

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
    """The documents chosen for a round, and what the ledger records about them."""

    texts: list[str]
    reading: Reading
    cursor: Cursor | None = None
    """Where the next round starts. None leaves the ledger's cursor as it is."""
    signatures: list[str] = field(default_factory=list)
    funnel: Figures = field(default_factory=dict)
    """How many chunks were read, and how many were dropped for each reason."""


def document_id(text: str) -> str:
    return digest(text)[:16]


class _Text(NamedTuple):
    """A row of the corpus, or a chunk of one, with its place."""

    text: str
    cursor: Cursor


class _Screened(NamedTuple):
    """A chunk that has been through the filters."""

    chunk: _Text
    fault: str | None
    signature: str | None
    """None if the chunk has a fault or is a near-duplicate."""


class _Document(NamedTuple):
    """A chunk that passed the filters, with the funnel as it stood just after it."""

    chunk: _Text
    signature: str
    funnel: Figures


class _Lookahead:
    """Rows of text that can be sized up before they are taken."""

    def __init__(self, rows: Iterator[_Text]) -> None:
        self._rows = rows
        self._waiting: deque[_Text] = deque()

    def __iter__(self) -> Iterator[_Text]:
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
        self._column = TEXT.renamed(config.text_column)
        self._source = Source(config, [self._column], "corpus.source")
        self._curate = curate
        self._guard = guard

    def check(self) -> int | None:
        """Read a local corpus through and count its documents. Of one on the Hub or S3, read the first."""
        total = 0
        faults: Counter[str] = Counter()
        has_usable = False
        with closing(self._chunks(None)) as found:
            for chunk in found:
                total += 1
                if not has_usable:
                    fault = self._fault(Shingles(chunk.text))
                    if fault is None:
                        has_usable = True
                    else:
                        faults[fault] += 1
                if not self._source.is_local:
                    return None
        if not has_usable:
            raise InputError(
                f"{self._source.address}: no usable document. {faults['low_quality']} are too short "
                f"(curate.min_chars) or not prose, and {faults['contaminated']} carry an eval question."
            )
        return total

    def next(self, cursor: Cursor | None, seen: Iterable[str], rounds_left: int) -> Selection:
        """New documents: `curate.documents` of them, or an even share of what a small corpus has left."""
        start = self._source.resume(cursor)
        rounds = max(1, min(rounds_left, LOOKAHEAD_ROUNDS))
        documents = self._take_share(start, seen, rounds)
        texts = [document.chunk.text for document in documents]
        reading = Reading(start=start, documents=tuple(map(document_id, texts)))
        if not documents:
            return Selection([], reading)
        return Selection(
            texts,
            reading,
            cursor=documents[-1].chunk.cursor,
            signatures=[document.signature for document in documents],
            funnel=documents[-1].funnel,
        )

    def again(self, number: int, reading: Reading) -> Selection:
        """The documents that round `number` read, as far as the corpus still has them."""
        wanted = set(reading.documents)
        texts = []
        with closing(self._chunks(reading.start)) as found:
            for text, _ in found:
                if document_id(text) in wanted:
                    wanted.remove(document_id(text))
                    texts.append(text)
                if not wanted:
                    break
        ids = tuple(map(document_id, texts))
        return Selection(texts, Reading(start=reading.start, documents=ids, retry_of=number))

    def _take_share(self, start: Cursor, seen: Iterable[str], rounds: int) -> list[_Document]:
        """One round's documents, reading just far enough to know whether the corpus can fill `rounds` rounds."""
        wanted = self._curate.documents
        funnel = Counter({"read": 0, "low_quality": 0, "contaminated": 0, "duplicates": 0})
        kept: list[_Document] = []
        with closing(self._rows(start)) as source:
            rows = _Lookahead(source)
            for chunk, fault, signature in self._screen(self._cut(rows, start), seen):
                funnel["read"] += 1
                if signature is None:
                    funnel[fault or "duplicates"] += 1
                    continue
                kept.append(_Document(chunk, signature, dict(funnel)))
                if len(kept) == wanted * rounds:
                    return kept[:wanted]
                if len(kept) == wanted and rows.holds(wanted * (rounds - 1), self._curate):
                    return kept
        even_share = math.ceil(len(kept) / rounds)
        return kept[:even_share]

    def _rows(self, start: Cursor) -> Generator[_Text]:
        with closing(self._source.read(start)) as rows:
            for cursor, row in rows:
                if not any(name in row.cells for name in self._column.names):
                    raise row.missing(self._column)
                yield _Text(row.text(self._column) or "", cursor)

    def _cut(self, rows: Iterable[_Text], start: Cursor) -> Iterator[_Text]:
        """Each chunk from `start` on, with the cursor just after it."""
        for whole, cursor in rows:
            already_read = start.chunk if cursor.row == start.row else 0
            numbered = enumerate(chunks(whole, self._curate.chunk_chars), 1)
            for number, text in islice(numbered, already_read, None):
                yield _Text(text, cursor.model_copy(update={"chunk": number}))

    def _chunks(self, start: Cursor | None) -> Generator[_Text]:
        start = self._source.resume(start)
        with closing(self._rows(start)) as rows:
            yield from self._cut(rows, start)

    def _fault(self, text: Shingles) -> str | None:
        """Why a chunk cannot be used, as the funnel names it."""
        if not is_prose(text, self._curate.min_chars):
            return "low_quality"
        return "contaminated" if self._guard.carries(text) else None

    def _screen(self, found: Iterator[_Text], seen: Iterable[str]) -> Iterator[_Screened]:
        """Put the chunks through the filters and the deduplicator, a batch at a time."""
        from handicate.data.dedup import Deduplicator  # `handicate check` need not wait for numpy

        unique = Deduplicator(seen)
        batch_size = min(BATCH, self._curate.documents)
        while batch := list(islice(found, batch_size)):
            shingled = [Shingles(chunk.text) for chunk in batch]
            faults = list(map(self._fault, shingled))
            signatures = [None if fault else unique.admit(text) for text, fault in zip(shingled, faults, strict=True)]
            yield from map(_Screened, batch, faults, signatures)
