"""The text of a PDF, without its running heads, and with its bookmarks as headings."""

import io
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from handicate.data.formats.refusal import Refused

MAX_PAGES = 5000
MAX_PAGE_BYTES = 4 << 20
"""Of drawing instructions, unpacked. A page of text has some 20 kB."""
MAX_DRAWN_BYTES = 64 << 20
MAX_CHARS = 32 << 20
EDGE_LINES = 2
"""So many lines at the top and at the foot of a page may be a running head or a page number."""
SHORT_LINE = 0.8
_PAGE_NUMBER = re.compile(r"^\d{1,5}\b|\b\d{1,5}$|(?<=[Pp]age )\d{1,5}|(?<=^- )\d{1,5}(?= -$)")
_BROKEN_WORD = re.compile(r"\b([^\W\d]+)-\n([^\W\d]+)")
_BULLET = re.compile("^[\u2022\u25cf\u25e6\u25aa\uf0b7\uf0a7] *")
_NO_TITLE = re.compile(r"untitled|^Microsoft |\.\w{2,4}$|^\(?(?:anonymous|unspecified)\)?$", re.IGNORECASE)


def from_pdf(data: bytes) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each flaw that it has worked around
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise Refused("has a password. Save a copy without one.")
    _check_size(reader)
    pages = _without_running_heads([_lines(page.extract_text()) for page in reader.pages])
    if not any(pages):
        raise Refused("has no text, so it is probably a scan. Run OCR on it, for example with ocrmypdf.")
    for depth, title, number in _bookmarks(reader, reader.outline, 2):
        _mark_heading(pages[number], title, depth)
    text = _mended(_in_paragraphs([line for page in pages for line in page]))
    if len(text) > MAX_CHARS:
        raise Refused(f"has over {MAX_CHARS:,} characters. Split it.")
    title = " ".join(str((reader.metadata and reader.metadata.title) or "").split())
    return f"# {title}\n\n{text}" if title and not _NO_TITLE.search(title) else text


def _check_size(reader: Any) -> None:
    if len(reader.pages) > MAX_PAGES:
        raise Refused(f"has over {MAX_PAGES:,} pages. Split it.")
    total = 0
    for number, page in enumerate(reader.pages, 1):
        contents = page.get_contents()
        drawn = (0 if contents is None else len(contents.get_data())) + _form_bytes(page, set())
        total += drawn
        if drawn > MAX_PAGE_BYTES:
            raise Refused(f"page {number} unpacks to over {MAX_PAGE_BYTES >> 20} MiB. Save the file without it.")
        if total > MAX_DRAWN_BYTES:
            raise Refused(f"its pages unpack to over {MAX_DRAWN_BYTES >> 20} MiB. Split it.")


def _form_bytes(holder: Any, seen: set[int]) -> int:
    """The size of the forms, which are drawings that a page or another form includes."""
    resources = holder["/Resources"] if "/Resources" in holder else {}  # noqa: SIM401 (`get` resolves no reference)
    included = resources["/XObject"] if "/XObject" in resources else {}  # noqa: SIM401
    total = 0
    for form in (included[name] for name in included):
        if form.get("/Subtype") == "/Form" and id(form) not in seen:
            seen.add(id(form))
            total += len(form.get_data()) + _form_bytes(form, seen)
    return total


def _lines(text: str) -> list[str]:
    """A page's lines, with ligatures spelled out, and with nothing that Markdown would take for a heading or code."""
    text = re.sub("[\ufb00-\ufb06]", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = re.sub("[\0\ud800-\udfff]", "", text)
    lines = [_BULLET.sub("- ", line.rstrip()) for line in text.strip().splitlines()]
    return [re.sub(r"^(\s*)(#|```|~~~)", r"\1\\\2", line) for line in lines]


def _without_running_heads(pages: list[list[str]]) -> list[list[str]]:
    """Drop the lines at a page's edge that most pages have, and those that differ only by the page's number."""
    edges = [
        {
            place: _shapes(page[place], number)
            for place in [*range(len(page))[:EDGE_LINES], *range(len(page))[-EDGE_LINES:]]
        }
        for number, page in enumerate(pages)
    ]
    counts = Counter(shape for edge in edges for shape in set().union(*edge.values()))
    most = max(2, len(pages) / 2)
    running = {(line, offset) for (line, offset), count in counts.items() if count > (most if offset is None else 1)}
    cleaned = []
    for page, edge in zip(pages, edges, strict=True):
        body = [line for place, line in enumerate(page) if running.isdisjoint(edge.get(place, ()))]
        cleaned.append(body or page)  # on a page with nothing else, those lines are its text
    return cleaned


def _shapes(line: str, page: int) -> set[tuple[str, int | None]]:
    """The line itself, and the line less each number that could be the page's, with how far that is from `page`."""
    numbers = [] if line.endswith(".") else _PAGE_NUMBER.finditer(line)
    numbered = {(line[: number.start()] + line[number.end() :], int(number[0]) - page) for number in numbers}
    return {(line, None), *numbered}


def _in_paragraphs(lines: list[str]) -> str:
    """A PDF marks no paragraphs. One ends where a sentence does, in a list or on a line that stops short."""
    full = sorted(map(len, lines))[len(lines) * 3 // 4]
    text = []
    is_in_list = False
    for line, following in pairwise([*lines, ""]):
        is_in_list = is_in_list or line.startswith("- ")
        stops = line.endswith((".", "!", "?")) and (is_in_list or len(line) < SHORT_LINE * full)
        ends = stops and following[:1].isupper()
        is_in_list = is_in_list and not ends
        text.append(line + "\n" * ends)
    return "\n".join(text)


def _bookmarks(reader: Any, outline: list[Any], depth: int) -> Iterator[tuple[int, str, int]]:
    """Each bookmark's depth, title and page."""
    for entry in outline:
        if isinstance(entry, list):
            yield from _bookmarks(reader, entry, depth + 1)
        elif (number := reader.get_destination_page_number(entry)) is not None:
            yield min(depth, 6), " ".join(str(entry.title).split()), number


def _mark_heading(page: list[str], title: str, depth: int) -> None:
    for place, line in enumerate(page):
        if title and title in (" ".join(line.split()), " ".join(line.split()).lstrip("0123456789. ")):
            page[place] = f"\n{'#' * depth} {title}\n"
            return


def _mended(text: str) -> str:
    """Join words that a hyphen splits over two lines. The rest of the text shows whether the hyphen is the word's."""
    known = set(re.findall(r"\w+(?:-\w+)*", text.lower()))
    broken = _BROKEN_WORD.findall(text.lower())
    is_hyphenated = sum(head + tail in known for head, tail in broken) > sum("-".join(pair) in known for pair in broken)

    def whole(match: re.Match[str]) -> str:
        joined = match[1] + match[2]
        compound = f"{match[1]}-{match[2]}"
        if compound.lower() in known or match[2][0].isupper():
            return compound
        return joined if is_hyphenated or joined.lower() in known else compound

    return _BROKEN_WORD.sub(whole, text)
