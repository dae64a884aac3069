"""What a piece of Markdown says, as sentences without markup that can each be read alone."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from handicate.text import sentences

_PARSER = MarkdownIt("commonmark").enable("table")
_MAY_BE_MARKUP = re.compile(r"[*_\[<&\\|]|``|^(?:[\s#>+~=-]|\d+[.)])", re.MULTILINE)
_LINE_BREAK = re.compile(r"(?<!\n)\n(?!\n)")


def statements(markdown: str) -> list[str]:
    """The sentences of paragraphs, list items and code, and a table's rows with their columns' names."""
    if not _MAY_BE_MARKUP.search(markdown):
        return sentences(_LINE_BREAK.sub(" ", markdown))
    return list(_statements(SyntaxTreeNode(_PARSER.parse(markdown))))


def plain_line(markdown: str) -> str:
    return _plain(SyntaxTreeNode(_PARSER.parseInline(markdown))).strip()


def _statements(node: SyntaxTreeNode) -> Iterator[str]:
    if node.type == "inline":
        yield from sentences(_plain(node))
    elif node.type == "table":
        yield from filter(None, _table_rows(node))
    elif node.type in ("fence", "code_block", "html_block"):
        yield from sentences(node.content)
    else:
        for child in node.children:
            yield from _statements(child)


def _table_rows(table: SyntaxTreeNode) -> Iterator[str]:
    names, *rows = [[_plain(cell) for cell in row.children] for part in table.children for row in part.children]
    if not rows:
        yield "; ".join(filter(None, names))
    for row in rows:
        yield "; ".join(f"{name}: {cell}" if name else cell for name, cell in zip(names, row, strict=True) if cell)


def _plain(node: SyntaxTreeNode) -> str:
    """The text without emphasis or the targets of links. Code keeps its backticks."""
    if node.type == "code_inline":
        return f"`{node.content}`"
    if node.type in ("softbreak", "hardbreak"):
        return " "
    if node.children or node.is_root:
        return "".join(map(_plain, node.children))
    return node.content
