"""Documents as their own programs' libraries write them, and a way to see what is read from a folder."""

import io
import json

import docx
from helpers import write_project
from reportlab.pdfgen.canvas import Canvas


def pdf(*pages, title=None, bookmarks=(), password=None):
    """Each page is a list of lines. A line that is among `bookmarks` gets one."""
    data = io.BytesIO()
    canvas = Canvas(data, encrypt=password)
    if title:
        canvas.setTitle(title)
    for lines in pages:
        canvas.rect(20, 20, 30, 30)
        for number, line in enumerate(lines):
            canvas.drawString(60, 780 - 16 * number, line)
            if line in bookmarks:
                canvas.bookmarkPage(line)
                canvas.addOutlineEntry(line, line)
        canvas.showPage()
    canvas.save()
    return data.getvalue()


def word(*paragraphs, table=()):
    """Each paragraph is a text and its style."""
    document = docx.Document()
    for text, style in paragraphs:
        document.add_paragraph(text, style)
    if table:
        grid = document.add_table(len(table), len(table[0]))
        for row, texts in zip(grid.rows, table, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
    data = io.BytesIO()
    document.save(data)
    return data.getvalue()


def project_of(folder, files, settings=None):
    """A project whose corpus is a folder of these files."""
    for name, content in files.items():
        path = folder / "docs" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return write_project(folder, {"corpus.source": "docs", "curate.passage_chars": 600} | (settings or {}))


def previewed(cli, config):
    done = cli("preview", config, "--passages", "--json")
    assert done.code == 0, done.err
    found = json.loads(done.out)
    return found["passages"], {entry["source"]: entry["reason"] for entry in found["skipped"]}
