"""How the time to read documents grows with their number, and how bad files are refused under a 1 GB cap.

python -m benchmarks.reading [--files 20]
"""

import argparse
import gzip
import io
import json
import random
import resource
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import docx
import pypdf
from pypdf.generic import DecodedStreamObject
from reportlab.pdfgen.canvas import Canvas

from benchmarks.projects import HANDICATE, new_project
from handicate.config.schema import CorpusConfig, CurateConfig
from handicate.data.contamination import EvalGuard
from handicate.data.survey import survey

PARAGRAPHS = 40
MEMORY = 1 << 30


def sentence(rng: random.Random) -> str:
    words = ["".join(rng.choices("aeioubcdlmnrst", k=rng.randint(3, 8))) for _ in range(12)]
    return " ".join(words).capitalize() + "."


def as_pdf(paragraphs: list[list[str]]) -> bytes:
    data = io.BytesIO()
    canvas = Canvas(data)
    for number, line in enumerate(line for paragraph in paragraphs for line in paragraph):
        canvas.drawString(40, 800 - 15 * (number % 50), line)
        if number % 50 == 49:
            canvas.showPage()
    canvas.save()
    return data.getvalue()


def as_docx(paragraphs: list[list[str]]) -> bytes:
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(" ".join(paragraph))
    data = io.BytesIO()
    document.save(data)
    return data.getvalue()


def filled(form: str) -> Callable[[list[list[str]]], bytes]:
    return lambda paragraphs: "".join(form.format(*paragraph) for paragraph in paragraphs).encode()


WRITERS = {
    "pdf": as_pdf,
    "docx": as_docx,
    "html": filled("<h2>{}</h2><p>{} <b>{}</b></p><ul><li>{}</li></ul>\n"),
    "rst": filled("{}\n" + "=" * 120 + "\n\n{} *{}*\n\n- {}\n\n"),
    "md": filled("## {}\n\n{} *{}*\n\n- {}\n\n"),
    "txt": filled("{} {} {} {}\n\n"),
    "py": filled('def f():\n    """{} {}"""\n    # {}\n    return "{}"\n\n\n'),
}


def write_documents(folder: Path, ending: str, files: int, paragraphs: int, rng: random.Random) -> None:
    for number in range(files):
        content = [[sentence(rng) for _ in range(4)] for _ in range(paragraphs)]
        (folder / f"{number}.{ending}").write_bytes(WRITERS[ending](content))


def seconds_to_read(ending: str, files: int, paragraphs: int, rng: random.Random) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_documents(Path(folder), ending, files, paragraphs, rng)
        started = time.process_time()
        found = survey(CorpusConfig(source=folder), CurateConfig(), EvalGuard([]))
        assert found.passages and not found.skipped
        return time.process_time() - started


def seconds_to_preview(files: int, rng: random.Random) -> float:
    """The whole command, on a folder with so many files of each kind."""
    with tempfile.TemporaryDirectory() as folder:
        config = new_project(Path(folder))
        for ending in WRITERS:
            write_documents(Path(folder) / "corpus", ending, files, PARAGRAPHS, rng)
        started = time.perf_counter()
        subprocess.run([*HANDICATE, "preview", str(config), "--passages"], check=True, capture_output=True)
        return time.perf_counter() - started


def pdf_that_draws(instructions: bytes, pages: int) -> bytes:
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(as_pdf([["Some text."] * 50] * pages)))
    stream = DecodedStreamObject()
    stream.set_data(instructions)
    for page in writer.pages:
        page.replace_contents(stream.flate_encode())
    data = io.BytesIO()
    writer.write(data)
    return data.getvalue()


def docx_of(body: bytes) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", body)
    return data.getvalue()


def aliases() -> bytes:
    levels = [f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]" for level in range(1, 12)]
    return "\n".join(["a0: &a0 [x]", *levels]).encode()


BAD_FILES: dict[str, Callable[[], bytes]] = {
    "list.json": lambda: json.dumps([{"text": "word " * 28}] * 1_030_000).encode(),
    "aliases.yaml": aliases,
    "bomb.txt.gz": lambda: gzip.compress(b"word " * (4 << 20)) * 100,
    "bomb.jsonl.gz": lambda: gzip.compress(b"\n" * (20 << 20)) * 100,
    "bomb.docx": lambda: docx_of(b"<w:p/>" * (60 << 20)),
    "tags.docx": lambda: docx_of(b"<w:p/>" * (4 << 20)),
    "bomb.pdf": lambda: pdf_that_draws(b"BT (a) Tj ET\n" * (20 << 20), 1),
    "pages.pdf": lambda: pdf_that_draws(b"BT (a) Tj ET\n" * 300_000, 40),
    "cut.pdf": lambda: as_pdf([["Some text."] * 50] * 200)[:30_000],
    "tags.html": lambda: b"<p>word</p>" * 2_000_000,
    "deep.html": lambda: b"<div>" * 100_000 + b"word",
    "large.rst": lambda: b"Some text.\n\n" * 1_000_000,
    "large.txt": lambda: b"word " * (60 << 20),
}


def refusal(name: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / name).write_bytes(BAD_FILES[name]())
        (home / "eval.jsonl").write_text('{"prompt": "Who?", "answer": "Ada"}')
        (home / "run.yaml").write_text(f"store: store\ncorpus.source: {name}\neval.source: eval.jsonl\n")
        started = time.perf_counter()
        done = subprocess.run(
            [*HANDICATE, "check", str(home / (name if name.endswith(".yaml") else "run.yaml"))],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY)),
        )
        message = done.stderr.replace(f"{home}/", "").strip()
        return f"exit {done.returncode} in {time.perf_counter() - started:.1f} s: {message}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=20)
    files = parser.parse_args().files
    rng = random.Random(0)
    for ending in WRITERS:
        seconds_to_read(ending, 1, PARAGRAPHS, rng)  # loads its library
        few = seconds_to_read(ending, files, PARAGRAPHS, rng)
        many = seconds_to_read(ending, 10 * files, PARAGRAPHS, rng)
        longer = seconds_to_read(ending, files, 10 * PARAGRAPHS, rng)
        print(f"{ending}: {few:.2f} s; ten times as many {many / few:.1f}, ten times as long {longer / few:.1f}")
    few = seconds_to_preview(files, rng)
    print(f"preview of all kinds: {few:.1f} s; ten times as many {seconds_to_preview(10 * files, rng) / few:.1f}")
    for name in BAD_FILES:
        print(f"{name}: {refusal(name)}", flush=True)


if __name__ == "__main__":
    main()
