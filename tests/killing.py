"""Running `handicate run` in a process that signals itself at a chosen moment.

A moment is a round, a step, and a count of the step's model calls and file operations, so it is the same anywhere.
"""

import json
import multiprocessing
import os
import sys
from pathlib import Path

_PROCESSES = multiprocessing.get_context("forkserver")  # each run is spared the libraries' import
_PROCESSES.set_forkserver_preload(
    [
        "handicate.training.grpo",
        "handicate.judges.local",
        "transformers.models.t5.modeling_t5",
        "transformers.models.llama.modeling_llama",
    ]
)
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
        lambda module, _: tick("model") if isinstance(module, torch.nn.Embedding) else None
    )
    sys.argv, sys.stderr = ["handicate", "run", str(config)], (folder / "log").open("a", buffering=1)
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
