"""The parts that `round` and `refine` share."""

from contextlib import contextmanager
from types import SimpleNamespace

from kfp import dsl
from pydantic.fields import FieldInfo

from components.curate import curate
from components.finish import finish
from components.gate import gate
from components.judge import judge
from components.plan import plan
from components.publish import publish
from components.sample import sample
from components.train import train
from handicate.kubeflow.contract import PLACE, SIZE
from pipelines.parameters import pipeline
from pipelines.pods import heavy, light, retried

COMMON = {"config": str, "number": int, "attempt": str, "summary": str}


@contextmanager
def planned(given, number, room):
    """Yield the plan's outputs, with the exit handler around it and all that follows."""
    common = {
        "config": given.config,
        "number": number,
        "attempt": given.attempt,
        "run_id": dsl.PIPELINE_JOB_ID_PLACEHOLDER,
        "summary": given.summary,
    }
    with dsl.ExitHandler(retried(light(finish(**common, keep_failed=given.keep_failed), given)), name="attempt"):
        place = {name: getattr(given, name) for name in (*PLACE, "cpu_image", "gpu_type", "files", "secret")}
        place["volume"] = getattr(given, "volume", "")
        # Not retried, so that a wrong config is reported at once.
        yield light(plan(**common, **place, room=room, has_volume=hasattr(given, "volume")), given).outputs


def one_round(given, outputs, number):
    """Add a round's six steps. Returns the number of the round after it, which is 0 if there is none."""
    values = vars(given) | outputs | {"number": number}
    learn = LEARN[hasattr(given, "volume")]
    learnt = learn(**{name: values[name] for name in learn.component_spec.inputs}).set_caching_options(False)
    published = publish(**{name: values[name] for name in COMMON})
    return retried(light(published, given)).after(learnt).outputs["Output"]


def _learning(volume):
    """Curate to gate, as a graph of its own: `publish` can follow a graph, but not a dsl.If."""
    place = dict.fromkeys(SIZE, str) | {"node_selector": dict, "tolerations": list}
    types = COMMON | place | {f"judge_{name}": kind for name, kind in place.items()}
    types |= {f"train_{name}": str for name in SIZE} | {"workers": str}
    types |= {"gpu_type": str, "files": str, "secret": str} | ({"volume": str} if volume else {})
    parameters = {name: FieldInfo(annotation=kind) for name, kind in types.items()}
    return pipeline("learn", "The steps of a round, up to the gate's decision.", parameters, _learn)


def _learn(given):
    common = {name: getattr(given, name) for name in COMMON}
    judge_place = SimpleNamespace(**{name: getattr(given, f"judge_{name}") for name in PLACE})
    train_place = SimpleNamespace(**vars(given) | {name: getattr(given, f"train_{name}") for name in SIZE})

    def placed(step, place, **more):
        return retried(heavy(step(**common, gpus=place.gpus, **more), given, place))

    curated = placed(curate, judge_place)
    left = curated.outputs["Output"]
    with dsl.If(left == "all", name="new-round"):
        sampled = placed(sample, given).after(curated)
        judged = placed(judge, judge_place).after(sampled)
        trained = placed(train, train_place, workers=given.workers).after(judged)
        placed(gate, given).after(trained)
    with dsl.If(left == "gate", name="corpus-ran-out"):
        placed(gate, given)


LEARN = {volume: _learning(volume) for volume in (True, False)}
