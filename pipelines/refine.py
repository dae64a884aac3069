"""Rounds in sequence, until the store holds `rounds` of them or the corpus runs out."""

from contextlib import ExitStack

from kfp import dsl

from handicate.kubeflow.contract import RefineParameters, pipeline_name
from pipelines.parameters import fields, pipeline
from pipelines.steps import one_round, planned

MAX_ROUNDS = 10


def build(volume):
    description = f"Up to {MAX_ROUNDS} rounds of Handicate, going on from those that the store holds."
    return pipeline(
        pipeline_name("refine", volume=volume), description, fields(RefineParameters, volume=volume), _refine
    )


def _refine(given):
    # Unrolled, since dsl.ParallelFor cannot chain its iterations, and carries on after one fails.
    with planned(given, number=0, room=MAX_ROUNDS) as plan, ExitStack() as nested:
        number = one_round(given, plan, plan["number"])
        for _ in range(MAX_ROUNDS - 1):
            nested.enter_context(dsl.If(number > 0, name="next-round"))
            number = one_round(given, plan, number)
