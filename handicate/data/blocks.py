"""Reading Markdown as sections of blocks, each as it was written. Plain text is a section of paragraphs."""

import re
from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any, Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from handicate.data.formats.markup import from_html
from handicate.data.formats.refusal import Refused
from handicate.data.statements import plain_line

Kind = Literal["prose", "list", "table", "code"]
SLAB_CHARS = 200_000
"""A long document is parsed so much at a time, as the parser needs a hundred times the text's memory."""
_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
_KINDS: dict[str, Kind] = {
    "bullet_list_open": "list",
    "ordered_list_open": "list",
    "table_open": "table",
    "fence": "code",
    "code_block": "code",
}
_MAY_BE_MARKUP = re.compile(r"\n(?:[ \t#>*+=`~|<:\[_-]|\d+[.)])")
_PARAGRAPH = re.compile(r".+(?:\n.+)*")
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n((?:#.*\n|\s*\n)*+[\w\"'.-]+ *[:=](?s:.{0,20000}?))\n\1[ \t]*(?:\n|\Z)"
)
_TITLE = re.compile(r"""^title *[:=] *["']?([^>|\s].*?)["']?[ \t]*$""", re.MULTILINE)
_ADMONITION_MARK = re.compile(r"^:::+ ?\w*$\n?", re.MULTILINE)
_LINK = re.compile(
    r"(?P<code>``.{1,500}?``|`[^`]{1,500}`)|</?a(?:\s[^<>]*)?>|<!--[^<>]*-->"
    r"|(?<![\w\]])(?P<image>!)?\[(?P<text>(?:[^\[\]]|\[[^\[\]]*\]){0,300}+)\]"
    r"(?:\((?:[^()\s]|\([^()\s]*\))*+(?:\s\"[^\"]*\")?\)|\[(?P<label>[^\[\]]*)\])"
)


class Block(NamedTuple):
    """A paragraph, a list, a table or a block of code."""

    kind: Kind
    text: str

    @property
    def is_fenced(self) -> bool:
        return self.kind == "code" and self.text.lstrip().startswith(("```", "~~~"))


class Heading(NamedTuple):
    """A heading, with no markup in its text."""

    level: int
    text: str

    def __str__(self) -> str:
        return f"{'#' * self.level} {self.text}"


class Section(NamedTuple):
    """The blocks under one heading."""

    headings: tuple[Heading, ...]
    """From the outermost to its own."""
    blocks: Iterator[Block]
    """They must be read before the next section is."""


def sections(document: str) -> Iterator[Section]:
    """The document's sections, in order. Of its front matter, only the title is kept."""
    document = document.replace("\r\n", "\n").replace("\r", "\n")
    document = document.replace("\xa0", " ")  # editors and wikis scatter no-break spaces
    for headings, pairs in groupby(_headed_blocks(document), key=lambda pair: pair[0]):
        yield Section(headings, (block for _, block in pairs))


def _headed_blocks(document: str) -> Iterator[tuple[tuple[Heading, ...], Block]]:
    headings: tuple[Heading, ...] = ()
    front_matter = _FRONT_MATTER.match(document)
    if front_matter:
        document = document[front_matter.end() :]
        headings = tuple(Heading(1, title) for title in _TITLE.findall(front_matter[2])[:1])
    is_bare = False
    for part in chain(_parts(document), [Heading(0, "")]):
        if isinstance(part, Heading):
            if is_bare and headings[-1].level >= part.level:  # with nothing under it, it may be a comment in code
                yield headings[:-1], Block("prose", str(headings[-1]))
            headings = (*(outer for outer in headings if outer.level < part.level), part)
            is_bare = True
        elif part.text.strip():
            is_bare = False
            yield headings, part


def _parts(document: str) -> Iterator[Heading | Block]:
    if "|" not in document and "[" not in document and not _MAY_BE_MARKUP.search("\n" + document):
        yield from (Block("prose", match[0].rstrip()) for match in _PARAGRAPH.finditer(document))  # many times faster
        return
    environment: dict[str, Any] = {"references": {}}
    for token, source, inline in _top_level(document, environment):
        if token.type == "heading_open":
            yield Heading(int(token.tag[1]), plain_line(_without_links(inline, environment["references"])))
        elif token.type == "html_block":
            yield from _from_html(source)
        elif token.type in ("fence", "code_block"):
            yield Block("code", source)
        elif token.type != "hr":
            text = _without_links(_ADMONITION_MARK.sub("", source), environment["references"])
            yield Block(_KINDS.get(token.type, "prose"), text.strip("\n"))


def _top_level(document: str, environment: dict[str, Any]) -> Iterator[tuple[Token, str, str]]:
    """Each outermost block: its first token, its source, and its content if it is a heading."""
    start = 0
    opening = ""
    while start < len(document):
        end = document.find("\n", start + SLAB_CHARS) + 1 or len(document)
        slab = opening + document[start:end]
        lines = slab.split("\n")
        tokens = _PARSER.parse(slab, environment)
        found = [(index, token, token.map) for index, token in enumerate(tokens) if token.level == 0 and token.map]
        opening = ""
        if end < len(document) and len(found) > 1:  # the last block may go on past the slab, so it opens the next
            _, _, (first, _) = found.pop()
            end -= len("\n".join(lines[first:]))
        elif found:
            _, token, (first, last) = found[0]
            opening = _opening_of_rest(token, lines[first:last]) if last == len(lines) - 1 else ""
        for index, token, (first, last) in found:
            inline = tokens[index + 1].content if token.type == "heading_open" else ""
            yield token, "\n".join(lines[first:last]).rstrip(), inline
        start = end


def _opening_of_rest(token: Token, lines: list[str]) -> str:
    """What the rest of a block that is longer than a slab needs before it: a table's header, or an open fence."""
    if token.type == "table_open":
        return f"{lines[0]}\n{lines[1]}\n"
    is_open = token.type == "fence" and not lines[-1].lstrip().startswith(token.markup)
    return f"{lines[0]}\n" if is_open else ""


def _from_html(source: str) -> Iterator[Heading | Block]:
    try:
        text = from_html(source)
    except (Refused, RecursionError):
        text = source
    if re.search(r"^ {0,3}<", text, re.MULTILINE):  # what is left is text that only looks like a tag
        yield Block("prose", text)
    else:
        yield from _parts(text)


def _without_links(text: str, references: dict[str, Any]) -> str:
    """The text with each link's words alone, and with no images, anchors or comments."""

    def shown(match: re.Match[str]) -> str:
        if match["text"] is None:
            return match["code"] or ""
        if match["label"] is not None and normalizeReference(match["label"] or match["text"]) not in references:
            return match[0]
        return "" if match["image"] else _LINK.sub(shown, match["text"])

    return _LINK.sub(shown, text)
