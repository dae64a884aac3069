"""Cutting blocks to size, at the best places that each kind of block has."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise

from handicate.data.blocks import Block, Kind
from handicate.text import sentence_starts

GAP = "\n\n"
Cuts = Callable[[str], Iterable[int]]
"""The places where a text may be cut."""


def _after(pattern: str) -> Cuts:
    compiled = re.compile(pattern)
    return lambda text: (match.end() for match in compiled.finditer(text))


def _sentences(text: str) -> Iterator[int]:
    """A sentence that opens a line takes the line's indentation with it."""
    previous = 0
    for start in sentence_starts(text):
        line = text.rfind("\n", previous, start) + 1
        yield line if line and text[line:start].isspace() else start
        previous = start


_LINES = _after(r"\n")
_WORDS = _after(r" +")
_PARAGRAPHS = _after(r"\n(?:[ \t]*\n)+")
_BEST_CUTS: dict[Kind, Sequence[Cuts]] = {
    "prose": (_sentences, _LINES, _WORDS),
    "list": (
        _after(r"\n(?=[-*+] |\d+[.)] )"),
        _PARAGRAPHS,
        _after(r"\n(?= +(?:[-*+]|\d+[.)]) )"),
        _sentences,
        _LINES,
        _WORDS,
    ),
    "table": (_LINES, _WORDS),
    "code": (_after(r"\n\n+(?=\S)"), _after(r"\n\n+(?=(?: {1,4}|\t)\S)"), _PARAGRAPHS, _LINES, _WORDS),
}
_FENCED = re.compile(r"( {0,3}(`{3,}|~{3,}).*\n)((?s:.*?))(?:\n {0,3}\2[`~]*)?")


def _split(text: str, cuts: Cuts) -> Iterator[str]:
    return (text[start:end] for start, end in pairwise(chain([0], cuts(text), [len(text)])))


def _atoms(text: str, limit: int, ways: Sequence[Cuts]) -> Iterator[str]:
    """Parts that fit, and make up the text. A worse way to cut is used only on a part that is still too long."""
    if len(text.rstrip()) <= limit:
        yield text
    elif not ways:
        yield from (text[start : start + limit] for start in range(0, len(text), limit))
    else:
        for part in _split(text, ways[0]):
            yield from _atoms(part, limit, ways[1:])


def _cut(text: str, limit: int, ways: Sequence[Cuts]) -> Iterator[str]:
    piece = ""
    for atom in _atoms(text, limit, ways):
        if len(piece) + len(atom.rstrip()) > limit:
            yield piece.rstrip()
            piece = ""
        piece += atom
    yield piece.rstrip()


def _frame(block: Block) -> tuple[str, str, str]:
    """What must open each piece of a block, what is to be cut, and what must close each piece."""
    if block.kind == "table":
        header, rule, rows = [*block.text.split("\n", 2), ""][:3]
        short_rule = re.sub("-{4,}", "---", rule)
        return f"{header}\n{short_rule}\n", rows, ""
    fenced = _FENCED.fullmatch(block.text) if block.kind == "code" else None
    return (fenced[1], fenced[3], f"\n{fenced[2]}") if fenced else ("", block.text, "")


def pieces(block: Block, limit: int) -> Iterator[Block]:
    """The block in pieces of at most `limit` characters. Each has the table's header, or the code's fences."""
    if len(block.text) <= limit:
        yield block
        return
    opening, body, closing = _frame(block)
    room = limit - len(opening) - len(closing)
    if room < limit / 4 or not body.strip():
        opening, body, closing, room = "", block.text, "", limit
    for piece in _cut(body, room, _BEST_CUTS[block.kind]):
        if piece:
            yield Block(block.kind, opening + piece.lstrip("\n") + closing)


def chunks(blocks: Iterable[Block], limit: int) -> Iterator[tuple[Block, ...]]:
    """Runs of blocks that have at most `limit` characters when they are joined."""
    chunk: list[Block] = []
    length = 0
    for block in blocks:
        for piece in pieces(block, limit):
            if length + len(piece.text) > limit:
                yield tuple(chunk)
                chunk = []
                length = 0
            chunk.append(piece)
            length += len(piece.text) + len(GAP)
    if chunk:
        yield tuple(chunk)


def passages(blocks: Sequence[Block], at_least: int) -> list[str]:
    """Runs of whole sentences, lists, tables and code, each just long enough. A short tail joins the run before it."""
    runs: list[str] = []
    length = at_least
    for part in _whole_parts(blocks):
        if runs and (length < at_least or runs[-1].rstrip().endswith(":")):
            runs[-1] += part
            length += 1 + len(part.strip())
        else:
            runs.append(part)
            length = len(part.strip())
    if len(runs) > 1 and length < at_least / 2:
        runs[-2:] = [runs[-2] + runs[-1]]
    return [run.rstrip() for run in runs]


def _whole_parts(blocks: Sequence[Block]) -> Iterator[str]:
    """What no passage may cut, each with the space that follows it."""
    for block in blocks:
        text = block.text + GAP
        yield from _split(text, _sentences) if block.kind == "prose" else [text]
