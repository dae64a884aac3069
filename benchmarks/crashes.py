"""Kill a tiny run at random moments, resume it each time, and compare it with one left alone.

python -m benchmarks.crashes [KILLS]

A moment is a round, a step, and a count of the step's model calls and file operations, so it is the same anywhere.
"""

import itertools
import json
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path
from signal import SIGKILL, SIGTERM

from handicate.cli.scaffold import write_starter
from handicate.loop import STEPS
from handicate.store.store import Store
from handicate.store.verify import verify

_PROCESSES = multiprocessing.get_context("forkserver")  # each run is spared the libraries' import
_PROCESSES.set_forkserver_preload(
    [
        "handicate.training.stages.grpo",
        "handicate.rewards.judge.local",
        "transformers.models.t5.modeling_t5",
        "transformers.models.llama.modeling_llama",
    ]
)
SETTINGS = ("preset=tiny", "replay.max_items=0", "train.checkpoint_seconds=0", "eval.tolerance=1")
_FILE_EVENTS = {"os.rename", "os.remove", "os.rmdir", "os.mkdir"}


def _run(config, moment, signal, threads):
    import torch

    from handicate import loop
    from handicate.cli.main import main

    folder, perform, now, moments = Path(config).parent, loop.perform, [], []

    def tick(kind):
        if now:
            now[2] += 1
            moments.append([*now, kind])
            if moment and now >= moment:
                now.clear()
                os.kill(os.getpid(), signal)

    def perform_counted(run, name, number):
        now[:] = number, loop.STEPS.index(name), 0
        perform(run, name, number)
        now.clear()

    loop.perform = perform_counted
    torch.set_num_threads(threads)
    sys.addaudithook(lambda event, args: event in _FILE_EVENTS and tick("file"))
    torch.nn.modules.module.register_module_forward_pre_hook(
        lambda module, _: tick("model") if type(module).__name__.endswith("Embedding") else None
    )
    sys.argv, sys.stderr = (
        ["handicate", "run", str(config), *(f"--set={one}" for one in SETTINGS)],
        (folder / "log").open("a", buffering=1),
    )
    try:
        main()
    finally:
        (folder / "moments.json").write_text(json.dumps(moments))


def run(config, moment=None, signal=None):
    """The exit code. A run that ends by itself lists its moments in moments.json."""
    import torch

    process = _PROCESSES.Process(target=_run, args=(config, moment, signal, torch.get_num_threads()))
    process.start()
    process.join()
    return process.exitcode


def plan(moments, kills, rng):
    """A SIGKILL in every step, the rest at model calls and file operations by halves, and one SIGTERM in training."""
    steps = [list(group) for _, group in itertools.groupby(moments, key=lambda moment: moment[:2])]
    chosen = [rng.choice(step) for step in steps]
    # After the last publish there is nothing left to kill, so it gets only the one.
    for kind, count in (("model", (kills - len(steps) + 1) // 2), ("file", (kills - len(steps)) // 2)):
        chosen += rng.sample([moment for step in steps[:-1] for moment in step if moment[3] == kind], count)
    training = [moment for moment in steps[STEPS.index("train")] if moment[3] == "model"]
    return sorted([(moment[:3], SIGKILL) for moment in chosen] + [(training[-1][:3], SIGTERM)])


def outcome(folder):
    ledger = Store(folder / "store").ledger()
    return ledger.champion, [one.model_dump(exclude={"finished", "figures", "reading"}) for one in ledger.rounds]


def compare(project, folder, kills):
    """`project` holds a handicate.yaml whose store is `store`. Its two copies are left in `folder`."""
    alone, killed = (Path(shutil.copytree(project, folder / name)) for name in ("alone", "killed"))
    if run(alone / "handicate.yaml"):
        sys.exit((alone / "log").read_text())
    moments = plan(json.loads((alone / "moments.json").read_text()), kills, random.Random(0))
    codes = [run(killed / "handicate.yaml", moment, signal) for moment, signal in moments]
    run(killed / "handicate.yaml")
    log = (killed / "log").read_text()
    return {
        "killed": codes.count(-SIGKILL),
        "terminated": log.count("Stopped by SIGTERM"),
        "resumed_from_checkpoint": log.count("resuming after"),
        "tracebacks": log.count("Traceback"),
        "champion": outcome(killed)[0],
        "same_decisions_and_weights": outcome(killed) == outcome(alone),
        "left_behind": [finding.path for finding in verify(Store(killed / "store")).findings],
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        project = Path(name, "project")
        write_starter(project)
        config = {"store": "store", "rounds": 2, "corpus.source": "data/corpus.md", "curate.chunk_chars": 250}
        (project / "handicate.yaml").write_text(json.dumps(config | {"prompts.source": "prompts.jsonl"}))
        asked = ["Which animal says meow?", "What do bees make?", "Name a fruit that is yellow."]
        (project / "prompts.jsonl").write_text("\n".join(json.dumps({"prompt": prompt}) for prompt in asked))
        print(json.dumps(compare(project, Path(name), int(sys.argv[1]) if sys.argv[1:] else 30), indent=2))
