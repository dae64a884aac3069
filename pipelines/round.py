"""One round. The operator submits this."""

from handicate.kubeflow.contract import RoundParameters, pipeline_name
from pipelines.parameters import fields, pipeline
from pipelines.steps import one_round, planned


def build(volume):
    description = "One round of Handicate: curate, sample, judge, train, gate and publish."
    return pipeline(pipeline_name("round", volume=volume), description, fields(RoundParameters, volume=volume), _round)


def _round(given):
    with planned(given, given.number, room=0) as plan:
        one_round(given, plan, plan["number"])
