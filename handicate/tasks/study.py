"""Closed-book study of the corpus: new passages are taught, and old ones are read again and reviewed."""

import random
from collections.abc import Callable, Collection, Sequence
from itertools import groupby

from handicate.config import Config
from handicate.data.replay import bounded
from handicate.data.survey import can_survey, survey
from handicate.data.usage import skipped_lines
from handicate.inputs import Inputs
from handicate.progress import log
from handicate.records import Batch, Figures, Passage, Seeds, Task, Trajectory, digest
from handicate.rewards.judge.judge import Judge
from handicate.store.store import ReplayItem
from handicate.tasks.documents import CorpusKind
from handicate.tasks.dosage import effort, with_effort
from handicate.tasks.kind import Lesson, Request, TaskSet
from handicate.tasks.practice import practice, questions_to_save, quiz_on, rehearsals, wants_sentences
from handicate.tasks.study_plan import in_lineage, is_known, plan_round, source_id
from handicate.tasks.study_questions import write_questions, write_review_questions
from handicate.tasks.writing import write_notes
from handicate.text import MINOR_WORDS, words

OUTRANKED = 0.75
"""Saved text is dropped once a passage is taught that has this share of its content words."""
NEVER_LEARNED = "%d passage(s) were never learned, as their rounds were not kept. Add or edit a page to try them again."


class Study(CorpusKind):
    """Teaches the facts of `corpus.source`, and keeps them as rounds go by."""

    @staticmethod
    def is_configured(config: Config) -> bool:
        return config.teaches_facts

    def inputs(self) -> Inputs:
        return super().inputs() | Inputs.of("replay.max_items", values=[wants_sentences(self.config)])

    def curate(self, request: Request) -> TaskSet | None:
        rng = random.Random(request.seeds("curate"))
        chosen = self._from_survey(request) if can_survey(self.config.corpus) else self._from_stream(request, rng)
        if chosen is None:
            return None
        lesson = chosen.lesson
        assert lesson is not None

        judge = self.resources.new_judge()
        curate = with_effort(lesson, self.config.curate)
        written = write_questions(judge, lesson.teach, curate, rng, request.seeds("tasks"))
        tasks = self._usable(written)
        asked_again = write_review_questions(judge, lesson.review, curate, rng, request.seeds("review"))
        notes = self._notes(judge, lesson.teach, rng, request.seeds("notes"))
        times = effort(lesson, self.config.curate)
        quiz = {passage.id: quiz_on(passage, rng, pointed=times > 1) for passage in lesson.teach + lesson.review}
        learned = lesson.learned_ids()
        saved = [
            ReplayItem(round=request.round, text=question, about=passage.id)
            for passage in lesson.teach
            if passage.id not in learned
            for question in questions_to_save(passage, rng)
        ]
        figures: Figures = {
            "documents": len({passage.document for passage in lesson.teach}),
            "passages": len(lesson.teach),
            "reviewed": len(lesson.review),
            "rehearsed": len(chosen.recalled),
            "tasks": len(tasks),
            "tasks_in_eval": len(written) - len(tasks),
            "notes": len(notes),
        }
        if times > 1:
            figures["effort"] = times
        return chosen.model_copy(
            update={
                "tasks": tasks,
                "notes": notes,
                "lesson": lesson.model_copy(update={"quiz": quiz, "review_tasks": self._usable(asked_again)}),
                "replay": saved,
                "figures": chosen.figures | figures,
            }
        )

    def has_tasks(self, request: Request) -> bool:
        if can_survey(self.config.corpus):
            return self._from_survey(request) is not None
        return super().has_tasks(request)

    def _from_survey(self, request: Request) -> TaskSet | None:
        """Read the whole corpus, and compare it with what earlier rounds studied."""
        config = self.config
        ledger = request.ledger
        found = survey(config.corpus, config.curate, self.guard)
        for line in skipped_lines(found.skipped):
            log.warning("%s", line)
        present = {passage.id for passage in found.passages}
        state = request.study_state()
        is_same_corpus = ledger.study is not None and ledger.study.corpus == digest(config.corpus.source)
        unreadable = set(map(source_id, found.unreadable))  # what those files taught is rehearsed until they are mended
        absent = {entry.id for entry in state if entry.source not in unreadable} - present
        removed = absent if is_same_corpus and not config.corpus.inbox else set()

        before = in_lineage(state, ledger.lineage(ledger.champion))
        plan = plan_round(found.passages, before, request.round, config.curate)
        replay = request.prune_replay(_staleness(removed, present, plan.teach))
        known = sum(map(is_known, plan.state.values()))
        if not plan.teach:
            log.info("%d of %d passages are known, and study no longer improves the rest.", known, len(present))
            if plan.waiting:
                log.warning(NEVER_LEARNED, plan.waiting)
            return None
        figures: Figures = {"edited": plan.edited, "removed": len(removed), "waiting": plan.waiting, "known": known}
        return TaskSet(
            lesson=Lesson(teach=plan.teach, review=plan.review, state=list(plan.state.values())),
            recalled=self._to_recall(replay, present),
            figures=found.funnel | figures,
        )

    def _from_stream(self, request: Request, rng: random.Random) -> TaskSet | None:
        """Take the next documents of a corpus that is read only once."""
        selection = self._next_documents(request)
        if selection is None:
            return None
        config = self.config.curate
        passages = selection.passages(config.passage_chars)
        teach = bounded(passages, config.passages or len(passages), rng)
        return TaskSet(
            lesson=Lesson(teach=teach),
            recalled=self._to_recall(request.prune_replay(_staleness((), (), teach)), ()),
            reading=selection.reading,
            signatures=selection.signatures,
            cursor=selection.cursor,
            figures=selection.funnel,
        )

    def _to_recall(self, replay: Sequence[ReplayItem], present: Collection[str]) -> dict[str, str]:
        """The saved questions about passages that cannot be read now."""
        questions = [item.text for item in replay if item.about and item.about not in present]
        usable = [question for question in questions if not self.guard.carries(question)]
        return dict.fromkeys(usable[: self.config.replay.max_items], "")

    def _usable(self, written: Sequence[Task]) -> list[Task]:
        """The judge's questions that are not the eval's, with answers in the form that is to be taught."""
        tasks = [task for task in written if not self.guard.touches(task.turns, *task.references)]
        return tasks if wants_sentences(self.config) else [task.model_copy(update={"reply": None}) for task in tasks]

    def _notes(self, judge: Judge, passages: Sequence[Passage], rng: random.Random, seed: int) -> list[str]:
        count = self.config.curate.notes
        topics = []
        by_document = sorted(passages, key=lambda passage: passage.document)
        for _, own in groupby(by_document, key=lambda passage: passage.document):
            texts = [passage.titled for passage in own]
            topics += (rng.sample(texts, len(texts)) * count)[:count]  # a short document's passages come round again
        return [note for note in write_notes(judge, topics, seed) if not self.guard.carries(note)]

    def demonstrations(self, curated: TaskSet, sampled: Sequence[Trajectory], seeds: Seeds) -> Batch:
        rng = random.Random(seeds("practice"))
        written = [task for task in curated.tasks if task.kind == "study"]
        lesson = curated.lesson or Lesson()
        examples = practice(lesson, written, self.config, rng)
        examples += rehearsals(curated.recalled, with_effort(lesson, self.config.curate).review_wordings, rng)
        examples += map(Trajectory.of_text, curated.notes)
        return Batch([example for example in examples if not self.guard.touches(example.turns)], {})


def _staleness(
    removed: Collection[str], present: Collection[str], taught: Sequence[Passage]
) -> Callable[[ReplayItem], bool]:
    """A test for saved text whose passage was removed, or may be contradicted by one that is about to be taught."""
    vocabularies = [set(words(passage.titled)) for passage in taught]

    def is_stale(item: ReplayItem) -> bool:
        if item.about in removed:
            return True
        content = set(words(item.text)) - MINOR_WORDS
        if item.about in present or not content:
            return False
        return any(len(content & known) >= OUTRANKED * len(content) for known in vocabularies)

    return is_stale
