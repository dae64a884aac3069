"""Reading a corpus from end to end, as passages. A round does so to see what is new, changed or gone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from handicate.config.schema import CorpusConfig, CurateConfig
from handicate.data.chunking import chunks, is_prose, sentence_runs
from handicate.data.contamination import EvalGuard
from handicate.data.corpus import TEXT, document_id
from handicate.data.readers import Column, read_rows, size
from handicate.data.sections import sections
from handicate.data.shingles import Shingles
from handicate.data.sources import Source
from handicate.records import Figures, Passage

MAX_BYTES = 32 << 20
"""A larger corpus is read once, as a stream. This also bounds what a store remembers of passages."""
MAX_TITLE_CHARS = 120
TITLE = Column(("title",))


class Survey(NamedTuple):
    """Every usable passage of a corpus, in order."""

    passages: list[Passage]
    funnel: Figures
    """How many chunks were read, and how many were dropped for each reason."""


class Document(NamedTuple):
    """A chunk of one section of a row."""

    text: str
    titles: tuple[str, ...] = ()
    source: str = ""

    def passages(self, at_least: int) -> list[Passage]:
        name = document_id(self.text)
        return [
            Passage(sentences=tuple(run), titles=self.titles, source=self.source, document=name)
            for run in sentence_runs(self.text, at_least)
        ]


def can_survey(config: CorpusConfig) -> bool:
    """Whether the corpus is made of files, and small enough to read in every round."""
    source = Source(config, (), "corpus.source")
    return not source.is_hub and sum(map(size, source.files)) <= MAX_BYTES


def survey(config: CorpusConfig, curate: CurateConfig, guard: EvalGuard) -> Survey:
    """Read the corpus as it is now. Duplicates are looked for within it, so no edit is taken for one."""
    from handicate.data.dedup import Deduplicator  # `handicate check` need not wait for numpy

    unique = Deduplicator()
    funnel = Counter({"read": 0, "low_quality": 0, "contaminated": 0, "duplicates": 0})
    found: dict[str, Passage] = {}
    for document in _documents(config, curate.chunk_chars):
        funnel["read"] += 1
        text = Shingles("\n\n".join([*document.titles, document.text]))
        if not is_prose(text, curate.min_chars):
            funnel["low_quality"] += 1
        elif guard.carries(text):
            funnel["contaminated"] += 1
        elif unique.admit(text) is None:
            funnel["duplicates"] += 1
        else:
            for passage in document.passages(curate.passage_chars):
                found.setdefault(passage.id, passage)
    return Survey(list(found.values()), dict(funnel))


def _documents(config: CorpusConfig, limit: int) -> Iterator[Document]:
    column = TEXT.renamed(config.text_column)
    source = Source(config, [column], "corpus.source")
    for file in source.files:
        name = str(file).removeprefix(source.address).lstrip("/")
        for row in read_rows(file, [column]):
            if not any(known in row.cells for known in column.names):
                raise row.missing(column)
            title = row.get(TITLE)
            row_titles = [title.strip()] if isinstance(title, str) and title.isprintable() else []
            yield from documents_in(row.text(column) or "", limit, row_titles, name)


def documents_in(text: str, limit: int, titles: Sequence[str] = (), source: str = "") -> Iterator[Document]:
    """A row's sections, in chunks of at most `limit` characters, each under the row's titles and its own headings."""
    for section in sections(text):
        own_titles = dict.fromkeys(title[:MAX_TITLE_CHARS] for title in [*titles, *section.headings] if title)
        for chunk in chunks(section.text, limit):
            yield Document(chunk, tuple(own_titles), source)
