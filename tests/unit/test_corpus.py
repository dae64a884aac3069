import base64
import random
import unicodedata

import pyarrow
import pyarrow.parquet
import pytest
import regex
import xxhash
from corpora import corpus, read_rounds
from datasketch import MinHash
from helpers import DOCUMENTS, item, prose, write_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.docstrings import corpus_rows, eval_rows
from handicate.data.contamination import EvalGuard
from handicate.data.dedup import Deduplicator
from handicate.data.prose import is_prose
from handicate.data.replay import read_replay, replay_for, sample_for_replay
from handicate.errors import InputError
from handicate.text import words


def jsonl(folder, texts):
    return write_jsonl(folder / "c.jsonl", [{"text": text} for text in texts])


UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
AWKWARD = st.sampled_from("aZ9_ .-\n\x1cß\u0130é\u0301\u2019\u200d\u2028\xa0\ufb01灯\u2f00か\u0e31я\u3002\ud800")


@settings(max_examples=300)
@given(st.text(AWKWARD) | st.text())
def test_words_are_what_the_plain_pattern_finds(text):
    folded = unicodedata.normalize("NFKC", text).casefold()
    assert words(text) == regex.findall(rf"[{UNSPACED}]|[^\W{UNSPACED}]+", folded)


@given(st.lists(st.text(AWKWARD, max_size=6), max_size=12).map(" ".join))
def test_a_signature_is_the_one_that_datasketch_wrote_to_earlier_stores(text):
    found, sketch = words(text), MinHash(128, seed=1, hashfunc=xxhash.xxh32_intdigest, scheme="affine32")
    sketch.update_batch([" ".join(found[start : start + 3]).encode() for start in range(max(1, len(found) - 2))])
    assert Deduplicator().admit(text) == base64.b64encode(sketch.hashvalues.astype("<u4").tobytes()).decode()


def test_a_duplicate_is_found_among_many_pages_of_one_template():
    pages = [f"{prose(0, 100)} {prose(seed, 60)}" for seed in range(1, 200)]
    first = Deduplicator()
    signatures = [first.admit(page) for page in pages]
    assert all(signatures)
    for unique in (first, Deduplicator(signatures)):
        assert not any(unique.admit(page + " Share this") for page in pages)


@pytest.mark.parametrize(
    "text",
    [
        "Home",
        "12.5 17.25 | 33 41 | " * 9,
        "Buy it now today. " * 20,
        "QUJDRA" * 40,
        "caf\ufffd ol\ufffd " + prose(0, 9),
    ],
)
def test_debris_is_not_prose(text):
    assert not is_prose(text, 40)


@pytest.mark.parametrize(
    "text",
    [
        DOCUMENTS[0],
        "灯台は島の北側に建てられました。" + "その明かりは遠くの船からもよく見えたと伝えられています。",
        "def total(items):\n    return sum(item.price for item in items)",
    ],
)
def test_prose_in_any_script_and_code_pass(text):
    assert is_prose(text, 40)


@given(st.integers(0, 10_000))
def test_a_small_edit_is_a_duplicate_in_a_later_round_and_other_text_is_not(seed):
    later = Deduplicator([Deduplicator().admit(prose(seed, 150))])
    assert later.admit("Updated: " + prose(seed, 150).upper() + " Share this") is None
    assert later.admit(prose(seed + 1, 150))


@pytest.mark.parametrize(
    ("prompt", "text", "carried"),
    [
        ("Who built the Velmar lighthouse?", "Quiz 3. WHO built the\nVelmar  lighthouse - answer below", True),
        ("Who built the Velmar lighthouse?", "The guild built the Velmar lighthouse.", False),
        ("Text: It is tall.\nQuestion: How tall is the tower?", "They ask how tall is the tower.", True),
        ("Text: It is a very tall one.\nQuestion: How tall is the tower?", "It is a very tall one.", False),
        ("Name the oldest moon of Jupiter.", "Task: name the oldest moon of Jupiter!", True),
        ("Who won?", "Text: Ames lost.\nQuestion: Who won?", True),
        ("Who won?", "The sailor who won the race went home.", False),
        ("灯台は誰が建てましたか\uff1f", "問題。灯台は誰が建てましたか。", True),
    ],
)
def test_an_eval_question_is_found_in_other_text(prompt, text, carried):
    assert EvalGuard([item(prompt)]).carries(text) is carried


def test_a_template_that_many_eval_prompts_share_is_no_leak():
    guard = EvalGuard(item(f"{prose(seed, 8)}\nIs this review positive?") for seed in range(5))
    assert not guard.carries(f"{prose(9, 8)}\nIs this review positive?")
    assert guard.carries(f"{prose(0, 8)} Is this review positive?")


def test_the_funnel_counts_what_was_dropped(tmp_path):
    path = jsonl(tmp_path, [prose(0), "Menu", prose(0) + " More", prose(1) + " Who built the tower?", prose(2)])
    (selection,) = read_rounds(corpus(path, "Who built the tower?"), 1)
    assert selection.texts == [prose(0), prose(2)]
    assert selection.funnel == {"read": 5, "low_quality": 1, "duplicates": 1, "contaminated": 1}


@pytest.mark.parametrize(("available", "sizes"), [(30, [4, 4, 4]), (7, [3, 2, 2]), (2, [1, 1, 0])])
def test_rounds_read_on_and_a_small_corpus_is_spread(tmp_path, available, sizes):
    texts = [prose(seed) for seed in range(available)]
    found = read_rounds(corpus(jsonl(tmp_path, texts), documents=4), 3)
    assert [len(selection.texts) for selection in found] == sizes
    assert [text for selection in found for text in selection.texts] == texts[: sum(sizes)]
    assert all(selection.funnel.get("duplicates", 0) == 0 for selection in found)


def test_a_large_corpus_is_filtered_no_further_than_the_round_needs(tmp_path, monkeypatch):
    admitted, admit = [], Deduplicator.admit
    monkeypatch.setattr(Deduplicator, "admit", lambda self, text: admitted.append(text) or admit(self, text))
    assert len(corpus(jsonl(tmp_path, map(prose, range(100))), documents=4).next(None, [], 20).texts) == 4
    assert len(admitted) == 4


def test_a_folder_of_every_format_is_read_and_resumed_within_a_file(tmp_path):
    (tmp_path / "a.md").write_text("\n\n".join(prose(seed) for seed in range(3)))
    (tmp_path / "b.txt").write_text("\ufeff" + prose(3))
    (tmp_path / "c.csv").write_text(f"id,Text\n1,{prose(4)}\n")
    pyarrow.parquet.write_table(pyarrow.table({"content": [prose(5)]}), tmp_path / "d.parquet")
    (tmp_path / ".hidden.md").write_text(prose(6))
    found = read_rounds(corpus(tmp_path, documents=2, chunk_chars=700), 3)
    assert [text for selection in found for text in selection.texts] == [prose(seed) for seed in range(6)]


def test_documents_added_before_the_cursor_are_found(tmp_path):
    (first,) = read_rounds(corpus(jsonl(tmp_path, [prose(0), prose(1)])), 1)
    grown = corpus(jsonl(tmp_path, [prose(2), prose(0), prose(1)]))
    assert grown.next(first.cursor, first.signatures, 1).texts == [prose(2)]


def test_a_round_can_be_read_again_from_its_hashes(tmp_path):
    source = corpus(jsonl(tmp_path, map(prose, range(6))))
    second = read_rounds(source, 3)[1]
    assert source.again(2, second.reading).texts == second.texts == [prose(2), prose(3)]


def test_a_corpus_with_nothing_usable_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no usable document\. 2 are too short"):
        corpus(jsonl(tmp_path, ["a", "b"])).check()


@given(st.lists(st.text(min_size=1, max_size=50), max_size=40), st.integers())
def test_replay_keeps_at_most_15_percent_of_the_text(texts, seed):
    kept = sample_for_replay(texts, random.Random(seed))
    assert set(kept) <= set(texts) and sum(map(len, kept)) <= 0.15 * sum(map(len, texts))


def test_replay_is_its_fraction_of_the_mix():
    assert len(replay_for(85, ["a", "b"], 0.15, random.Random(0))) == 15
    assert replay_for(85, [], 0.15, random.Random(0)) == []


def test_the_users_replay_is_kept_clear_of_the_eval(tmp_path):
    rows = [
        {"text": "Plain."},
        {"prompt": "Hi?", "answer": "Hello"},
        {"prompt": "Who built the tower?", "answer": "Ames"},
    ]
    plain, answered = read_replay(
        str(write_jsonl(tmp_path / "r.jsonl", rows)), EvalGuard([item("Who built the tower?")])
    )
    assert plain.is_text and plain.answer == "Plain."
    assert [(turn.content, turn.loss) for turn in answered.turns] == [("Hi?", False), ("Hello", True)]


def test_the_docstring_eval_is_answerable_and_apart_from_its_corpus():
    documents, questions = corpus_rows(), eval_rows()
    assert len(documents) >= 30 and len(questions) >= 60
    text = " ".join(row["text"] for row in documents)
    for row in questions:
        sentence = row["prompt"].split("\n")[0].split(": ", 2)[2]
        assert row["answer"] in sentence and sentence not in text
