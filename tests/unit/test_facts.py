"""Sections, facts and their rule-made wordings."""

import random
from itertools import pairwise

import pytest
from helpers import write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from handicate.config.schema import CorpusConfig, CurateConfig
from handicate.data.contamination import EvalGuard
from handicate.data.survey import survey
from handicate.records import Passage
from handicate.tasks.facts import MAJOR, facts_in
from handicate.tasks.study_questions import stands_alone
from handicate.tasks.wordings import question_about, varied
from handicate.text import words

PAGE = """\
# Tarnwick

The *gateway* listens on [port](http://localhost/ports) 7412,
behind <a name="proxy"></a>`edge-proxy`.

## Limits

| plan | seats |
| --- | --- |
| Basic | 5 |

- Backups are daily
- Logs are weekly

```sh
# not a heading
```

# Billing

Invoices are issued monthly in Swiss francs.
"""


def passage(sentence, *titles):
    return Passage(sentences=(sentence,), titles=titles)


def surveyed(path):
    return survey(CorpusConfig(source=str(path)), CurateConfig(), EvalGuard([])).passages


def test_a_page_is_cut_at_its_headings_into_plain_sentences(tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    assert [(found.titles, found.sentences) for found in surveyed(tmp_path)] == [
        (("Tarnwick",), ("The gateway listens on port 7412, behind `edge-proxy`.",)),
        (("Tarnwick", "Limits"), ("plan: Basic; seats: 5", "Backups are daily", "Logs are weekly", "# not a heading")),
        (("Billing",), ("Invoices are issued monthly in Swiss francs.",)),
    ]


def test_passages_carry_their_titles_and_keep_their_ids_however_the_file_is_saved(tmp_path):
    (tmp_path / "plain.md").write_text(PAGE)
    (tmp_path / "windows.md").write_bytes(b"\xef\xbb\xbf" + PAGE.replace("\n", "\r\n").encode())
    (tmp_path / "rewrapped.md").write_text(PAGE.replace("7412,\n", "7412, "))
    ids = [[found.id for found in surveyed(path)] for path in sorted(tmp_path.iterdir())]
    assert len(ids[0]) == 3 and ids[0] == ids[1] == ids[2]
    rows = write_jsonl(tmp_path / "rows.jsonl", [{"title": "Handbook", "text": PAGE}])
    assert surveyed(rows)[1].titled.startswith("Handbook: Tarnwick: Limits\n\n| plan | seats |")


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("On March 4, 1931, Ada J. Velk opened it.", {"March 4, 1931": "time", "Ada J. Velk": "name"}),
        ("The Guild of Pilots took 12.5% for two years.", {"Guild of Pilots": "name", "12.5%": "amount"}),
        ("Backups run at 02:30 and last 1500 days.", {"02:30": "time", "1500 days": "amount"}),
        ("Pass `--dry-run` or `-n` to rehearse.", {"--dry-run": "code", "-n": "code"}),
        ("The cheese ripens in limestone caves.", {"limestone caves": "phrase"}),
        ("Orders are stored in MariaDB.", {"MariaDB": "name"}),
    ],
)
def test_the_major_facts_of_a_sentence(sentence, expected):
    major = {fact.answer: fact.kind for fact in facts_in(passage(sentence)) if fact.weight == MAJOR}
    assert major.items() >= expected.items()


@pytest.mark.parametrize("sentence", ["Маяк построен в 1874 году на острове.", "灯台は1874年に島の北に建てられた。"])
def test_other_scripts_have_facts_and_wordings(sentence):
    facts = facts_in(passage(sentence))
    assert any("1874" in fact.answer for fact in facts)
    assert any(question_about(fact, passage(sentence), random.Random(0)) for fact in facts)


@given(st.text("aB1 .,`-'\n灯é", max_size=60) | st.text(max_size=60))
def test_facts_of_any_text_are_spans_that_do_not_overlap(text):
    facts = facts_in(passage(text))
    assert all(fact.answer.strip() for fact in facts)
    assert all(first.end <= second.start for first, second in pairwise(facts))
    for fact in facts:
        assert varied(question_about(fact, passage(text), random.Random(0)) or "", random.Random(0)).endswith("?")


def test_wordings_differ_and_never_give_the_answer_away():
    known = passage("The Velmar lighthouse was built in 1874, and Velmar Sound was named for it.", "Velmar Sound")
    rng = random.Random(0)
    for fact in facts_in(known):
        questions = [question_about(fact, known, rng) for _ in range(20)]
        assert len(set(questions)) >= 18
        assert not any(set(words(fact.answer)) & set(words(question)) for question in questions)


@pytest.mark.parametrize(
    ("question", "is_kept"),
    [
        ("When was the Velmar lighthouse built?", True),
        ("Which year saw Velmar's lighthouses built?", True),
        ("When was it built?", False),
        ("When was this lighthouse built?", False),
        ("Which lighthouse on Orrin is mentioned in the text?", False),
        ("What is the best place to move a car?", False),
    ],
)
def test_a_task_must_make_sense_without_its_passage(question, is_kept):
    assert stands_alone(question, "The Velmar lighthouse was built in 1874 on the island of Orrin.") == is_kept


@pytest.mark.parametrize(
    ("sentence", "answer"),
    [
        ("She studied law and philosophy in Bonn.", "law and philosophy"),
        ("Replicas run in Oslo or Dublin.", "Oslo or Dublin"),
        ("The ports are 80 and 443.", "443"),
        ("It was opened by Ines Corvo and painters came later.", "Ines Corvo"),
    ],
)
def test_a_pair_of_names_or_phrases_is_one_fact(sentence, answer):
    assert answer in [fact.answer for fact in facts_in(Passage(sentences=(sentence,)))]


@pytest.mark.parametrize(
    "amount", ["250 MB", "2048 MiB", "1.5GB", "10 Gbps", "80 MB/s", "2 to 4 GHz", "30 kWh", "20 USD"]
)
def test_an_amount_keeps_a_unit_that_has_capitals(amount):
    facts = facts_in(passage(f"The limit is {amount} for each tenant."))
    assert [(fact.answer, fact.kind) for fact in facts if fact.weight == MAJOR] == [(amount, "amount")]
