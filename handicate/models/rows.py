"""The unit of training, in token ids."""

from typing import NamedTuple


class Row(NamedTuple):
    """A context, and the target tokens that the model is to predict after it."""

    context: list[int]
    target: list[int]

    @property
    def inputs(self) -> list[int]:
        """The tokens that the model reads. The last target token is only predicted."""
        return self.context + self.target[:-1]
