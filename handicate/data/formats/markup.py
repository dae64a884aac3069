"""HTML and MDX as Markdown. Word and reStructuredText go by way of HTML."""

import io
import re
import warnings
import zipfile
from typing import Any

from handicate.data.formats.code import fenced
from handicate.data.formats.refusal import Refused

MAX_TAGS = 400_000
"""Opening and closing ones together. A parser's time and memory go by these, more than by bytes."""
MAX_XML_BYTES = 32 << 20
_NOT_CONTENT = (
    "title, script, style, noscript, template, nav, svg, img, button, select, iframe, [hidden], [role=navigation], "
    "[role=search], body > footer, a.headerlink, a.hash-link, a.anchor, td.linenos, span.linenos, .mw-editsection"
)
_LANGUAGE = re.compile(r"(?:language|highlight)-(\w+)")
_WORD_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='List Number'] => ol > li:fresh
p[style-name='Code'] => pre:separator('\\n')
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
"""
_MDX = re.compile(
    r"(?P<code>^[ \t]*(?P<fence>`{3,}|~{3,})(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)|`[^`\n]+`)"
    r"|(?:\A|(?<=\n\n)|(?<=---\n))(?:import|export) .*(?:\n.+)*"
    r"|\{/\*(?s:.{0,2000}?)\*/\}"
    r"""|</?[A-Z][\w.]*+(?:[^<>{}"]|"[^"\n]*"|\{(?:[^{}]|\{[^{}]*+\})*+\}){0,2000}+>""",
    re.MULTILINE,
)


def _check_tags(count: int) -> None:
    if count > MAX_TAGS:
        raise Refused(f"has over {MAX_TAGS:,} tags. Split it.")


def from_html_file(data: bytes) -> str:
    """A page is in the encoding that it declares, and else in UTF-8."""
    from bs4.dammit import EncodingDetector

    data, marked = EncodingDetector.strip_byte_order_mark(data)
    encoding = marked or EncodingDetector.find_declared_encoding(data, is_html=True) or "utf-8"
    return from_html(data.decode("cp1252" if encoding == "iso-8859-1" else encoding))  # as browsers read it


def from_html(page: str) -> str:
    """The page's content, without its menus, scripts, images and the targets of its links."""
    from bs4 import BeautifulSoup, UnusualUsageWarning
    from markdownify import ATX, MarkdownConverter

    class Converter(MarkdownConverter):
        def convert_pre(self, el: Any, text: str, parent_tags: Any) -> str:
            language = _LANGUAGE.search(" ".join(name for tag in (el, *el("code")) for name in tag.get("class", ())))
            block = fenced(text, language[1] if language else "")
            return f"\n\n{block}\n\n" if block else ""

        def convert_td(self, el: Any, text: str, parent_tags: Any) -> str:
            return str(super().convert_td(el, " ".join(text.replace("|", r"\|").split()), parent_tags))  # type: ignore[misc]

        convert_th = convert_td

    _check_tags(page.count("<"))
    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        soup = BeautifulSoup(page, "lxml")
    title = " ".join(soup.title.get_text().split()) if soup.title else ""
    for tag in soup.select(_NOT_CONTENT):
        tag.decompose()
    for table in soup.select("table:has(pre, table, h1, h2, h3)"):  # these lay out a page, and hold no data
        for cell in [table, *(tag for tag in table(["tr", "td", "th"]) if tag.find_parent("table") is table)]:
            cell["data-layout"] = ""
    for tag in soup.select("[data-layout], dl, dt, dd"):
        tag.name = "div"
    for tag in soup.select("span.literal, tt"):
        tag.name = "code"
    content = soup.select_one("main, [role=main]") or soup
    converter = Converter(
        heading_style=ATX,
        bullets="-",
        strip=["a", "b", "i", "em", "strong"],
        escape_underscores=False,
        escape_asterisks=False,
        table_infer_header=True,
        sup_symbol="<sup>",
        sub_symbol="<sub>",
    )
    text = converter.convert_soup(content).strip()
    return f"# {title}\n\n{text}" if title and text and not content.find("h1") else text


def from_docx(data: bytes) -> str:
    import mammoth

    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Refused("has a password, or is in the old .doc format. Save it as .docx, with no password.")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        if sum(part.file_size for part in parts) > MAX_XML_BYTES:
            raise Refused(f"its text unpacks to over {MAX_XML_BYTES >> 20} MiB. Split it.")
        # Asked for all of a part, zipfile would unpack past the size that the archive states.
        _check_tags(sum(archive.open(part).read(MAX_XML_BYTES).count(b"<") for part in parts))
    converted = mammoth.convert_to_html(io.BytesIO(data), style_map=_WORD_STYLES, convert_image=lambda image: [])
    return from_html(converted.value)


def from_rst(data: bytes) -> str:
    from handicate.data.formats.rst import html_of

    return from_html(html_of(data.decode("utf-8-sig")))


def from_mdx(text: str) -> str:
    """The Markdown, without its imports, its comments and the tags of its components."""
    return _MDX.sub(lambda match: match["code"] or "", text)
