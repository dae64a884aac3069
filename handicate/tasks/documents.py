"""Open-book tasks that the judge writes from the corpus, and what they share with closed-book study."""

import random

from handicate.config import Config
from handicate.data.corpus import Corpus, Selection
from handicate.data.replay import bounded, sample_for_replay
from handicate.data.sources import is_readable
from handicate.data.texts import Texts
from handicate.data.usage import skipped_lines
from handicate.errors import InputError
from handicate.inputs import Inputs
from handicate.progress import log
from handicate.records import Figures
from handicate.resource_inputs import judge_inputs, rubric_inputs
from handicate.store.store import ReplayItem
from handicate.tasks.kind import Request, TaskKind, TaskSet
from handicate.tasks.writing import write_tasks


class CorpusKind(TaskKind):
    """A kind whose tasks come from `corpus.source`."""

    def inputs(self) -> Inputs:
        config = self.config
        texts = Texts(config.corpus)
        corpus = Inputs.of("corpus", "curate", files=[] if texts.is_hub else texts.files)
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
        documents, self.skipped = self._corpus().check()
        return {"documents": documents} if documents else {}

    def has_tasks(self, request: Request) -> bool:
        return Texts(self.config.corpus).is_hub or self._next_documents(request) is not None

    def _next_documents(self, request: Request) -> Selection | None:
        """New documents while there are any, and then those of rounds that were not kept."""
        corpus = self._corpus()
        ledger = request.ledger
        rounds_left = self.config.rounds - len(ledger.rounds)
        selection = corpus.next(ledger.cursor, request.seen_signatures(), rounds_left)
        for line in skipped_lines(corpus.skipped):
            log.warning("%s", line)
        if selection.documents:
            return selection
        retries = (corpus.again(owed.round, owed.reading) for owed in ledger.owed_a_retry() if owed.reading)
        return next((retry for retry in retries if retry.documents), None)


class Documents(CorpusKind):
    """Teaches answering from a passage in the prompt. That is a skill, so each document is read once."""

    @staticmethod
    def is_configured(config: Config) -> bool:
        return bool(config.corpus.source) and not config.teaches_facts

    def curate(self, request: Request) -> TaskSet | None:
        selection = self._next_documents(request)
        if selection is None:
            return None
        config = self.config.curate
        rng = random.Random(request.seeds("curate"))
        every_passage = [passage.text for passage in selection.passages(config.passage_chars)]
        chosen = bounded(every_passage, config.passages or len(every_passage), rng)

        written = write_tasks(self.resources.new_judge(), chosen, config, request.seeds("tasks"))
        tasks = [task for task in written if not self.guard.touches(task.turns, *task.references)]
        figures: Figures = {
            "documents": len(selection.documents),
            "passages": len(chosen),
            "tasks": len(tasks),
            "tasks_in_eval": len(written) - len(tasks),
        }
        return TaskSet(
            tasks=tasks,
            replay=[ReplayItem(round=request.round, text=text) for text in sample_for_replay(every_passage, rng)],
            reading=selection.reading,
            signatures=selection.signatures,
            cursor=selection.cursor,
            figures=selection.funnel | figures,
        )
