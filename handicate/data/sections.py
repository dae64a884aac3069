"""Cutting a document at its Markdown headings, into blocks that can be read alone."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_PARSER = MarkdownIt("commonmark").enable("table")
_LINK_TAG = re.compile(r"</?a[\s>]")


class Section(NamedTuple):
    """The text under one heading."""

    headings: tuple[str, ...]
    """From the outermost to its own."""
    text: str
    """Its paragraphs, list items, table rows and code blocks, with a blank line after each."""


def sections(document: str) -> list[Section]:
    """The document's sections, in order. Plain text is one section with no heading."""
    grouped = groupby(_headed_blocks(document), key=lambda pair: pair[0])
    return [Section(headings, "\n\n".join(block for _, block in pairs)) for headings, pairs in grouped]


def _headed_blocks(document: str) -> Iterator[tuple[tuple[str, ...], str]]:
    headings: dict[str, str] = {}
    for node in SyntaxTreeNode(_PARSER.parse(document)).children:
        if node.type == "heading":
            headings = {tag: text for tag, text in headings.items() if tag < node.tag}
            headings[node.tag] = _plain(node)
        else:
            yield from ((tuple(headings.values()), block) for block in _blocks(node) if block.strip())


def _blocks(node: SyntaxTreeNode) -> Iterator[str]:
    if node.type == "inline":
        yield _plain(node)
    elif node.type == "table":
        yield from _table_rows(node)
    elif node.type in ("fence", "code_block", "html_block"):
        yield node.content.strip()
    else:
        for child in node.children:
            yield from _blocks(child)


def _table_rows(table: SyntaxTreeNode) -> Iterator[str]:
    """Each row with its columns' names, which it would otherwise be parted from."""
    names, *rows = [[_plain(cell) for cell in row.children] for part in table.children for row in part.children]
    for row in rows:
        yield "; ".join(f"{name}: {cell}" if name else cell for name, cell in zip(names, row, strict=True) if cell)


def _plain(node: SyntaxTreeNode) -> str:
    """The text without emphasis or the targets of links. Code keeps its backticks."""
    if node.type == "code_inline":
        return f"`{node.content}`"
    if node.type in ("softbreak", "hardbreak"):
        return " "
    if node.type == "html_inline" and _LINK_TAG.match(node.content):
        return ""
    if node.children:
        return "".join(map(_plain, node.children))
    return node.content
