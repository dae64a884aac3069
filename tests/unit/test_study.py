"""Closed-book study over rounds: the real curate and publish steps, with no model."""

import json
from collections import Counter
from types import SimpleNamespace

import pytest
from helpers import DOCUMENTS, holding_corpus_text, item, write_project

from handicate import preflight
from handicate.config import load_config
from handicate.data import survey
from handicate.data.contamination import EvalGuard
from handicate.records import Adapter, Decision, digest
from handicate.report import render
from handicate.resources import Resources
from handicate.run import Run
from handicate.steps import runner
from handicate.steps.outputs import Curated, Gated, Judged, Sampled, Trained, adapter_folder
from handicate.store.recovery import reconcile
from handicate.store.store import Store
from handicate.store.writer import writing

ROOMY = {"curate.documents": 50, "curate.passages": 50, "curate.reviews": 50, "curate.passage_chars": 1}
LONG = " ".join(DOCUMENTS)


class Course:
    """A project whose rounds end as the test says. Its judge writes nothing, so every example is rule-made."""

    def __init__(self, folder):
        self.pages = folder / "pages"
        self.pages.mkdir()
        self.config = write_project(folder, ROOMY | {"corpus.source": "pages", "rounds": 20, "curate.wordings": 12})
        self.store = Store(folder / "store")

    def write(self, name, text):
        (self.pages / f"{name}.md").write_text(text)

    def round(self, *settings, kept=True, recall=lambda passage: 1.0):
        """What the round curated, or None if there was nothing left to learn."""
        run = self.run = Run(load_config(self.config, settings))
        with writing(self.store) as run.writer:
            reconcile(run.writer)
            preflight.pin(run.resources, run.eval_items, run.writer)
            number = len(self.store.ledger().rounds) + 1
            runner.perform(run, "curate", number)
            if self.store.ledger().exhausted:
                return None
            curated = Curated.load(self.store, number).task_set
            lesson = curated.lesson
            gated = Gated(
                decision=Decision(outcome="kept" if kept else "rejected", reason="As told.", score=0.5, delta=0),
                baseline=0.5,
                baseline_scores="",
                recall={passage.id: recall(passage) for passage in lesson.teach + lesson.review},
            )
            adapter = run.writer.put_adapter(Adapter(b"{}", bytes([number])), adapter_folder(number))
            for output in (Sampled(trajectories=[]), Judged(scores=[], marked=[]), Trained(adapter=adapter), gated):
                run.writer.write(output.file(number), output.model_dump_json().encode())
            runner.perform(run, "publish", number)
        return curated

    def examples(self, curated):
        return self.run.kinds.configured["study"].demonstrations(curated, [], self.run.seeds(1)).trajectories

    def saved(self):
        return " ".join(saved.text for saved in self.store.replay(self.store.ledger()))


@pytest.fixture
def course(tmp_path, monkeypatch):
    silent = SimpleNamespace(
        write=lambda prompts, **_: [None] * len(prompts),
        rubrics=SimpleNamespace(render=lambda *_, **__: ""),
        config=SimpleNamespace(max_new_tokens=1),
        backend=SimpleNamespace(is_chat=False),
    )
    monkeypatch.setattr(Resources, "new_judge", lambda self: silent)
    for name in ("policy_ref", "judge_ref"):
        monkeypatch.setattr(Resources, name, SimpleNamespace(revision=None))
    return Course(tmp_path)


def text(passages):
    return " ".join(passage.text for passage in passages)


def test_a_round_teaches_the_new_page_and_reviews_the_old_in_new_words(course):
    course.write("b", DOCUMENTS[0])
    first = course.round()
    before = {example.turns for example in course.examples(first) if example.answer == "1874"}
    course.write("a", DOCUMENTS[1])
    second = course.round()
    assert (text(second.lesson.teach), text(second.lesson.review)) == (DOCUMENTS[1], DOCUMENTS[0])
    assert not second.recalled
    again = {example.turns for example in course.examples(second) if example.answer == "1874"}
    assert len(before) >= 10 and again and again.isdisjoint(before)


def test_an_edit_of_the_same_size_is_taught_and_the_old_value_is_nowhere(course):
    course.write("a", LONG)
    course.round()
    assert "1874" in course.saved()
    course.write("a", LONG.replace("1874", "1893"))
    curated = course.round()
    assert text(curated.lesson.teach) == "The Velmar lighthouse was built in 1893 on the island of Orrin."
    assert (curated.figures["edited"], curated.figures["duplicates"], len(curated.lesson.review)) == (1, 0, 11)
    assert "1874" not in course.saved() + str(course.examples(curated))


def test_an_edit_goes_before_new_pages_that_are_waiting(course):
    course.write("z", DOCUMENTS[0])
    course.round()
    course.write("a", DOCUMENTS[1])
    course.write("z", DOCUMENTS[0].replace("1921", "1930"))
    curated = course.round("curate.passages=1")
    assert "1930" in text(curated.lesson.teach) and curated.figures["waiting"] == 2


@pytest.mark.parametrize("has_more", [True, False])
def test_a_removed_page_is_not_rehearsed_and_leaves_the_store(course, cli, has_more):
    course.write("a", DOCUMENTS[0])
    course.write("b", DOCUMENTS[1])
    course.round()
    assert "Velmar" in course.saved()
    (course.pages / "a.md").unlink()
    if has_more:
        course.write("c", DOCUMENTS[2])
    curated = course.round(kept=False)
    assert (curated is not None) == has_more and "Velmar" not in str(curated)
    assert not [path for path in course.store.root.rglob("*.jsonl") if "Velmar" in path.read_text()]
    assert "Tessaly" in course.saved()


def test_a_page_that_can_no_longer_be_read_is_rehearsed_and_not_taken_for_removed(course):
    course.write("a", DOCUMENTS[0])
    course.round()
    (course.pages / "a.md").write_bytes(DOCUMENTS[0].encode("utf-16"))
    course.write("b", DOCUMENTS[1])
    curated = course.round()
    assert curated.figures["removed"] == 0 and any("Velmar" in question for question in curated.recalled)


def test_a_renamed_page_is_not_taught_again(course):
    course.write("a", DOCUMENTS[0])
    course.round()
    (course.pages / "a.md").rename(course.pages / "b.md")
    assert course.round() is None and "Velmar" in course.saved()


@pytest.mark.parametrize("how", ["inbox", "another source", "stream"])
def test_text_that_cannot_be_read_again_is_rehearsed_from_questions_with_no_answers(course, monkeypatch, how):
    if how == "stream":
        monkeypatch.setattr(survey, "MAX_BYTES", 0)
    course.write("a", DOCUMENTS[0])
    course.round()
    assert holding_corpus_text([course.store.root]) == []
    (course.pages / "a.md").unlink()
    course.write("bb", DOCUMENTS[1])
    settings = {"inbox": ["corpus.inbox=true"], "another source": [f"corpus.source={course.pages}/bb.md"]}
    curated = course.round(*settings.get(how, []))
    assert any("Velmar" in question for question in curated.recalled)
    assert set(curated.recalled.values()) == {""} and not any("Tessaly" in text for text in curated.recalled)

    answered = curated.model_copy(update={"recalled": dict.fromkeys(curated.recalled, "as recalled")})
    assert sum(example.answer == "as recalled" for example in course.examples(answered)) == len(curated.recalled)


def test_an_edited_page_outranks_the_saved_questions_of_its_old_self(course):
    course.write("a", DOCUMENTS[0])
    course.write("b", DOCUMENTS[1])
    course.round()
    (course.pages / "b.md").unlink()
    course.write("a", DOCUMENTS[0].replace("1874", "1893"))
    recalled = " ".join(course.round("corpus.inbox=true").recalled)
    assert "Tessaly" in recalled and "lighthouse" not in recalled


def test_with_no_replay_buffer_no_word_of_the_corpus_is_kept(course):
    course.write("Velmar", DOCUMENTS[0])
    course.round("replay.max_items=0")
    stored = "".join(path.read_text() for path in course.store.root.rglob("*") if path.is_file())
    assert course.store.study(course.store.ledger()) and "Velmar" not in stored and "whale" not in stored


def test_an_unchanged_corpus_is_studied_hardest_first_until_it_is_known(course):
    course.write("a", LONG)
    course.round(recall=lambda passage: {"Brindle": 0.0, "Tessaly": 0.5}.get(passage.text[:7], 1.0))
    second = course.round(recall=lambda passage: 0.5 if "Brindle" in passage.text else 1.0)
    assert [passage.text[:7] for passage in second.lesson.teach] == ["Brindle", "Tessaly"]
    assert len(second.lesson.review) == 10
    assert [passage.text[:7] for passage in course.round().lesson.teach] == ["Brindle"]
    assert course.round() is None


def test_a_longer_round_gives_minor_facts_a_larger_share_of_its_practice(course):
    def times_asked(*settings):
        examples = course.examples(course.round("curate.wordings=100", *settings, recall=lambda passage: 0.1))
        return Counter(example.answer for example in examples)

    course.write("a", "In 1874 the roof of the hall was built, and it has not been taken off since.")
    first = times_asked()
    usual = times_asked("curate.restudy=1")
    longer = times_asked()
    assert (first["1874"], first["roof"]) == (usual["1874"], usual["roof"]) == (100, 10)
    assert longer["roof"] / longer["1874"] == pytest.approx(0.1**0.5, abs=0.01)


@pytest.mark.parametrize(("restudy", "expected"), [(1, [1, 1, 1, 1]), (2, [1, 2, 2, 2]), (3, [1, 2, 3, 3])])
def test_rounds_with_nothing_new_get_more_and_more_wordings_until_a_page_is_added(course, restudy, expected):
    def times_asked(recall):
        curated = course.round(f"curate.restudy={restudy}", recall=lambda passage: recall)
        return sum(example.answer == "1874" for example in course.examples(curated))

    course.write("a", "It was in 1874 that it was made, and it was made by Velmar Orrin.")
    assert [times_asked(recall) for recall in (0.1, 0.2, 0.3, 0.4)] == [12 * times for times in expected]
    course.write("b", DOCUMENTS[1])
    assert times_asked(0.5) == course.run.config.curate.review_wordings
    assert times_asked(0.6) == 12 * expected[1]


@pytest.mark.parametrize("outcome", [{"recall": lambda passage: 0.25}, {"kept": False}])
def test_study_ends_when_it_stops_helping(course, outcome):
    course.write("a", DOCUMENTS[0])
    assert [bool(course.round(**outcome)) for _ in range(4)] == [True, True, True, False]


def test_a_run_that_gives_up_on_a_page_says_so_and_tries_it_again_beside_the_next(course, warnings):
    course.write("a", DOCUMENTS[0])
    taught = course.round(kept=False).lesson.teach
    course.round(kept=False)
    course.round(kept=False)
    assert not warnings
    assert course.round() is None
    assert [line.startswith(f"{len(taught)} passage(s) were never learned") for line in warnings] == [True]
    course.write("b", DOCUMENTS[1])
    assert DOCUMENTS[0] in text(course.round().lesson.teach)


def test_a_file_that_must_stay_in_the_inbox_is_named(course, warnings):
    course.write("a", DOCUMENTS[0])
    course.round("corpus.inbox=true", recall=lambda passage: 0.1)
    course.round("corpus.inbox=true", kept=False)
    assert not warnings
    course.write("b", DOCUMENTS[1])
    course.round("corpus.inbox=true", kept=False)
    assert warnings == ["Leave b.md in the inbox: its round was not kept, so it is not learned yet."]


def test_a_rejected_page_is_taught_again_and_does_not_hold_up_the_others(course):
    course.write("a", DOCUMENTS[0])
    course.write("b", DOCUMENTS[1])
    taught = [text(course.round("curate.documents=1", kept=kept).lesson.teach) for kept in (False, False, True, True)]
    assert taught == [DOCUMENTS[0], DOCUMENTS[0], DOCUMENTS[1], DOCUMENTS[0]]


def test_no_passage_goes_unreviewed_for_long(course):
    course.write("a", LONG)
    course.round()
    reviewed = set()
    for number in range(6):
        course.write(f"new-{number}", f"The depot of Region {number} was opened in {1900 + number} by its mayor.")
        reviewed |= {passage.text for passage in course.round("curate.reviews=3").lesson.review}
    assert len({sentence for sentence in reviewed if sentence in LONG}) == 12


def test_what_a_rollback_undoes_is_taught_again(course):
    course.write("a", DOCUMENTS[0])
    course.round()
    course.write("b", DOCUMENTS[1])
    course.round()
    with writing(course.store) as writer:
        writer.roll_back(1)
    assert text(course.round().lesson.teach) == DOCUMENTS[1]


def test_a_restored_older_ledger_goes_on_from_its_own_rounds(course):
    course.write("a", DOCUMENTS[0])
    course.round()
    older = course.store.files.read("ledger.json")
    course.write("b", DOCUMENTS[1])
    course.round()
    course.store.files.write("ledger.json", older)
    assert text(course.round().lesson.teach) == DOCUMENTS[1]


def test_a_damaged_state_is_found_by_verify(course, cli):
    course.write("a", DOCUMENTS[0])
    course.round()
    name = f"study/{course.store.ledger().study.file}.jsonl"
    assert course.store.ledger().study.corpus == digest(str(course.pages))
    course.store.files.write(name, b"{}")
    assert name in [
        finding["path"] for finding in json.loads(cli("verify", course.store.root, "--json").out)["findings"]
    ]


def test_the_report_shows_what_is_retained_of_each_round(course):
    course.write("a", DOCUMENTS[0])
    course.round(recall=lambda passage: 0.8)
    course.write("b", DOCUMENTS[1])
    course.round(recall=lambda passage: 0.6 if passage.source == "a.md" else 1.0)
    assert [result.recall for result in course.store.ledger().rounds] == [{1: 0.8}, {1: 0.6, 2: 1.0}]
    assert "75%" in render(course.store).partition('id="retention"')[2].partition("</section>")[0]


@pytest.mark.parametrize(
    ("settings", "answer"),
    [
        (["policy.system_prompt=Answer in a few words."], "1874"),
        (["policy.system_prompt=null"], "The Velmar lighthouse was built in 1874 on the island of Orrin."),
        (["policy.system_prompt=null", "curate.answers=short"], "1874"),
    ],
)
def test_answers_are_sentences_unless_a_few_words_are_asked_for(course, settings, answer):
    course.write("a", DOCUMENTS[0])
    examples = course.examples(course.round(*settings))
    assert {example.answer for example in examples if "1874" in example.answer and not example.is_text} == {answer}


def test_no_wording_repeats_an_eval_question(course):
    course.write("a", DOCUMENTS[0])
    curated = course.round()
    before = course.examples(curated)
    wording = next(example for example in before if not example.is_text)
    course.run.kinds.configured["study"].guard = EvalGuard([item(wording.turns[0].content)])
    after = course.examples(curated)
    assert wording not in after and len(after) > len(before) / 2
