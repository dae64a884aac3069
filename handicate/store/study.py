"""What a store remembers of each passage: hashes and figures, and no text."""

from handicate.records import Record


class Studied(Record):
    """One passage that a round has taken up."""

    id: str
    source: str
    """A hash of its file's name."""
    learned_in: int = 0
    """The first kept round that taught it, or 0."""
    seen_in: int = 0
    """The last round that took it up."""
    setbacks: int = 0
    """How many rounds in a row took it up and were not kept."""
    history: str | None = None
    """Its recall after each kept round, packed as the curriculum packs results."""
