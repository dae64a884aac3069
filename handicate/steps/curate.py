"""Curate: choose this round's documents and prompts, and have the judge write tasks and notes."""

import random

from handicate.data.chunking import passages
from handicate.data.corpus import Corpus, Selection
from handicate.data.questions import draw_prompts, read_prompts
from handicate.data.replay import bounded, sample_for_replay
from handicate.judges.writing import write_notes, write_tasks
from handicate.records import Task
from handicate.run import Run
from handicate.steps.outputs import Curated


def curate(run: Run, number: int) -> Curated | None:
    """None when the corpus has run out."""
    config, ledger = run.config, run.store.ledger()
    selection = _documents(run, number) if config.corpus.source else None
    if config.corpus.source and selection is None:
        return None

    rng = random.Random(run.seed(number, "curate"))
    documents = [passages(text, config.curate.passage_chars) for text in selection.texts] if selection else []
    every = [passage for document in documents for passage in document]
    chosen = bounded(every, config.curate.passages or len(every), rng)
    judge = run.judge()
    written = write_tasks(judge, chosen, config.curate, run.seed(number, "tasks"))
    # Notes teach facts, which an open-book policy is given in its prompt.
    per_document = config.curate.notes if config.curate.style == "closed-book" else 0
    topics = [topic for one in documents for topic in (rng.sample(one, len(one)) * per_document)[:per_document]]
    notes = [note for note in write_notes(judge, topics, run.seed(number, "notes")) if not run.guard.carries(note)]
    tasks = [task for task in written if _is_clean(run, task)]

    prompts: list[Task] = []
    if config.prompts.source:
        clean = [task for task in read_prompts(config.prompts) if _is_clean(run, task)]
        prompts = draw_prompts(clean, ledger.prompts_drawn, config.prompts.per_round, run.seed("prompts"))

    return Curated(
        tasks=prompts + tasks,
        notes=notes,
        replay=sample_for_replay(every, rng),
        reading=selection.reading if selection else None,
        signatures=selection.signatures if selection else [],
        cursor=selection.cursor if selection and selection.cursor else ledger.cursor,
        prompts_drawn=ledger.prompts_drawn + len(prompts),
        figures=(selection.funnel if selection else {})
        | {
            "documents": len(documents),
            "passages": len(chosen),
            "tasks": len(tasks),
            "tasks_in_eval": len(written) - len(tasks),
            "notes": len(notes),
            "prompts": len(prompts),
        },
    )


def _is_clean(run: Run, task: Task) -> bool:
    return not run.guard.touches(task.turns, *task.references)


def _documents(run: Run, number: int) -> Selection | None:
    """New documents while there are any, and then those of rounds that were not kept."""
    ledger, corpus = run.store.ledger(), Corpus(run.config.corpus, run.config.curate, run.guard)
    selection = corpus.next(ledger.cursor, run.store.signatures(ledger), run.config.rounds - number + 1)
    if selection.texts:
        return selection
    retries = (corpus.again(one.round, one.reading) for one in ledger.owed_a_retry() if one.reading)
    return next((retry for retry in retries if retry.texts), None)
