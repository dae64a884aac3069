"""Cutting Markdown and plain text into documents and passages."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handicate.data import blocks
from handicate.data.documents import documents_in
from handicate.text import sentences


def chunks(text, limit):
    return [document.text for document in documents_in(text, limit)]


def passages(text, size=1, limit=3000):
    return [passage for document in documents_in(text, limit) for passage in document.passages(size)]


def texts(text, size=1, limit=3000):
    return [passage.text for passage in passages(text, size, limit)]


def unspaced(parts):
    return "".join("".join(parts).split())


@given(st.text("ab .\nZ?", max_size=600), st.integers(5, 120))
def test_chunks_fit_and_lose_nothing(text, limit):
    found = chunks(text, limit)
    assert all(0 < len(chunk) <= limit for chunk in found)
    assert unspaced(found) == unspaced(text)


@given(st.text("ab .\nZ?", max_size=300), st.integers(1, 80))
def test_passages_lose_nothing(text, size):
    assert unspaced(texts(text, size)) == unspaced(text)


MARKUP = [
    "\n",
    "\n\n",
    "```",
    "|",
    "| --- |",
    "- ",
    "1. ",
    "    ",
    "> ",
    "<div>",
    "[",
    "](x)",
    "# ",
    "word ",
    "End. ",
    '"',
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(MARKUP), max_size=80).map("".join), st.integers(20, 100))
def test_no_markup_makes_a_passage_too_long_or_empty(text, limit):
    assert all(0 < len(passage) <= limit for passage in texts(text, 30, limit))


@given(st.text(st.sampled_from('aZ9 .?!\n"*\u201c\u201d)`\u3002\u0964\ud800') | st.characters(), max_size=80))
def test_sentences_lose_nothing(text):
    assert unspaced(sentences(text)) == unspaced(text)


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Ames met J. Cole in St. Ives.", '"It was 3.5 km."', "Then they left."],
        ["It weighs approx. 900 kg, as Eq. 2 in Vol. 3 has it.", "Open a new tab.", "Then wait."],
        ['A 5" nail holds it.', "It is rusty.", '"Who put it there?" she asked.'],
        ["It opens in May.", "Ames drives at 80 km/h.", "The trip takes 5 min.", "Cole said no.", "Ask me.", "Go."],
        ["See no. 5 and art. 12 of Brown v. Board, by A. B. Cole."],
        ["**Back up first.**", "*Then* upgrade."],
        ["Call `a. b` now.", "`x` is set (or so it seems.)"],
        ["\u0928\u0926\u0940 \u0939\u0948\u0964", "\u092a\u093e\u0928\u0940 \u0939\u0948\u0964"],
    ],
)
def test_sentences_end_where_a_reader_ends_them(expected):
    assert sentences(" ".join(expected)) == expected


def test_a_list_stays_whole_and_with_the_line_that_opens_it():
    steps = "To clean it:\n\n1. Close the valve. Wait.\n   - Gently.\n2. Drain the bowl."
    assert texts(f"It is a filter.\n\n{steps}\n\nDry it.") == ["It is a filter.", steps, "Dry it."]


def test_a_long_list_is_cut_between_its_items():
    items = [f"- Item {number} has a sentence. It has another.\n  - And a detail." for number in range(9)]
    assert chunks("\n".join(items), 130) == ["\n".join(items[start : start + 2]) for start in range(0, 9, 2)]


def test_long_code_is_cut_between_functions_and_each_piece_is_fenced():
    functions = [f"def f{number}():\n    a = {number}\n\n    # no heading\n    return a" for number in range(4)]
    found = chunks("```python\n" + "\n\n\n".join(functions) + "\n```", 100)
    assert found == [f"```python\n{function}\n```" for function in functions]


def test_each_piece_of_a_long_table_has_the_header_and_its_rows_name_their_columns():
    rows = [f"| {year} | {year * 7} |" for year in range(2000, 2012)]
    found = passages("\n".join(["| Year | Tons |", "| --- | --- |", *rows]), limit=100)
    assert len(found) > 1
    assert all(passage.text.startswith("| Year | Tons |\n| --- | --- |\n") for passage in found)
    assert [row for passage in found for row in passage.text.splitlines()[2:]] == rows
    assert found[-1].sentences[-1] == "Year: 2011; Tons: 14077"


@pytest.mark.parametrize(
    ("opening", "titles"),
    [
        ('---\ntitle: "Bees: a guide"\nlayout: post\n---\n', ("Bees: a guide",)),
        ("---\n# a comment\ntags:\n  - bees\n\ndraft: true\n---\n\n", ()),
        ("+++\ntitle = 'Bees'\n+++\n", ("Bees",)),
    ],
)
def test_of_front_matter_only_the_title_is_kept(opening, titles):
    [passage] = passages(opening + "They cluster.")
    assert (passage.titles, passage.text) == (titles, "They cluster.")


def test_a_heading_with_nothing_under_it_is_not_lost():
    found = passages("# Set the level.\n# It is in litres.\nlevel = 5\n# The end.")
    assert [passage.titled for passage in found] == ["# Set the level.", "It is in litres.\n\nlevel = 5", "# The end."]


def test_text_between_two_rules_is_not_front_matter():
    assert texts("---\n\nThey cluster.\n\n---\n\nThey eat.") == ["They cluster.", "They eat."]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("See [the guide](http://localhost/a_(b)) or [this][1].\n\n[1]: http://localhost", "See the guide or this."),
        ("[![badge](b.svg)](x)It <!-- a comment -->builds.", "It builds."),
        ("Call `[a](b)` or f[0](x) or [1][2], so 2*3*4.", "Call `[a](b)` or f[0](x) or [1][2], so 2*3*4."),
        ('<div class="x">\n<p>It <b>builds</b>.</p>\n</div>', "It builds."),
        ("It\xa0builds.", "It builds."),
        (":::tip\nIt builds.\n:::", "It builds."),
    ],
)
def test_only_what_a_reader_would_not_see_is_left_out(written, read):
    assert texts(written, size=600) == [read]


def test_a_long_document_reads_the_same_in_slabs(monkeypatch):
    page = "".join(
        f"# Part {n}\n\nText {n}.\n\n```\na\n\n# b\n```\n\n| x |\n| --- |\n| {n} |\n\n- c\n\n- d\n\n" for n in range(30)
    )
    whole = passages(page)
    monkeypatch.setattr(blocks, "SLAB_CHARS", 43)
    assert passages(page) == whole


@pytest.mark.parametrize(("opening", "line", "closing"), [("| x |\n| --- |", "| {} |", ""), ("```sh", "# {}", "\n```")])
def test_a_block_that_is_longer_than_a_slab_stays_what_it_is(monkeypatch, opening, line, closing):
    monkeypatch.setattr(blocks, "SLAB_CHARS", 43)
    lines = [line.format(number) for number in range(100)]
    page = "\n".join([opening, *lines]) + f"{closing}\n\nThe end."
    *found, last = [block for section in blocks.sections(page) for block in section.blocks]
    assert len(found) > 2 and all(block.text.startswith(opening) for block in found)
    assert [row for block in found for row in block.text.splitlines() if row in lines] == lines
    assert last == ("prose", "The end.")
