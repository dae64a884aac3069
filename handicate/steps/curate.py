"""Curate: choose this round's documents, prompts and cases, and have the judge write tasks and notes."""

import math
import random

from handicate.data.chunking import passages
from handicate.data.corpus import Corpus, Selection
from handicate.data.questions import read_prompts
from handicate.data.replay import bounded, sample_for_replay
from handicate.records import Case, Task
from handicate.run import Run
from handicate.steps.outputs import Curated
from handicate.tasks.curriculum import CurriculumState
from handicate.tasks.writing import write_notes, write_tasks

WEAKEST = 5
"""How many of the scenarios that the policy fails most are named to the environment."""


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
    written, notes = _write(run, number, documents, chosen, rng) if documents else ([], [])
    tasks = [task for task in written if _is_clean(run, task)]
    prompts, after_prompts = _prompts(run)
    episodes, after_episodes = _episodes(run, number, min(len(prompts + tasks), config.train.sampled_tasks))

    return Curated(
        tasks=prompts + tasks,
        prompts=[task.id for task in prompts],
        episodes=episodes,
        curriculum=ledger.curriculum | after_prompts | after_episodes,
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
        }
        | ({"cases": len(episodes)} if episodes else {}),
    )


def _write(
    run: Run, number: int, documents: list[list[str]], chosen: list[str], rng: random.Random
) -> tuple[list[Task], list[str]]:
    judge, config = run.judge(), run.config.curate
    tasks = write_tasks(judge, chosen, config, run.seed(number, "tasks"))
    # Notes teach facts, which an open-book policy is given in its prompt.
    per_document = config.notes if config.style == "closed-book" else 0
    topics = [topic for one in documents for topic in (rng.sample(one, len(one)) * per_document)[:per_document]]
    return tasks, [
        note for note in write_notes(judge, topics, run.seed(number, "notes")) if not run.guard.carries(note)
    ]


def _prompts(run: Run) -> tuple[list[Task], dict[str, CurriculumState]]:
    config = run.config.prompts
    if not config.source:
        return [], {}
    clean = {task.id: task for task in read_prompts(config) if _is_clean(run, task)}
    curriculum = run.curriculum("prompts", run.store.ledger().curriculum)
    drawn = curriculum.draw([(name, "prompts") for name in clean], config.per_round, unique=True)
    return [clean[name] for name in drawn], {"prompts": curriculum.state}


def _episodes(run: Run, number: int, other_tasks: int) -> tuple[list[Task], dict[str, CurriculumState]]:
    config = run.config.environment
    if not config.name:
        return [], {}
    count = config.episodes
    if other_tasks and config.share < 1:
        count = min(count, math.ceil(other_tasks * config.share / (1 - config.share)))
    environment, curriculum = run.environment, run.curriculum("scenarios", run.store.ledger().curriculum)
    pool, weakness = [(one.id, one.tier) for one in environment.scenarios()], curriculum.weakness()
    weak = tuple(
        sorted((name for name, _ in pool if weakness.get(name)), key=weakness.__getitem__)[: -WEAKEST - 1 : -1]
    )
    cases = [
        Case(scenario=name, seed=run.seed(number, "case", index), weak=weak)
        for index, name in enumerate(curriculum.draw(pool, count, environment.weights))
    ]
    return [Task(id=case.id, turns=(), question="", case=case) for case in cases], {"scenarios": curriculum.state}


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
