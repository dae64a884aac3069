"""Reading each kind of document, and saying why a file is not read."""

import gzip
import io
import json
import re
import zipfile
from pathlib import Path

import pytest
from documents import pdf, previewed, project_of, word
from helpers import DOCUMENTS, prose
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from handicate.config.schema import CorpusConfig
from handicate.data import survey
from handicate.data.formats import markup
from handicate.data.formats import pdf as pdf_format
from handicate.data.readers import read_rows
from handicate.data.texts import TEXT
from handicate.errors import InputError

SAMPLES = Path(__file__).parents[1] / "data" / "documents"
CASES = [json.loads(line) for line in (SAMPLES / "expected.jsonl").read_text(encoding="utf-8").splitlines()]
FACT = DOCUMENTS[0]


@pytest.fixture
def read(cli, tmp_path):
    """The text of each passage of one file."""

    def texts(name, content):
        passages, skipped = previewed(cli, project_of(tmp_path, {name: content}))
        assert skipped == {}
        return [passage["text"] for passage in passages]

    return texts


@pytest.mark.parametrize("style", ["closed-book", "open-book"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_sample_gives_its_model_labelled_passages(cli, tmp_path, case, style):
    sizes = {f"curate.{name}": case[name] for name in ("passage_chars", "chunk_chars")}
    files = {case["file"]: (SAMPLES / case["file"]).read_bytes()}
    passages, skipped = previewed(cli, project_of(tmp_path, files, sizes | {"curate.style": style}))
    texts = [passage["text"] for passage in passages]
    assert (case["file"] in skipped) == case.get("skipped", False) == (not texts)
    assert all(any(whole in text for text in texts) for whole in case.get("whole", ()))
    assert all(any(words in " ".join(text.split()) for text in texts) for words in case.get("words", ()))
    assert all(any(re.search(pattern, text) for text in texts) for pattern in case.get("matches", ()))
    assert all(any({row, case["header"]} <= set(text.splitlines()) for text in texts) for row in case.get("rows", ()))
    assert not any(absent in text for text in texts for absent in case.get("absent", ()))
    assert all(len(text) <= case.get("longest", len(text)) for text in texts)


def test_a_web_page_keeps_its_structure_and_loses_its_menus(read):
    page = f"""<title>Site</title><nav><a href="/">Home</a></nav><main><h1>Lights<a class="headerlink">#</a></h1>
    <p>{FACT}<img src="x" alt="logo"><ol><li>Trim the <a href="w">wick</a>.<li>Fill x_y with 10<sup>3</sup> ml.</ol>
    <table><tr><td>Lamp<td>Fuel<tr><td>a|b<td><p>Whale<p>oil</table>
    <pre><code class="language-sh">if lit; then\n\n  echo "```" &lt;in\nfi</code></pre></main><p>Imprint"""
    assert read("page.html", page) == [
        f"# Lights\n\n{FACT}\n\n1. Trim the wick.\n2. Fill x_y with 10<sup>3</sup> ml.\n\n"
        "| Lamp | Fuel |\n| --- | --- |\n| a\\|b | Whale oil |\n\n"
        '````sh\nif lit; then\n\n  echo "```" <in\nfi\n````'
    ]


def test_a_table_that_only_lays_out_a_page_is_read_as_its_content(read):
    page = f"<table><tr><td><h2>Lights</h2><p>{FACT}</p><pre>a\n  b</pre></td></tr></table>"
    assert read("wiki.htm", page) == [f"## Lights\n\n{FACT}\n\n```\na\n  b\n```"]


@pytest.mark.parametrize(
    ("head", "encoding"),
    [("", "utf-8"), ("", "utf-8-sig"), ("", "utf-16"), ('<meta charset="windows-1252">', "cp1252"),
     ('<meta http-equiv="Content-Type" content="text/html; charset=ISO-8859-1">', "cp1252")],
)  # fmt: skip
def test_a_web_page_is_read_in_the_encoding_that_it_declares(read, head, encoding):
    text = f"The caf\u00e9\u2019s lamp costs \u20ac5. {FACT}"
    assert read("page.html", f"{head}<title>Lights</title><p>{text}".encode(encoding)) == [f"# Lights\n\n{text}"]


def test_a_word_file_keeps_its_headings_lists_and_tables(read):
    paragraphs = [("Lights", "Heading 1"), (FACT, None), ("Trim the wick.", "List Number"), ("Fill it.", "List Number")]
    assert read("memo.DOCX", word(*paragraphs, table=[["Year", "Litres"], ["1874", "007"]])) == [
        f"# Lights\n\n{FACT}\n\n1. Trim the wick.\n2. Fill it.\n\n| Year | Litres |\n| --- | --- |\n| 1874 | 007 |"
    ]


def test_a_pdf_loses_its_running_heads_and_has_its_bookmarks_as_headings(read):
    bodies = [
        ["Lamps", "The lighthouse has a well-known lamp, and the light-", "house keeper trims the well-", "known wick"],
        ["every evening at dusk.", "# 3 is the spare lamp.", "- It is kept dry.", "Nobody lights it."],
        ["Fuel", "Whale oil was burned until 1921,", "and then paraffin."],
    ]
    pages = [["Harbour Board", *body, f"Page {number} of 3"] for number, body in enumerate(bodies, 1)]
    assert read("manual.pdf", pdf(*pages, title="Keeper's manual", bookmarks=["Lamps", "Fuel"])) == [
        "# Keeper's manual\n\n## Lamps\n\nThe lighthouse has a well-known lamp, and the lighthouse keeper trims the "
        "well-known wick\nevery evening at dusk.\n\\# 3 is the spare lamp.\n\n- It is kept dry.\n\nNobody lights it.",
        "# Keeper's manual\n\n## Fuel\n\nWhale oil was burned until 1921,\nand then paraffin.",
    ]


def test_lines_of_a_pdf_that_differ_by_another_number_than_the_pages_are_kept(read):
    codes = [f"The code of the door is {code}" for code in (17, 4, 90)]
    text = " ".join(read("codes.pdf", pdf(*([code, *prose(code, 9).split(" ", 4)] for code in codes))))
    assert all(code in text for code in codes)


def test_sphinx_directives_and_roles_keep_their_text_and_no_other_file_is_read(read, tmp_path):
    (tmp_path / "secret.txt").write_text("SECRET")
    page = f"""\
Lights
====

.. toctree::

   other

.. include:: {tmp_path / "secret.txt"}

.. A comment.

Call :func:`~trim` as :ref:`the guide <guide>` says, with ``dry=True``.

.. versionadded:: 1.2
   The wick is **longer**.

.. code-block:: python
   :linenos:
   :caption: Trimming

   def trim():
       pass
"""
    assert read("guide.rst", page) == [
        "# Lights\n\nCall trim as the guide says, with `dry=True`.\n\nversionadded: 1.2\n\nThe wick is longer.\n\n"
        "```\ndef trim():\n    pass\n```"
    ]


def test_mdx_loses_its_imports_and_tags_but_not_those_in_its_code(read):
    page = f"""\
---
title: Lights
---
import Tabs from '@theme/Tabs';
import {{
  Card }} from './card';

<Tabs values={{[{{label: 'a > b'}}]}}>

{{/* to do */}}{FACT} Wrap it in `<Card>`.<Badge text="new" />

```jsx
import Card from './card';

<Card />
```

</Tabs>
"""
    code = "```jsx\nimport Card from './card';\n\n<Card />\n```"
    assert read("page.mdx", page) == [f"# Lights\n\n{FACT} Wrap it in `<Card>`.\n\n{code}"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", f"# Lights\n\n{FACT}\n\n- one\n  - two\n"),
        ("a.rst", f"Lights\n======\n\n{FACT}\n\n::\n\n  a\n    b\n"),
        ("a.mdx", f"import A from 'a'\n\n{FACT}\n"),
        ("a.go", f"// {FACT}\nfunc main() {{\n\treturn\n}}\n"),
        ("a.html", f"<p>{FACT}</p>\n<pre>a\n  b</pre>\n"),
        ("a.csv", f'id,text\n1,"{FACT}\nIt is tall."\n'),
    ],
)
def test_a_file_reads_the_same_from_windows_and_through_gzip(cli, tmp_path, name, content):
    saved = {
        "unix": {name: content},
        "windows": {name: content.replace("\n", "\r\n").encode("utf-8-sig")},
        "packed": {f"{name}.gz": gzip.compress(content.encode())},
    }
    found = [previewed(cli, project_of(tmp_path / how, files))[0] for how, files in saved.items()]
    unix, windows, packed = ([passage["text"] for passage in passages] for passages in found)
    assert FACT in unix[0] and unix == windows == packed


def zipped(name, content):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return data.getvalue()


UNREAD = {
    "scan.pdf": (pdf([]), "a scan"),
    "locked.pdf": (pdf([FACT], password="x"), "has a password"),
    "cut.pdf": (pdf([FACT])[:300], "not a readable .pdf"),
    "~$memo.docx": (b"lock", "not a readable .docx"),
    "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(100), "has a password"),
    "huge.docx": (zipped("word/document.xml", " " * (33 << 20)), "unpacks to over 32 MiB"),
    "huge.txt.gz": (gzip.compress(b"a " * (9 << 20)), "unpacks to over 100 times"),
    "cut.txt.gz": (gzip.compress(prose(0).encode())[:50], "not a whole gzip"),
    "huge.html": ("<b>" * (markup.MAX_TAGS + 1), "tags"),
    "latin.md": (f"Caf\u00e9. {FACT}".encode("cp1252"), "Save it as UTF-8"),
    "latin.html": (f"Caf\u00e9. {FACT}".encode("cp1252"), "Save it as UTF-8"),
    "notepad.txt": (FACT.encode("utf-16"), "Save it as UTF-8"),
    "app.min.js": ("var a=1;" * 500, "minified"),
    "old.doc": (b"x", "Save it as .docx"),
    "site.zip": (b"x", "Unpack it"),
    "LICENSE": (FACT, "no ending"),
    "prices.csv": ("item,price\nwick,3\n", "no text. Columns found: item, price"),
    "sub/package.json": ('{"name": "lamp"}', "no text"),
    "empty.md": ("", "no text"),
    "stub.md": ("To do.", "too short"),
    "quiz.md": (f"{prose(1)} What is the capital of France?", "an eval question"),
    "z-copy.md": (FACT, "repeats another"),
}


def test_every_file_that_gives_nothing_is_named_with_its_reason(cli, tmp_path):
    files = {name: content for name, (content, _) in UNREAD.items()}
    config = project_of(tmp_path, files | {"good.md": FACT, ".git/a.md": FACT, ".git/b.md": FACT})
    passages, skipped = previewed(cli, config)
    assert [passage["source"] for passage in passages] == ["good.md"]
    assert skipped.pop(".git") == "hidden." and skipped.keys() == UNREAD.keys()
    assert {name: skipped[name] for name, (_, reason) in UNREAD.items() if reason not in skipped[name]} == {}
    checked = cli("check", config)
    assert checked.code == 0 and "Skipped scan.pdf: has no text" in checked.out


@pytest.mark.parametrize("source", ["docs", "docs/scan.pdf"])
def test_a_corpus_with_nothing_readable_is_refused_with_the_reason(cli, tmp_path, source):
    refused = cli("check", project_of(tmp_path, {"scan.pdf": pdf([])}, {"corpus.source": source}))
    assert refused.code == 2 and "scan.pdf: has no text" in refused.err


def test_a_file_that_breaks_after_its_first_row_stops_the_run(cli, tmp_path):
    refused = cli(
        "check", project_of(tmp_path, {"a.md": FACT, "rows.jsonl": json.dumps({"text": prose(0)}) + "\n{cut"})
    )
    assert refused.code == 2 and "rows.jsonl, line 2: not valid JSON" in refused.err


@pytest.mark.parametrize(("limit", "message"), [("MAX_PAGES", "pages"), ("MAX_PAGE_BYTES", "page 1 unpacks to")])
def test_a_pdf_past_a_limit_is_refused(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(pdf_format, limit, 1)
    (tmp_path / "a.pdf").write_bytes(pdf([limit], [FACT]))
    with pytest.raises(InputError, match=message):
        list(read_rows(tmp_path / "a.pdf", [TEXT]))


WHOLE = {".pdf": pdf([FACT]), ".docx": word((FACT, None)), ".jsonl.gz": gzip.compress(b'{"text": "a"}\n' * 9)}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(sorted(WHOLE)), st.floats(0, 1), st.binary(max_size=8), st.integers(0, 40))
def test_a_damaged_file_is_read_or_refused_in_one_line(tmp_path, ending, share, junk, lost):
    place = int(share * len(WHOLE[ending]))
    path = tmp_path / f"a{ending}"
    path.write_bytes(WHOLE[ending][:place] + junk + WHOLE[ending][place + lost :])
    try:
        assert all(isinstance(row.cells, dict) for row in read_rows(path, [TEXT]))
    except InputError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)


def test_a_corpus_is_sized_by_its_text(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "MAX_BYTES", 1000)
    (tmp_path / "a.docx").write_bytes(word((FACT, None)))
    assert (tmp_path / "a.docx").stat().st_size > 1000 and survey.can_survey(CorpusConfig(source=str(tmp_path)))
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(FACT.encode() * 20))
    assert not survey.can_survey(CorpusConfig(source=str(tmp_path)))


def test_init_starts_from_a_folder_and_names_what_it_skips(cli, tmp_path):
    project_of(tmp_path, {"a.md": FACT, "b.dwg": "x"})
    docs = (tmp_path / "docs").rename(tmp_path / "my: #docs")
    made = cli("init", tmp_path / "run", "--corpus", docs)
    assert made.code == 0 and "Skipped b.dwg" in made.out and "handicate draft-eval" in made.out
    config = tmp_path / "run" / "handicate.yaml"
    assert list((tmp_path / "run").iterdir()) == [config] and str(tmp_path) not in config.read_text()
    assert {passage["source"] for passage in previewed(cli, config)[0]} == {"a.md"}
    assert "draft-eval" in cli("check", config).err
    for folder, corpus, cause in [(docs, docs, "lies inside"), (tmp_path / "new", tmp_path / "no", "does not exist")]:
        refused = cli("init", folder, "--corpus", corpus)
        assert refused.code == 2 and cause in refused.err and not (folder / "handicate.yaml").exists()
