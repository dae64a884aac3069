"""The CustomResourceDefinition, from the models. scripts/generate-manifests writes it out."""

import json
from typing import Any, get_args

from pydantic import BaseModel

from handicate.config import Config
from handicate.config.presets import preset_values
from handicate.config.schema import EvalConfig, PolicyConfig
from handicate.operator.resource import GROUP, KIND, PLURAL, VERSION, Spec, Status

Schema = dict[str, Any]

_KEPT = ("type", "format", "description", "enum", "required", "pattern", "minimum", "maximum")
_KEPT_SIZES = ("minLength", "maxLength", "minItems", "maxItems")
_DROPPED = ("title", "default", "$defs")
_FIXED_EVAL = ("source", "prompt_column", "answer_column", "metric", "sealed")
_READY = '.status.conditions[?(@.type=="Ready")]'


def definition() -> Schema:
    spec, status = _schema(Spec), _schema(Status)
    spec["properties"]["config"] = _schema(Config, config=True) | {
        "description": Spec.model_fields["config"].description,
        "x-kubernetes-validations": _immutable(),
    }
    spec["x-kubernetes-validations"] = [
        {
            "rule": "self.config.store.startsWith('s3://') || has(self.volumeClaimName)",
            "message": "a store in a folder needs a volume: set spec.volumeClaimName, or give an s3:// address",
        }
    ]
    # Flux takes an object that has no status for a healthy one.
    status["default"] = {"observedGeneration": -1}
    status["properties"]["conditions"] |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    root = {
        "description": "Rounds that improve one language model, each run by Kubeflow Pipelines.",
        "type": "object",
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            # It becomes part of the names of Kubeflow's runs, and of keys in a ConfigMap.
            "metadata": {"type": "object", "properties": {"name": {"type": "string", "maxLength": 63}}},
            "spec": spec,
            "status": status,
        },
    }
    columns = [
        _column("Phase", ".status.phase"),
        _column("Round", ".status.columns.round"),
        _column("Score", ".status.columns.score", description="The champion's score."),
        _column("Delta", ".status.columns.delta", description="The champion's gain over the base model."),
        _column("Reason", f"{_READY}.reason"),
        _column("Age", ".metadata.creationTimestamp", type="date"),
        _column("Champion", ".status.champion.round", type="integer", priority=1),
        _column("Message", f"{_READY}.message", priority=1),
    ]
    version = {"name": VERSION, "served": True, "storage": True, "subresources": {"status": {}}}
    names = {"kind": KIND, "listKind": f"{KIND}List", "plural": PLURAL, "singular": KIND.lower(), "shortNames": ["rr"]}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{PLURAL}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "names": names,
            "scope": "Namespaced",
            "versions": [version | {"additionalPrinterColumns": columns, "schema": {"openAPIV3Schema": root}}],
        },
    }


def _column(name: str, path: str, **more: object) -> Schema:
    return {"name": name, "type": "string", "jsonPath": path, **more}


def _schema(model: type[BaseModel], *, config: bool = False) -> Schema:
    """Pydantic's JSON Schema in Kubernetes' structural form. It has no defaults, which would override a preset."""
    source = model.model_json_schema()

    def convert(node: Schema) -> Schema:
        node = dict(node)
        if "$ref" in node:
            target = source["$defs"][node.pop("$ref").rpartition("/")[2]]
            return convert(target | node)
        if "anyOf" in node:
            (only,) = (one for one in node.pop("anyOf") if one != {"type": "null"})
            # In a config, null can undo what a preset sets. But in a CRD, no enum can admit it.
            return convert(only | node) | ({"nullable": True} if config and "enum" not in only else {})
        result = {key: node.pop(key) for key in (*_KEPT, *_KEPT_SIZES) if key in node}
        if config and node.get("default") is not None and "properties" not in node:
            result["description"] = f"The default, unless the preset sets one, is {json.dumps(node['default'])}."
        for bound in ("Minimum", "Maximum"):
            if f"exclusive{bound}" in node:
                result |= {bound.lower(): node.pop(f"exclusive{bound}"), f"exclusive{bound}": True}
        if "const" in node:
            result["enum"] = [node.pop("const")]
        if "items" in node:
            result["items"] = convert(node.pop("items"))
        if "properties" in node:
            result["properties"] = {name: convert(inner) for name, inner in node.pop("properties").items()}
        if (others := node.pop("additionalProperties", False)) is True:
            result["x-kubernetes-preserve-unknown-fields"] = True
        elif others:
            result["additionalProperties"] = convert(others)
        if unknown := node.keys() - _DROPPED:
            raise NotImplementedError(f"{model.__name__}: no CRD form is known for {sorted(unknown)}")
        return result

    return convert(source)


def _immutable() -> list[Schema]:
    """Rules that compare the values in effect, so that spelling a default out is no change."""

    def given(key: str, otherwise: str) -> str:
        # CEL's shorter `self.?a.?b.orValue(c)` has no cost estimate, so the API server refuses it.
        return f"(has(self.{key.partition('.')[0]}) && has(self.{key}) ? self.{key} : {otherwise})"

    model = repr(PolicyConfig().model)
    for preset in get_args(get_args(Config.model_fields["preset"].annotation)[0]):
        if chosen := preset_values({"preset": preset}).get("policy.model"):
            model = f"(has(self.preset) && self.preset == {preset!r} ? {chosen!r} : {model})"
    values = {"store": "self.store", "policy.model": given("policy.model", model)}
    for key in _FIXED_EVAL:
        default = getattr(EvalConfig(), key)
        values[f"eval.{key}"] = given(f"eval.{key}", repr("" if default is None else default))
    return [
        {
            "rule": f"{value} == {value.replace('self.', 'oldSelf.')}",
            "message": f"{key} is immutable, since the stored rounds depend on it. Create another RefinementRun",
        }
        for key, value in values.items()
    ]
