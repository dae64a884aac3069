"""A tiny run with real models, killed again and again."""

import json
import random
import signal

import killing
from helpers import holding_corpus_text, write_project

from handicate.loop import STEPS
from handicate.store.store import Store

SETTINGS = {"rounds": 2, "replay.max_items": 0, "train.checkpoint_seconds": 0, "eval.tolerance": 1.0}
KILLS = 30


def outcome(folder):
    ledger = Store(folder / "store").ledger()
    rounds = [one.model_dump(exclude={"finished", "figures", "reading"}) for one in ledger.rounds]
    return ledger.champion, ledger.baseline, rounds


def test_a_run_killed_at_thirty_random_moments_ends_as_one_left_alone(tmp_path, cli):
    alone, killed = tmp_path / "alone", tmp_path / "killed"
    for folder in (alone, killed):
        folder.mkdir()
        write_project(folder, SETTINGS)
    assert killing.run(alone / "handicate.yaml") == 0, (alone / "log").read_text()

    # Every step of both rounds gets a kill. After the last publish there is nothing left to kill, so it gets only one.
    moments, rng = json.loads((alone / "moments.json").read_text()), random.Random(0)
    steps = [[m for m in moments if m[:2] == [number, step]] for number in (1, 2) for step in range(len(STEPS))]
    chosen = [rng.choice(step) for step in steps]
    for kind in ("model", "file"):
        chosen += rng.sample([m for step in steps[:-1] for m in step if m[3] == kind], (KILLS - len(steps)) // 2)
    training = [m for m in steps[STEPS.index("train")] if m[3] == "model"]
    plan = sorted([(m[:3], signal.SIGKILL) for m in chosen] + [(training[-1][:3], signal.SIGTERM)])
    assert len(plan) == KILLS + 1

    for moment, how in plan:
        code = killing.run(killed / "handicate.yaml", moment, how)
        assert code == (1 if how == signal.SIGTERM else -how), (moment, (killed / "log").read_text())
        if how == signal.SIGTERM:
            assert Store(killed / "store").ledger().lease is None
    assert killing.run(killed / "handicate.yaml") == 0

    log = (killed / "log").read_text()
    assert "resuming after" in log and "Stopped by SIGTERM" in log and "Traceback" not in log
    assert outcome(killed) == outcome(alone) and outcome(alone)[0] == 2
    assert holding_corpus_text([killed / "store"]) == [] and cli("verify", killed / "store").code == 0
