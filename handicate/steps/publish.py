"""Publish: promote or reject the candidate in one ledger write, and push what was promoted."""

import random
from contextlib import nullcontext
from datetime import UTC, datetime

from handicate import outages
from handicate.config.schema import PublishConfig, ReplayConfig
from handicate.data.replay import bounded
from handicate.errors import HandicateError
from handicate.outages import AwayError, storage_patience
from handicate.progress import log
from handicate.records import digest
from handicate.run import Run
from handicate.steps.outputs import Curated, Gated, Judged, Sampled, Trained, adapter_folder
from handicate.store.hub import PushError, Repo
from handicate.store.ledger import Ledger, Round, StudyPin
from handicate.store.store import ReplayItem
from handicate.store.writer import Writer
from handicate.tasks.kind import Lesson
from handicate.tasks.study_plan import after_round, recall_by_round


def publish(run: Run, number: int) -> Round:
    """Record the round. Its files go in first, under their hashes, and count only once the ledger names them."""
    store = run.store
    writer = run.writer
    gated = Gated.load(store, number)
    trained = Trained.load(store, number)
    judged = Judged.load(store, number)
    curated = Curated.load(store, number)
    outputs = [curated, Sampled.load(store, number), judged, trained, gated]
    task_set = curated.task_set
    ledger = store.ledger()

    adapter = None
    replay = store.replay(ledger)
    if gated.decision.outcome == "kept" and trained.adapter:
        adapter = writer.put_adapter(store.adapter(trained.adapter, adapter_folder(number)))
        replay += task_set.replay
    replay = _within_limit(replay, store.undone_replay(ledger), run.config.replay, run.seeds(number)("publish"))

    study = ledger.study
    recall: dict[int, float] = {}
    lesson = task_set.lesson
    if lesson and lesson.state is not None:
        state = after_round(lesson.state, lesson.teach + lesson.review, gated.recall, number, kept=bool(adapter))
        study = StudyPin(file=writer.put("study", state), corpus=digest(run.config.corpus.source))
        recall = recall_by_round(lesson.state, gated.recall, number)

    result = Round(
        **gated.decision.model_dump(),
        round=number,
        parent=ledger.champion,
        adapter=adapter,
        scores=gated.scores,
        baseline_scores=gated.baseline_scores,
        champion_scores=gated.champion_scores,
        reading=task_set.reading,
        signatures=writer.put("seen", task_set.signatures),
        figures={output.step: output.figures for output in outputs},
        curves=trained.curves,
        eval_version=ledger.eval_version,
        chat_scores=gated.chat_scores,
        recall=recall,
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    writer.update(
        rounds=(*ledger.rounds, result),
        champion=number if adapter else ledger.champion,
        baseline=gated.baseline,
        cursor=task_set.cursor or ledger.cursor,
        replay=writer.put("replay", replay),
        study=study,
        curriculum=ledger.curriculum | judged.curriculum,
        looks=(*ledger.looks, gated.look) if gated.look else ledger.looks,
    )
    discard_raw(writer, keep_past=not run.config.discard_raw)
    if run.config.corpus.inbox and lesson and lesson.state is not None and not adapter:
        _name_unlearned(lesson)
    return result


def _name_unlearned(lesson: Lesson) -> None:
    learned = lesson.learned_ids()
    for source in sorted({passage.source for passage in lesson.teach if passage.id not in learned}):
        log.warning("Leave %s in the inbox: its round was not kept, so it is not learned yet.", source)


def _within_limit(
    replay: list[ReplayItem], undone: list[ReplayItem], config: ReplayConfig, seed: int
) -> list[ReplayItem]:
    """As much of the buffer as may be kept, with undone rounds' text last. With the user's own replay file, nothing."""
    room = 0 if config.source else config.max_items
    if len(replay) > room:
        return bounded(replay, room, random.Random(seed))
    return replay + undone[: room - len(replay)]


def discard_raw(writer: Writer, *, keep_past: bool = False) -> None:
    """Delete all scratch but that of the round to come, and with `keep_past` that of earlier rounds."""
    coming = len(writer.store.ledger().rounds) + 1
    writer.sweep(keep_scratch=range(1 if keep_past else coming, coming + 1))


def check_repo(config: PublishConfig, ledger: Ledger) -> None:
    """Refuse before training what a push would refuse after it. A Hub that is down does not stop the run."""
    if config.repo:
        try:
            Repo(config.repo, config.private).open(ledger)
        except PushError as error:
            log.warning("%s It is tried again after each round.", error)
        except AwayError as error:
            log.warning("publish.repo: cannot reach %s (%s). It is tried again after each round.", config.repo, error)


def push_owed(config: PublishConfig, writer: Writer, last_round: int) -> None:
    """Push the kept rounds that the Hub lacks. A failure is an error only when no later round will try again."""
    ledger = writer.store.ledger()
    if not (config.repo and ledger.champion):
        return
    is_last_chance = ledger.exhausted or len(ledger.rounds) >= last_round
    try:
        with nullcontext() if is_last_chance else storage_patience(outages.BRIEF_PATIENCE):
            Repo(config.repo, config.private).push(writer)
    except HandicateError as error:
        if is_last_chance:
            raise HandicateError(f"{error} Every round is in the store: run again, or use `handicate push`.") from None
        log.warning("%s The round is in the store, and the push is tried again after the next.", error)
