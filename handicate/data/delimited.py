"""Cutting the lines of a CSV or TSV file into cells."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import count


class Records:
    """The cells of each record, for a file whose header has `width` of them.

    A spreadsheet quotes a cell that has a line break, but most programs that write TSV quote nothing. So in TSV, a line
    whose quotes do not pair up is taken as it stands, if it and the next are both whole rows.
    """

    def __init__(self, lines: Iterator[str], delimiter: str, width: int) -> None:
        self.lines_read = 0
        self._source = lines
        self._ahead: deque[str] = deque()
        self._delimiter = delimiter
        self._width = width
        self._reader = self._quoted(iter(self._next_line, ""))

    def __iter__(self) -> Iterator[list[str]]:
        while self._peek(0):
            if self._has_stray_quote():
                yield self._next_line().rstrip("\r\n").split("\t")
            else:
                yield next(self._reader)

    def _quoted(self, lines: Iterator[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self._delimiter, strict=True, skipinitialspace=True)

    def _peek(self, index: int) -> str:
        """A line that is yet to be read, or nothing past the end."""
        while len(self._ahead) <= index:
            self._ahead.append(next(self._source, ""))
        return self._ahead[index]

    def _next_line(self) -> str:
        self._peek(0)
        self.lines_read += 1
        return self._ahead.popleft()

    def _has_stray_quote(self) -> bool:
        line = self._peek(0)
        if self._delimiter != "\t" or '"' not in line or self._width < 2 or not self._is_whole_row(line):
            return False
        try:
            return len(next(self._quoted(iter([line])))) < self._width  # two of them in one row
        except csv.Error:
            following = next(filter(lambda later: not later.isspace(), map(self._peek, count(1))))
            return not following or self._is_whole_row(following)

    def _is_whole_row(self, line: str) -> bool:
        return line.count("\t") == self._width - 1
