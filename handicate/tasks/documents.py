"""Tasks and study notes that the judge writes from the corpus."""

import random
from collections.abc import Sequence

from handicate.config import Config
from handicate.data.chunking import passages
from handicate.data.corpus import Corpus, Selection
from handicate.data.replay import bounded, sample_for_replay
from handicate.data.sources import is_readable, source_files
from handicate.errors import InputError
from handicate.inputs import Inputs
from handicate.records import Batch, Figures, Seeds, Trajectory
from handicate.resources import judge_inputs, rubric_inputs
from handicate.rewards.judge.judge import Judge
from handicate.tasks.kind import Request, TaskKind, TaskSet
from handicate.tasks.writing import write_notes, write_tasks


class Documents(TaskKind):
    """The documents of `corpus.source`, a round's share at a time."""

    @staticmethod
    def is_configured(config: Config) -> bool:
        return bool(config.corpus.source)

    def inputs(self) -> Inputs:
        config = self.config
        corpus = Inputs.of("corpus", "curate", files=source_files(config.corpus, "corpus.source"))
        writer = Inputs.of("judge.max_new_tokens") | judge_inputs(config)
        return corpus | writer | rubric_inputs(config, "question", "answer", "note", "open_book")

    def _corpus(self) -> Corpus:
        return Corpus(self.config.corpus, self.config.curate, self.guard)

    def check(self, *, online: bool) -> Figures:
        config = self.config
        if not is_readable(config.corpus.source, online=online):
            return {}
        folder = f"{config.corpus.source}".rstrip("/") + "/"
        for key, path in (("store", config.store), ("eval.source", config.eval.source)):
            if path and path.startswith(folder):
                raise InputError(f"{key} lies inside corpus.source, so it would be read as training text. Move it out.")
        documents = self._corpus().check()
        return {"documents": documents} if documents else {}

    def curate(self, request: Request) -> TaskSet | None:
        selection = self._select(request)
        if selection is None:
            return None
        config = self.config.curate
        rng = random.Random(request.seeds("curate"))
        documents = [passages(text, config.passage_chars) for text in selection.texts]
        every_passage = [passage for document in documents for passage in document]
        chosen = bounded(every_passage, config.passages or len(every_passage), rng)

        judge = self.resources.new_judge()
        written = write_tasks(judge, chosen, config, request.seeds("tasks"))
        tasks = [task for task in written if not self.guard.touches(task.turns, *task.references)]
        notes = self._notes(judge, documents, rng, request.seeds("notes"))
        figures: Figures = {
            "documents": len(documents),
            "passages": len(chosen),
            "tasks": len(tasks),
            "tasks_in_eval": len(written) - len(tasks),
            "notes": len(notes),
        }
        return TaskSet(
            tasks=tasks,
            notes=notes,
            replay=sample_for_replay(every_passage, rng),
            reading=selection.reading,
            signatures=selection.signatures,
            cursor=selection.cursor,
            figures=selection.funnel | figures,
        )

    def _select(self, request: Request) -> Selection | None:
        """New documents while there are any, and then those of rounds that were not kept."""
        corpus = self._corpus()
        ledger = request.ledger
        rounds_left = self.config.rounds - len(ledger.rounds)
        selection = corpus.next(ledger.cursor, request.seen_signatures(), rounds_left)
        if selection.texts:
            return selection
        retries = (corpus.again(owed.round, owed.reading) for owed in ledger.owed_a_retry() if owed.reading)
        return next((retry for retry in retries if retry.texts), None)

    def _notes(self, judge: Judge, documents: Sequence[list[str]], rng: random.Random, seed: int) -> list[str]:
        config = self.config.curate
        # Notes teach facts, which an open-book policy is given in its prompt.
        count = config.notes if config.style == "closed-book" else 0
        topics = []
        for document in documents:
            shuffled = rng.sample(document, len(document))
            topics += (shuffled * count)[:count]  # a short document's passages come round again
        return [note for note in write_notes(judge, topics, seed) if not self.guard.carries(note)]

    def demonstrations(self, curated: TaskSet, sampled: Sequence[Trajectory], seeds: Seeds) -> Batch:
        return Batch([Trajectory.of_text(note) for note in curated.notes], {})
