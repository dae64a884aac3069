"""The corpus's passages, as a run would cut them."""

from contextlib import closing
from itertools import islice
from typing import NamedTuple

from handicate.config import Config
from handicate.data.contamination import EvalGuard
from handicate.data.survey import can_survey, screened
from handicate.data.texts import Texts
from handicate.data.usage import Usage
from handicate.errors import InputError

MOST_OF_A_STREAM = 1000
"""So many documents are shown of a corpus that is too large to study, or is on the Hub."""


class Shown(NamedTuple):
    """A passage, with its place."""

    source: str
    titles: tuple[str, ...]
    text: str
    """Below its headings."""


class Passages(NamedTuple):
    """What a corpus gives."""

    passages: list[Shown]
    skipped: dict[str, str]
    dropped: dict[str, int]
    """How many documents were left out, for each reason."""
    is_whole: bool


def passages_of(config: Config, guard: EvalGuard) -> Passages:
    if config.corpus.source is None:
        raise InputError("There are no passages to show, as corpus.source is not set.")
    texts = Texts(config.corpus)
    usage = Usage(texts)
    if not texts.is_hub and not texts.readable:
        return Passages([], texts.skipped, usage.dropped(), is_whole=True)
    is_whole = can_survey(config.corpus)
    found: dict[str, Shown] = {}
    with closing(screened(texts, config.curate, guard)) as documents:
        for document, fault in islice(documents, None if is_whole else MOST_OF_A_STREAM):
            usage.add(document, fault)
            for passage in [] if fault else document.passages(config.curate.passage_chars):
                shown = Shown(texts.shown_name(passage.source), passage.titles, document.under_headings(passage.text))
                found.setdefault(passage.id, shown)
    skipped = usage.skipped() if is_whole else texts.skipped
    return Passages(list(found.values()), skipped, usage.dropped(), is_whole)
