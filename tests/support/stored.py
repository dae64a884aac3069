"""Stored runs made without a model: the real publish step, on made-up outputs of the steps before it."""

from contextlib import contextmanager

from helpers import DOCUMENTS, POLICY, item, prose, write_project

from handicate.config import load_config
from handicate.data.evals import eval_digest
from handicate.records import Adapter, Decision, ItemScore, digest
from handicate.run import Run
from handicate.steps.outputs import Curated, Gated, Judged, Sampled, Trained
from handicate.steps.publish import publish
from handicate.store.contents import scratch
from handicate.store.ledger import EvalPin, PolicyPin
from handicate.store.store import ReplayItem
from handicate.store.writer import writing
from handicate.tasks.kind import TaskSet

# A program that holds a store's lease until its input ends.
HOLDER = """
import sys
from handicate.store.store import Store
from handicate.store.writer import writing
with writing(Store(sys.argv[1])):
    print("held", flush=True)
    sys.stdin.read()
"""


def adapter_of(number, salt=""):
    return Adapter(b'{"r": 16}', f"weights {number} {salt}".encode() * 100)


def _scores(writer, name, mean):
    writer.put_scores(key := digest(name), [ItemScore(id="a", score=mean, answer=name)])
    return key


def stage_round(run, outcome="kept", salt=""):
    """Leave the next round ready to publish, and return its number. `run.writer` must hold the lease."""
    writer, number = run.writer, len(run.store.ledger().rounds) + 1
    if number == 1:
        items = [item("What is the capital of France?")]
        policy = {"system_prompt": "Be brief.", "max_new_tokens": 8, "lora_r": 16, "lora_alpha": 32}
        writer.update(
            eval=EvalPin(digest=eval_digest(items), items=1, file=writer.put("eval", items)),
            policy=PolicyPin(model=POLICY, revision="b" * 40, **policy),
        )
    score = 0.1 + number / 100
    outputs = [
        Curated(
            task_set=TaskSet(
                notes=DOCUMENTS,
                replay=[ReplayItem(round=number, text=prose(number, 5))],
                signatures=[f"signature {number}"],
            )
        ),
        Sampled(trajectories=[]),
        Judged(scores=[], marked=[]),
        Trained(adapter=writer.put_adapter(adapter_of(number, salt), f"{scratch(number)}/candidate")),
        Gated(
            decision=Decision(outcome=outcome, reason="made up", score=score, delta=0.01, interval=(-0.02, 0.04)),
            baseline=0.1,
            baseline_scores=_scores(writer, "base", 0.1),
            scores=_scores(writer, f"round {number}", score),
        ),
    ]
    for output in outputs:
        writer.write(output.file(number), output.model_dump_json().encode())
    return number


def add_rounds(run, *outcomes, salt=""):
    for outcome in outcomes:
        publish(run, stage_round(run, outcome, salt))


@contextmanager
def leased(folder, settings=None, outcomes=(), salt=""):
    """A project in `folder` whose store has these rounds. Yield its run, holding the lease."""
    run = Run(load_config(write_project(folder, settings)))
    with writing(run.store) as run.writer:
        add_rounds(run, *outcomes, salt=salt)
        yield run


def stored(folder, settings=None, outcomes=("kept",), salt=""):
    with leased(folder, settings, outcomes, salt) as run:
        return run.store
