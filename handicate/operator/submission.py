"""From a spec to the parameters of a Kubeflow run, and the checks that the CRD's schema cannot make."""

import json
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from handicate.config import Config, parse_config
from handicate.errors import InputError
from handicate.kubeflow import contract
from handicate.operator import schedule
from handicate.operator.resource import Attempt, Placement, RefinementRun, Spec

_ANY_TIME = datetime(2026, 1, 1, tzinfo=UTC)


def check(spec: Spec, defaults: Placement) -> Config:
    """The resolved config. Raises InputError for a spec that no run could carry out."""
    config, steps = _parse(json.dumps(spec.config)), _steps(spec, defaults)
    if not config.store.startswith("s3://"):
        store = Path(config.store)
        if not steps.volume or Path(contract.DATA).resolve() not in store.parents:
            raise InputError(
                f"spec.config.store: {store} would be lost with each step's pod. "
                f"Give an s3:// address, or spec.volumeClaimName and a folder inside {contract.DATA}."
            )
        if store.is_relative_to(Path(contract.FILES).resolve()):
            raise InputError(f"spec.config.store: {contract.FILES} is a read-only ConfigMap. Choose another folder.")
    if len({steps.volume, steps.files, steps.secret}) < 3:
        raise InputError(
            "spec: volumeClaimName, filesConfigMapName and secretName each name a volume of the steps' pods, "
            f"so they must differ. They are {steps.volume or 'unset'}, {steps.files} and {steps.secret}."
        )
    if 0 < steps.gpus < config.train.gpus:
        raise InputError(
            f"spec.config.train.gpus is {config.train.gpus}, but a step gets {steps.gpus}. Raise spec.placement.gpus."
        )
    if spec.schedule:
        schedule.tick_after(spec, _ANY_TIME)
    return config


def parameters(run: RefinementRun, attempt: Attempt, defaults: Placement) -> contract.RoundParameters:
    config = run.spec.config
    if run.spec.schedule:
        config = config | {"rounds": schedule.last_round(run, check(run.spec, defaults).rounds)}
    return contract.RoundParameters(
        **_steps(run.spec, defaults).model_dump(),
        config=_text(config),
        number=attempt.round,
        attempt=attempt.name,
        summary=run.summary_name,
        keep_failed=attempt.retry < run.spec.backoff_limit,
    )


def _text(config: dict[str, Any]) -> str:
    # Only the user's own keys, so that a preset applies. Not JSON, whose 1e-05 YAML would read as text.
    return yaml.safe_dump(config)


@lru_cache(maxsize=1024)
def _parse(document: str) -> Config:
    return parse_config(_text(json.loads(document)), "spec.config", Path(contract.DATA), environ={})


def _steps(spec: Spec, defaults: Placement) -> contract.Placement:
    given = defaults.model_dump(exclude_none=True) | spec.placement.model_dump(exclude_none=True)
    given["tolerations"] = (defaults.document() | spec.placement.document()).get("tolerations", [])
    mounts = {"volume": spec.volume_claim_name or "", "files": spec.files_config_map_name, "secret": spec.secret_name}
    steps = contract.Placement(**given, **{key: name for key, name in mounts.items() if name is not None})
    if steps.gpus == 0 and spec.placement.image is None:
        return steps.model_copy(update={"image": steps.cpu_image})
    return steps
