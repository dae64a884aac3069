"""Publish: promote or reject in one ledger write, and push what was promoted."""

import random
from datetime import UTC, datetime

from handicate.data.replay import bounded
from handicate.errors import HandicateError
from handicate.progress import log
from handicate.run import Run
from handicate.steps.outputs import Curated, Gated, Judged, Sampled, Trained
from handicate.store.hub import HubDownError, Repo
from handicate.store.ledger import Round
from handicate.store.store import ReplayItem, scratch


def publish(run: Run, number: int) -> Round:
    """Files go in first, under their hashes. Until the ledger names them, they are no part of the run."""
    gated, trained, curated = Gated.load(run, number), Trained.load(run, number), Curated.load(run, number)
    judged = Judged.load(run, number)
    outputs = [curated, Sampled.load(run, number), judged, trained, gated]
    ledger, writer, config = run.store.ledger(), run.writer, run.config

    adapter, replay = None, run.store.replay(ledger)
    if gated.decision.outcome == "kept" and trained.adapter:
        adapter = writer.put_adapter(run.store.adapter(trained.adapter, f"{scratch(number)}/candidate"))
        replay += [ReplayItem(round=number, text=text) for text in curated.replay]
    room = 0 if config.replay.source else config.replay.max_items
    if len(replay) > room:
        replay = bounded(replay, room, random.Random(run.seed(number, "publish")))

    result = Round(
        **gated.decision.model_dump(),
        round=number,
        parent=ledger.champion,
        adapter=adapter,
        scores=gated.scores,
        baseline_scores=gated.baseline_scores,
        champion_scores=gated.champion_scores,
        reading=curated.reading,
        signatures=writer.put("seen", curated.signatures),
        figures={output.step: output.figures for output in outputs},
        curves=trained.curves,
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    writer.update(
        rounds=(*ledger.rounds, result),
        champion=number if adapter else ledger.champion,
        baseline=gated.baseline,
        cursor=curated.cursor,
        prompts_drawn=curated.prompts_drawn,
        replay=writer.put("replay", replay),
        curriculum=judged.curriculum,
        looks=(*ledger.looks, gated.look) if gated.look else ledger.looks,
    )
    discard_raw(run)
    return result


def discard_raw(run: Run) -> None:
    """Delete all scratch but that of the round to come, and of past rounds if the user keeps raw data."""
    coming = len(run.store.ledger().rounds) + 1
    run.writer.sweep(keep_scratch=range(coming if run.config.discard_raw else 1, coming + 1))


def check_repo(run: Run) -> None:
    """Refuse before training what a push would refuse after it. A Hub that is down does not stop the run."""
    config = run.config.publish
    if config.repo:
        try:
            Repo(config.repo, config.private).open(run.store.ledger())
        except HubDownError as error:
            log.warning("%s It is tried again after each round.", error)


def push_owed(run: Run) -> None:
    """Push the kept rounds that the Hub lacks. A failure is an error only when no later round will try again."""
    config, ledger = run.config.publish, run.store.ledger()
    if not (config.repo and ledger.champion):
        return
    try:
        Repo(config.repo, config.private).push(run.writer)
    except HandicateError as error:
        if ledger.exhausted or len(ledger.rounds) >= run.config.rounds:
            raise HandicateError(f"{error} Every round is in the store: run again, or use `handicate push`.") from None
        log.warning("%s The round is in the store, and the push is tried again after the next.", error)
