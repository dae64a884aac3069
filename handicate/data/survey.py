"""Reading a corpus from end to end, as passages. A round does so to see what is new, changed or gone."""

from collections.abc import Generator
from contextlib import closing, suppress
from itertools import accumulate
from typing import NamedTuple

from handicate.config.schema import CorpusConfig, CurateConfig
from handicate.data.contamination import EvalGuard
from handicate.data.documents import Document, documents_in
from handicate.data.files import File, ending, is_packed, open_bytes, size
from handicate.data.formats.convert import CONVERTED, markdown_of
from handicate.data.texts import Texts
from handicate.data.usage import Usage
from handicate.errors import InputError
from handicate.records import Figures, Passage

MAX_BYTES = 32 << 20
"""A corpus with more text is read once, as a stream. This also bounds what a store remembers of passages."""


class Survey(NamedTuple):
    """Every usable passage of a corpus, in order."""

    passages: list[Passage]
    funnel: Figures
    """How many chunks were read, and how many were dropped for each reason."""
    skipped: dict[str, str]
    """Each file that gave no passage, with the reason."""
    unreadable: list[str]
    """Those of them that could not be read at all."""


def can_survey(config: CorpusConfig) -> bool:
    """Whether the corpus is made of files, and small enough to read in every round."""
    texts = Texts(config)
    return not texts.is_hub and all(total <= MAX_BYTES for total in accumulate(map(_text_bytes, texts.files)))


def _text_bytes(file: File) -> int:
    """A PDF counts by its text and not its pictures, and a gzip file by what it unpacks to."""
    with suppress(InputError, UnicodeDecodeError):  # reading it will say what is wrong
        if ending(file) in CONVERTED:
            return len(markdown_of(file))
        if is_packed(file):
            with open_bytes(file) as stream:
                return len(stream.read(MAX_BYTES + 1))
        return size(file)
    return 0


def survey(config: CorpusConfig, curate: CurateConfig, guard: EvalGuard) -> Survey:
    """Read the corpus as it is now."""
    texts = Texts(config)
    read = 0
    usage = Usage(texts)
    found: dict[str, Passage] = {}
    for document, fault in screened(texts, curate, guard):
        read += 1
        usage.add(document, fault)
        if not fault:
            for passage in document.passages(curate.passage_chars):
                found.setdefault(passage.id, passage)
    return Survey(list(found.values()), {"read": read, **usage.dropped()}, usage.skipped(), list(texts.skipped))


def screened(texts: Texts, curate: CurateConfig, guard: EvalGuard) -> Generator[tuple[Document, str | None]]:
    """Each document, with its fault if it has one. Duplicates are looked for within the corpus, so no edit is one."""
    from handicate.data.dedup import Deduplicator  # `handicate check` need not wait for numpy

    unique = Deduplicator()
    with closing(texts.texts()) as read:
        for text in read:
            for document in documents_in(text.text, curate.chunk_chars, text.title, text.source):
                shingles = document.shingles()
                fault = document.fault(shingles, curate.min_chars, guard)
                yield document, fault or (None if unique.admit(shingles) else "duplicates")
