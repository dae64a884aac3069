"""Pipelines whose parameters come from the contract, so that the UI's form and the operator cannot drift apart."""

from inspect import Parameter, Signature
from types import SimpleNamespace
from typing import get_origin

from kfp import dsl


def fields(model, *, volume):
    """A model's fields, the required ones first: a Python signature wants that."""
    chosen = {name: field for name, field in model.model_fields.items() if volume or name != "volume"}
    return dict(sorted(chosen.items(), key=lambda item: not item[1].is_required()))


def pipeline(name, description, parameters, body):
    """A pipeline that calls `body` with a namespace of its parameters."""

    def function(*channels):
        body(SimpleNamespace(**dict(zip(parameters, channels, strict=True))))

    function.__signature__ = Signature(
        [
            Parameter(
                key,
                Parameter.POSITIONAL_OR_KEYWORD,
                annotation=get_origin(field.annotation) or field.annotation,
                default=Parameter.empty if field.is_required() else field.default,
            )
            for key, field in parameters.items()
        ]
    )
    described = [f"    {key}: {field.description}" for key, field in parameters.items() if field.description]
    function.__doc__ = "\n".join([description, "", "Args:", *described])
    return dsl.pipeline(function, name=name, description=description)
