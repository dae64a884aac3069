"""reStructuredText as HTML. Sphinx's directives and roles, which docutils does not know, keep their text."""

import re
from textwrap import dedent
from typing import Any

from docutils import nodes
from docutils.core import publish_doctree, publish_from_doctree

MAX_NESTING = 5
_SETTINGS = {
    "file_insertion_enabled": False,  # a document must not bring in another file, or a URL
    "raw_enabled": False,
    "_disable_config": True,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "strip_comments": True,
    "syntax_highlight": "none",
    "math_output": "LaTeX",
    "report_level": 5,
    "halt_level": 5,
    "embed_stylesheet": False,
    "initial_header_level": 1,
    "output_encoding": "unicode",
    "traceback": True,
}
_DIRECTIVE = re.compile(
    r"\.\. +(?P<name>[\w:-]+?):: *(?P<argument>.*)(?:\n +:[\w-]+:(?: .*)?$)*(?P<body>(?s:.*))", re.M
)
_ROLE = re.compile(r":[\w:.-]+:`[~!]?([^`]+?)(?: ?<[^<>`]*>)?`")
_CODE = ("code", "code-block", "sourcecode", "doctest", "testcode")
_NO_TEXT = "toctree include literalinclude index raw image highlight currentmodule".split()
_ERROR = 3


def html_of(text: str) -> str:
    return str(publish_from_doctree(_parsed(text, MAX_NESTING), writer="html5", settings_overrides=_SETTINGS))


def _parsed(text: str, depth: int) -> Any:
    """The text's tree, with the source of whatever failed in place of the report on it."""
    tree = publish_doctree(text, settings_overrides=_SETTINGS | {"report_level": _ERROR, "warning_stream": False})
    for role in list(tree.findall(nodes.problematic)):
        role.parent.replace(role, nodes.Text(_ROLE.sub(r"\1", role.astext())))
    for report in list(tree.findall(nodes.system_message)):
        source = report.next_node(nodes.literal_block)
        has_failed = report["level"] >= _ERROR  # what only drew a warning is in the tree already
        report.parent.replace(report, _recovered(source.astext(), depth) if source and has_failed else [])
    for section in list(tree.findall(nodes.section)):
        if "system-messages" in section["classes"]:
            section.parent.remove(section)
    return tree


def _recovered(source: str, depth: int) -> list[Any]:
    """The text of something that docutils could not parse: most often a directive of Sphinx's."""
    directive = _DIRECTIVE.match(source)
    if directive is None or depth == 0:
        return [nodes.literal_block(text=source)]
    name = directive["name"]
    if name in _NO_TEXT or name.startswith("auto"):
        return []
    body = dedent(directive["body"]).strip("\n")
    if name in _CODE:
        return [nodes.literal_block(text=body)]
    opening = [nodes.paragraph(text=f"{name}: {directive['argument']}")] if directive["argument"] else []
    return [*opening, *_parsed(body, depth - 1).children]
