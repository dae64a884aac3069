"""Which kinds of file are documents, and the Markdown of each."""

from collections.abc import Callable

import xxhash
from cachetools import LRUCache

from handicate.data.files import File, ending, whole_bytes, whole_text
from handicate.data.formats import code, markup, pdf
from handicate.data.formats.refusal import Refused
from handicate.errors import InputError, first_line

MAX_BYTES = {".pdf": 256 << 20, ".docx": 256 << 20, ".rst": 2 << 20}
MAX_OTHER_BYTES = 32 << 20
PLAIN = (".txt", ".md", ".markdown")
_CONVERTERS: dict[str, Callable[[bytes], str]] = {
    ".pdf": pdf.from_pdf,
    ".docx": markup.from_docx,
    ".html": markup.from_html_file,
    ".htm": markup.from_html_file,
    ".xhtml": markup.from_html_file,
    ".rst": markup.from_rst,
}
CONVERTED = tuple(_CONVERTERS)
DOCUMENTS = (*PLAIN, ".mdx", *CONVERTED, *code.LANGUAGES)

_converted: LRUCache[str, str] = LRUCache(maxsize=64 << 20, getsizeof=len)
"""Every round reads the corpus again, and a PDF takes far longer to convert than to hash."""


def markdown_of(path: File) -> str:
    """The text of a document, with its structure marked as in Markdown."""
    kind = ending(path)
    if kind in PLAIN:
        return whole_text(path)
    try:
        if kind == ".mdx":
            return markup.from_mdx(whole_text(path, MAX_OTHER_BYTES))
        if kind in code.LANGUAGES:
            return code.from_source(whole_text(path, MAX_OTHER_BYTES), code.LANGUAGES[kind])
        return _convert(path, kind)
    except Refused as error:
        raise InputError(f"{path}: {error}") from None


def _convert(path: File, kind: str) -> str:
    data = whole_bytes(path, MAX_BYTES.get(kind, MAX_OTHER_BYTES))
    key = kind + xxhash.xxh3_128_hexdigest(data)
    if key not in _converted:
        try:
            _converted[key] = _CONVERTERS[kind](data)
        except (Refused, UnicodeDecodeError, MemoryError):
            raise
        except Exception as error:  # on a damaged file, the parsers raise errors of any class
            raise InputError(f"{path}: not a readable {kind} file ({first_line(error)}). Save it again.") from None
    return _converted[key]
